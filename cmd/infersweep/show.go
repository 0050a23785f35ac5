package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/pareto"
	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/runs"
	"github.com/infersweep/infersweep/internal/store"
	"github.com/infersweep/infersweep/internal/summary"
	"github.com/infersweep/infersweep/internal/view"
)

func (a *app) showCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "show [EXPERIMENT|RUN]",
		Short: "Show every cell and failure, the front and the best point",
		Long: "Show every cell and failure, the front and the best point.\n\n" +
			"A run stands for the points that it measured or reused. An experiment stands for the latest\n" +
			"row of every point that it ever had, under its latest run's SLO. The default is the latest run.",
		Example: "  infersweep show\n  infersweep show gpt-oss-h100 --json",
		Args:    cobra.MaximumNArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return a.show(append(args, "")[0]) },
	}
}

func (a *app) show(name string) error {
	st, err := a.openStore()
	if err != nil {
		return err
	}
	run, err := runs.Find(st, name)
	if err != nil {
		return badInput(err)
	}
	columns := view.CellColumns
	if a.json {
		columns = results.StoredColumns()
	}
	s, err := summary.Of(st, summary.ScopeOf(name, run), run, columns...)
	if err != nil {
		return err
	}
	shown := struct {
		*summary.Summary
		State string        `json:"state"`
		Error string        `json:"error,omitempty"`
		Cells []results.Row `json:"cells"`
	}{s, runs.State(st, run), run.Error, pareto.Rows(s.Cells)}
	return a.print(shown, func(w io.Writer) {
		view.Show(w, st, s)
		if run.State != store.RunDone {
			_, _ = fmt.Fprintf(w, "\nRun %s is not complete: %s.\n", run.ID, shown.State)
		}
		if run.Error != "" {
			_, _ = fmt.Fprintln(w, view.Clean(run.Error))
		}
	})
}
