package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/compare"
	"github.com/infersweep/infersweep/internal/pareto"
	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/runs"
	"github.com/infersweep/infersweep/internal/store"
	"github.com/infersweep/infersweep/internal/summary"
	"github.com/infersweep/infersweep/internal/view"
)

func (a *app) compareCommand() *cobra.Command {
	var metrics []string
	var gate string
	cmd := &cobra.Command{
		Use:   "compare A B",
		Short: "Show how B differs from A, with intervals",
		Long: "Show how B differs from A, with intervals. Each is a run, an experiment, or EXPERIMENT@ENGINE_VERSION.\n" +
			"A difference can be detected only with two or more repeats on each side.",
		Example: "  infersweep compare before after\n  infersweep compare nightly@1.1.0 nightly@1.2.0 --fail-on-regression 5",
		Args:    cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			percent, err := strconv.ParseFloat(strings.TrimSuffix(gate, "%"), 64)
			if gate != "" && (err != nil || !(percent >= 0)) {
				return badInput(fmt.Errorf("--fail-on-regression takes a percentage such as 5, not %q", gate))
			}
			comparison, err := a.compare(args[0], args[1], metrics)
			if err != nil || gate == "" {
				return err
			}
			return a.applyGate(comparison, percent)
		},
	}
	cmd.Flags().StringSliceVar(&metrics, "metric", nil, "the `COLUMN`s to compare (default output_tps_per_gpu,user_e2e_tps)")
	cmd.Flags().StringVar(&gate, "fail-on-regression", "", "exit 1 if a point now fails, or is surely worse and by more than `PCT` percent")
	return cmd
}

func (a *app) compare(nameA, nameB string, metricNames []string) (c compare.Comparison, err error) {
	metrics, err := axisColumns("--metric", metricNames)
	if err != nil {
		return c, badInput(err)
	}
	st, err := a.openStore()
	if err != nil {
		return c, err
	}
	columns := slices.Concat(compare.Columns, metrics, []*results.Column{results.OutputTPSPerGPU, results.OutputTPS, results.UserE2ETPS})
	if a.json {
		columns = results.StoredColumns()
	}
	var sides [2][]*pareto.Cell
	for i, name := range []string{nameA, nameB} {
		if sides[i], err = cellsNamed(st, name, columns); err != nil {
			return c, err
		}
	}
	if metrics == nil {
		measured := slices.DeleteFunc(slices.Concat(sides[:]...), func(cell *pareto.Cell) bool { return len(cell.OK) == 0 })
		metrics = []*results.Column{pareto.Throughput(measured), results.UserE2ETPS}
	}
	c = compare.Cells(sides[0], sides[1], metrics)
	matches := []map[string]any{}
	for _, m := range c.Matches {
		matches = append(matches, map[string]any{"a": m.A.Row(), "b": m.B.Row(), "differences": m.Differences})
	}
	result := map[string]any{
		"a": nameA, "b": nameB, "matches": matches, "only_in_a": pareto.Rows(c.OnlyA), "only_in_b": pareto.Rows(c.OnlyB),
		"verdicts": c.Verdicts(), "notes": append([]string{}, c.Notes...),
	}
	return c, a.print(result, func(w io.Writer) { view.Comparison(w, nameA, nameB, c) })
}

func cellsNamed(st *store.Store, name string, columns []*results.Column) ([]*pareto.Cell, error) {
	run, err := runs.Find(st, name)
	scope := summary.ScopeOf(name, run)
	if at := strings.LastIndex(name, "@"); err != nil && at > 0 {
		run, err = runs.Find(st, name[:at])
		scope = summary.Scope{Experiment: run.Experiment, EngineVersion: name[at+1:]}
	}
	if err != nil {
		return nil, badInput(err)
	}
	rows, err := scope.Rows(st, columns...)
	if err == nil && len(rows) == 0 {
		err = badInput(fmt.Errorf("%s has no rows", name))
	}
	return pareto.Cells(rows), err
}

func (a *app) applyGate(c compare.Comparison, percent float64) error {
	verdicts := c.Verdicts()
	if untested := verdicts[compare.TooFew] + verdicts[compare.SameRows]; untested > 0 {
		a.notef("warning: the gate cannot judge %d difference(s); measure both sides with more repeats, and with --fresh", untested)
	}
	if len(c.OnlyA) > 0 {
		a.notef("warning: %d point(s) of A are not in B, and so are not judged", len(c.OnlyA))
	}
	if len(c.Matches) == 0 {
		return errors.New("no point matches, so the gate has nothing to pass")
	}
	if points := c.Regressions(percent); points > 0 {
		return fmt.Errorf("%d point(s) regressed by more than %g%%", points, percent)
	}
	return nil
}
