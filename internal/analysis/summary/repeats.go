package summary

import (
	"fmt"
	"slices"

	"github.com/infersweep/infersweep/internal/analysis/confirm"
	"github.com/infersweep/infersweep/internal/analysis/pareto"
	"github.com/infersweep/infersweep/internal/experiment/job"
	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/store"
)

// withoutOldRepeats drops the repeats that a run left behind when it measured their cell anew, with fewer repeats or no confirming rounds.
func withoutOldRepeats(st *store.Store, rows []results.Row) []results.Row {
	repeated := func(row results.Row) bool { n, _ := row.Number(results.Repeat); return n > 0 }
	if !slices.ContainsFunc(rows, repeated) {
		return rows
	}
	key := func(row results.Row) [2]string {
		return [2]string{row.Text(results.Experiment), row.Text(results.CellID)}
	}
	firsts := map[[2]string]results.Row{}
	for _, row := range rows {
		if !repeated(row) && row.Text(results.Status) != results.StatusSkipped {
			firsts[key(row)] = row
		}
	}
	covers := coverage(st)
	return slices.DeleteFunc(slices.Clone(rows), func(row results.Row) bool {
		first, found := firsts[key(row)]
		return found && repeated(row) && row.Time(results.StartedAt).Before(first.Time(results.StartedAt)) && !covers(first.Text(results.RunID), row)
	})
}

// Cells combines the scope's rows as a summary does.
func (s Scope) Cells(st *store.Store, columns ...*results.Column) ([]*pareto.CellRows, error) {
	found, err := s.read(st, columns...)
	return s.combine(st, found), err
}

// combine gives each cell its rounds. They count among its own rows too, unless they disagreed with the first ones or were never
// judged: only the finalists have rounds, so their medians could then not be ranked with the others'.
func (s Scope) combine(st *store.Store, found reading) []*pareto.CellRows {
	kept, rounds, roundOf := make([]results.Row, 0, len(found.rows)), found.rounds, s.roundFinder(st)
	for _, row := range found.rows {
		c := roundOf(row)
		if c != nil {
			rounds = append(rounds, row)
		}
		if c == nil || c.agreed {
			kept = append(kept, row)
		}
	}
	cells := pareto.Cells(kept)
	if len(rounds) > 0 {
		pareto.SetRounds(cells, rounds)
	}
	return cells
}

// contest is how a run confirmed its winners.
type contest struct {
	firstRound float64
	// agreed is set if it was judged, and met no drift.
	agreed bool
}

// roundFinder returns a function that gives the contest of which a row is a round, or nil. One that a later run took as its repeat is none.
func (s Scope) roundFinder(st *store.Store) func(results.Row) *contest {
	contests, viewers, covers := map[string]*contest{}, map[string]*job.Job{}, coverage(st)
	return func(row results.Row) *contest {
		repeat, _ := row.Number(results.Repeat)
		if repeat == 0 {
			return nil
		}
		runID, experiment := row.Text(results.RunID), row.Text(results.Experiment)
		if _, known := contests[runID]; !known {
			contests[runID] = contestOf(st, runID)
		}
		if c := contests[runID]; c == nil || repeat < c.firstRound {
			return nil
		}
		if viewers[experiment] == nil {
			viewers[experiment] = s.latestJob(st, experiment)
		}
		if viewer := viewers[experiment]; repeat < firstRound(viewer) && covers(viewer.RunID, row) {
			return nil
		}
		return contests[runID]
	}
}

// latestJob is that of the scope's run, or else of the experiment's latest.
func (s Scope) latestJob(st *store.Store, experiment string) *job.Job {
	if s.RunID != "" {
		return jobOf(st, s.RunID)
	}
	if runs, _ := st.RunsOf(experiment); len(runs) > 0 { // reading the rows has told of any damage
		return jobOf(st, runs[len(runs)-1].ID)
	}
	return &job.Job{}
}

// firstRound is the repeat with which a job begins to confirm.
func firstRound(j *job.Job) float64 {
	if j.Search != nil {
		return 1
	}
	return float64(max(j.Repeats, 1))
}

// contestOf is nil for a run that does not confirm.
func contestOf(st *store.Store, runID string) *contest {
	planned := jobOf(st, runID)
	if !planned.Confirms() {
		return nil
	}
	outcome, finals, err := confirm.Load(st, runID)
	if err != nil {
		st.Warn(fmt.Errorf("run %s: %w", runID, err))
	}
	agreed := outcome != nil && len(outcome.Drift) == 0 || finals != nil && !slices.ContainsFunc(finals, func(f confirm.Final) bool { return len(f.Drift) > 0 })
	return &contest{firstRound(planned), agreed}
}
