package schedule

import (
	"slices"

	"github.com/infersweep/infersweep/internal/analysis/confirm"
	"github.com/infersweep/infersweep/internal/store"
)

// noteContests records the earlier runs that confirmed a winner among the rows that this one reuses.
// Without them, a point that they refuted would win again on its first rows.
func (d *draft) noteContests(st *store.Store) error {
	reused := map[store.Covered]bool{}
	for _, point := range d.coverage {
		if point.RunID != d.job.RunID {
			reused[point] = true
		}
	}
	if len(reused) == 0 || d.job.Confirm > 0 {
		return nil
	}
	contests := slices.DeleteFunc(slices.Clone(d.stored.others), func(runID string) bool {
		// A damaged record is told of when its own run is shown.
		if outcome, finals, _ := confirm.Load(st, runID); outcome == nil && finals == nil {
			return true
		}
		coverage, _ := st.Coverage(runID)
		return !slices.ContainsFunc(coverage, func(point store.Covered) bool { return reused[point] })
	})
	if len(contests) == 0 {
		return nil
	}
	return st.Save(d.job.RunID, store.ContestsFile, contests)
}
