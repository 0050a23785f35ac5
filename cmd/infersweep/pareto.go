package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/pareto"
	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/runs"
	"github.com/infersweep/infersweep/internal/suggest"
	"github.com/infersweep/infersweep/internal/summary"
	"github.com/infersweep/infersweep/internal/view"
)

type paretoFlags struct {
	x, y       string
	slo, where []string
}

func (a *app) paretoCommand() *cobra.Command {
	var flags paretoFlags
	cmd := &cobra.Command{
		Use:   "pareto [EXPERIMENT|RUN]",
		Short: "Show the cells that no other beats on two measurements",
		Long: "Show the cells that no other beats on two measurements, in all experiments unless one is named.\n\n" +
			"A cell has the medians of its ok repeats. Each workload, model, GPU type, harness and source has\n" +
			"its own front. --slo and --where filter cells first, and a missing value passes no limit.",
		Example: "  infersweep pareto gpt-oss-h100 --slo ttft_p99_ms=2000,tpot_p99_ms=50\n" +
			"  infersweep pareto --x ttft_p99_ms --where 'concurrency >= 16 && knob.moe_backend == \"TRITON\"'",
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			question, err := flags.question()
			if err != nil {
				return badInput(err)
			}
			return a.showFronts(args, question)
		},
	}
	cmd.Flags().StringVar(&flags.x, "x", "", "the `COLUMN` across (default user_e2e_tps)")
	cmd.Flags().StringVar(&flags.y, "y", "", "the `COLUMN` upwards (default output_tps_per_gpu)")
	cmd.Flags().StringSliceVar(&flags.slo, "slo", nil, "an upper limit, as `COLUMN=LIMIT` (repeatable, or separated by commas)")
	cmd.Flags().StringArrayVar(&flags.where, "where", nil, "keep cells where `EXPR`, over columns and knob.NAME, holds (repeatable)")
	return cmd
}

func (a *app) showFronts(args []string, question summary.Question) error {
	st, err := a.openStore()
	if err != nil {
		return err
	}
	var scope summary.Scope
	for _, name := range args {
		run, err := runs.Find(st, name)
		if err != nil {
			return badInput(err)
		}
		scope = summary.ScopeOf(name, run)
	}
	fronts, err := summary.Fronts(st, scope, question)
	if _, mistake := errors.AsType[pareto.WhereError](err); mistake {
		return badInput(fmt.Errorf("--where: %w", err))
	} else if err != nil {
		return err
	}
	if len(fronts) == 0 && (len(question.Where) > 0 || len(question.SLO) > 0) {
		a.notef("No cell with an ok row passes the filters.")
	} else if len(fronts) == 0 {
		a.notef("No point is ok, so there is no front.")
	}
	if a.json && slices.ContainsFunc(fronts, func(f summary.Front) bool { return f.Total }) {
		a.notef("Where the GPU count is unknown, the front uses output_tps, not output_tps_per_gpu.")
	}
	return a.print(pareto.Rows(summary.Optimal(fronts)), func(w io.Writer) { view.Fronts(w, fronts, question.SLO) })
}

func (f paretoFlags) question() (q summary.Question, err error) {
	var problems [4]error
	q.X, problems[0] = axisColumn("--x", f.x)
	q.Y, problems[1] = axisColumn("--y", f.y)
	q.SLO, problems[2] = parseLimits(f.slo)
	q.Where, problems[3] = parseConditions(f.where)
	if q.X != nil && q.X == q.Y {
		problems[1] = errors.New("--x and --y must be different columns")
	}
	return q, errors.Join(problems[:]...)
}

func axisColumn(flag, name string) (*results.Column, error) {
	if name == "" {
		return nil, nil
	}
	directed := func(c *results.Column) bool { return c.Better != results.Neither }
	return findColumn(flag, name, directed, "is not a measurement that can be better or worse")
}

func findColumn(flag, name string, fits func(*results.Column) bool, unfit string) (*results.Column, error) {
	switch column := results.Lookup(name); {
	case column != nil && fits(column):
		return column, nil
	case column != nil:
		return nil, fmt.Errorf("%s: %s %s", flag, name, unfit)
	}
	names := results.Names(fits)
	if nearest := suggest.Nearest(name, names); nearest != "" {
		return nil, fmt.Errorf("%s: unknown column %q; did you mean %s?", flag, name, nearest)
	}
	return nil, fmt.Errorf("%s: unknown column %q; use one of %s", flag, name, strings.Join(names, ", "))
}

func parseLimits(pairs []string) (results.SLO, error) {
	slo := results.SLO{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		limit, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
		if err != nil || limit < 0 || math.IsNaN(limit) || math.IsInf(limit, 0) {
			return nil, fmt.Errorf("--slo: %q is not COLUMN=LIMIT with a number from 0 up, such as ttft_p99_ms=2000", pair)
		}
		column, err := findColumn("--slo", strings.TrimSpace(name), results.Limitable, "takes no upper limit; filter on it with --where")
		if err != nil {
			return nil, err
		}
		if _, twice := slo[column.Name]; twice {
			return nil, fmt.Errorf("--slo: %s is given twice", column.Name)
		}
		slo[column.Name] = limit
	}
	return slo, nil
}

func parseConditions(sources []string) (conditions []*pareto.Where, err error) {
	for _, source := range sources {
		where, err := pareto.ParseWhere(source)
		if err != nil {
			return nil, fmt.Errorf("--where: %w", err)
		}
		conditions = append(conditions, where)
	}
	return conditions, nil
}
