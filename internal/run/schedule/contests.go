package schedule

import (
	"slices"

	"github.com/infersweep/infersweep/internal/analysis/confirm"
	"github.com/infersweep/infersweep/internal/experiment/job"
	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/store"
)

// noteContests records the earlier runs that confirmed a winner among the rows that this one reuses.
// Without them, a point that they refuted would win again on its first rows.
func (d *draft) noteContests(st *store.Store) error {
	reused, holders := map[store.Covered]bool{}, map[string]bool{}
	for _, point := range d.coverage {
		if point.RunID != d.job.RunID {
			reused[point], holders[point.RunID] = true, true
		}
	}
	if len(reused) == 0 || d.job.Confirm > 0 {
		return nil
	}
	repeated := map[string]bool{}
	for _, row := range d.stored.all {
		if row.Value(results.Repeat) != int64(0) {
			repeated[row.Text(results.RunID)] = true
		}
	}
	contests := slices.DeleteFunc(slices.Clone(d.stored.others), func(runID string) bool {
		if !confirmed(st, runID, repeated[runID]) {
			return true
		}
		coverage, _ := st.Coverage(runID) // which a search that was interrupted lacks
		return !holders[runID] && !slices.ContainsFunc(coverage, func(point store.Covered) bool { return reused[point] })
	})
	if len(contests) == 0 {
		return nil
	}
	return st.Save(d.job.RunID, store.ContestsFile, contests)
}

// confirmed reports whether a run has a verdict, or was interrupted in its rounds. A damaged record is told of when its own run is shown.
func confirmed(st *store.Store, runID string, hasRepeats bool) bool {
	if hasRepeats {
		planned, _ := job.Load(st, runID)
		return planned.Confirms()
	}
	outcome, finals, _ := confirm.Load(st, runID) // it may have reused every round
	return outcome != nil || finals != nil
}
