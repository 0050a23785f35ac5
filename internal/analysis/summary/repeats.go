package summary

import (
	"fmt"
	"math"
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

func (s Scope) combine(st *store.Store, found reading) []*pareto.CellRows {
	kept, rounds := s.setAsideDriftedRounds(st, found.rows)
	cells := pareto.Cells(kept)
	if rounds = append(rounds, found.rounds...); len(rounds) > 0 {
		pareto.SetRounds(cells, rounds)
	}
	return cells
}

// setAsideDriftedRounds parts off the rows that confirmed a winner, if they disagreed with the first ones or were never judged.
// Only the finalists have such rows, so their medians could not be ranked with the others'. They stay if a later run took them as its repeats.
func (s Scope) setAsideDriftedRounds(st *store.Store, rows []results.Row) (kept, rounds []results.Row) {
	firstRounds, viewers, covers := map[string]float64{}, map[string]*job.Job{}, coverage(st)
	drifted := func(row results.Row) bool {
		repeat, _ := row.Number(results.Repeat)
		runID, experiment := row.Text(results.RunID), row.Text(results.Experiment)
		if _, known := firstRounds[runID]; !known && repeat > 0 {
			firstRounds[runID] = firstDriftedRound(st, runID)
		}
		if repeat == 0 || repeat < firstRounds[runID] {
			return false
		}
		if viewers[experiment] == nil {
			viewers[experiment] = s.latestJob(st, experiment)
		}
		return repeat >= firstRound(viewers[experiment]) || !covers(viewers[experiment].RunID, row)
	}
	for _, row := range rows {
		if drifted(row) {
			rounds = append(rounds, row)
		}
	}
	if rounds == nil {
		return rows, nil
	}
	return slices.DeleteFunc(slices.Clone(rows), drifted), rounds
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

// firstDriftedRound returns a run's firstRound, or +Inf if it met no drift.
func firstDriftedRound(st *store.Store, runID string) float64 {
	switch outcome, finals, err := confirm.Load(st, runID); {
	case err != nil:
		st.Warn(fmt.Errorf("run %s: %w", runID, err))
	case outcome != nil && len(outcome.Drift) > 0:
		return 1
	case slices.ContainsFunc(finals, func(f confirm.Final) bool { return len(f.Drift) > 0 }):
		return firstRound(jobOf(st, runID))
	case outcome == nil && finals == nil:
		if unjudged := jobOf(st, runID); unjudged.Confirm > 0 || unjudged.Search != nil {
			return firstRound(unjudged)
		}
	}
	return math.Inf(1)
}
