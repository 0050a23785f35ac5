package main

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/runs"
	"github.com/infersweep/infersweep/internal/store"
	"github.com/infersweep/infersweep/internal/view"
)

func (a *app) lsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "ls",
		Short:   "List runs, oldest first",
		Example: "  infersweep ls\n  infersweep ls --data /shared/sweeps --json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			listed, err := a.listRuns()
			if err != nil {
				return err
			}
			return a.print(listed, func(w io.Writer) {
				if len(listed) == 0 {
					a.notef("No runs in %s yet. `infersweep init` writes a spec to start from.", a.data)
					return
				}
				writeRunTable(w, listed)
			})
		},
	}
}

type listedRun struct {
	RunID      string     `json:"run_id"`
	Experiment string     `json:"experiment"`
	Kind       string     `json:"kind"`
	State      string     `json:"state"`
	StartedAt  time.Time  `json:"started_at"`
	EndedAt    *time.Time `json:"ended_at"`
	runs.Tally
	// Failed counts the run's own rows that are not ok.
	Failed int `json:"failed"`
}

func (a *app) listRuns() ([]listedRun, error) {
	listed := []listedRun{}
	st, err := store.Open(a.data)
	if errors.Is(err, store.ErrNoStore) {
		return listed, nil
	}
	if st, err = a.warnFor(st, err); err != nil {
		return nil, err
	}
	all, err := st.Runs()
	if err != nil {
		return nil, err
	}
	for _, run := range all {
		entry := listedRun{RunID: run.ID, Experiment: run.Experiment, Kind: run.Kind, State: runs.State(st, run), StartedAt: run.StartedAt}
		if !run.EndedAt.IsZero() {
			entry.EndedAt = &run.EndedAt
		}
		if entry.Tally, err = runs.Count(st, run.ID, results.Status); err != nil {
			return nil, err
		}
		for _, row := range entry.Rows {
			if !row.OK() {
				entry.Failed++
			}
		}
		entry.Rows = nil
		listed = append(listed, entry)
	}
	return listed, nil
}

func writeRunTable(w io.Writer, listed []listedRun) {
	var rows [][]string
	for _, run := range listed {
		points, took := strconv.Itoa(run.Done), "-"
		if run.Points > 0 {
			points = fmt.Sprintf("%d/%d", run.Done, run.Points)
		}
		if run.EndedAt != nil {
			took = run.EndedAt.Sub(run.StartedAt).Round(time.Second).String()
		}
		rows = append(rows, []string{run.RunID, run.Experiment, run.State, points, strconv.Itoa(run.Reused), strconv.Itoa(run.Failed), took})
	}
	view.Table(w, []string{"run", "experiment", "state", "points", "reused", "new failures", "took"}, rows)
}
