package schedule

import (
	"errors"
	"slices"

	"github.com/infersweep/infersweep/internal/experiment/job"
	"github.com/infersweep/infersweep/internal/experiment/spec"
	"github.com/infersweep/infersweep/internal/load/measure"
	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/store"
)

// storedRows answers which of an experiment's rows a run may keep.
type storedRows struct {
	run     store.Run
	all     []results.Row
	byPoint map[string][]results.Row // newest first
	// others are the experiment's other runs, oldest first.
	others []string
	// stopped runs ended early, so their failures say nothing about their variants.
	stopped map[string]bool
	// sameTimeouts reports whether a run had this one's, so that its timeouts would recur.
	sameTimeouts func(runID string) bool
}

// reuseColumns are enough to decide what is reused.
var reuseColumns = []*results.Column{
	results.RunID, results.PointID, results.Repeat, results.StartedAt, results.Status, results.Error, results.EngineFingerprint, results.GPU,
}

func loadStored(st *store.Store, j *job.Job, columns []*results.Column) (*storedRows, error) {
	runs, err := st.Runs()
	if err != nil {
		return nil, err
	}
	stored := &storedRows{byPoint: map[string][]results.Row{}, stopped: map[string]bool{}}
	searches, timeouts := map[string]bool{}, map[string]spec.Timeouts{}
	stored.sameTimeouts = func(runID string) bool {
		if _, known := timeouts[runID]; !known {
			earlier, _ := job.Load(st, runID) // without its job, a run's timeouts are tried again
			timeouts[runID] = earlier.Timeouts
		}
		return timeouts[runID] == j.Timeouts
	}
	for _, run := range runs {
		searches[run.ID] = run.Kind == store.KindTune
		stored.stopped[run.ID] = run.State == results.RunFailed
		if run.ID == j.RunID {
			stored.run = run
		} else if run.Experiment == j.Experiment {
			stored.others = append(stored.others, run.ID)
		}
	}
	rows, err := st.Read(store.Query{Experiment: j.Experiment, Columns: columns})
	if j.Search != nil { // a winner is confirmed by launches made for that, not by a sweep's repeats
		rows = slices.DeleteFunc(rows, func(r results.Row) bool {
			return r.Value(results.Repeat) != int64(0) && !searches[r.Text(results.RunID)]
		})
	}
	stored.all = rows
	slices.SortStableFunc(rows, func(a, b results.Row) int { return b.Time(results.StartedAt).Compare(a.Time(results.StartedAt)) })
	for _, row := range rows {
		id := row.Text(results.PointID)
		stored.byPoint[id] = append(stored.byPoint[id], row)
	}
	return stored, err
}

var errEngineChanged = Refusal{errors.New("the engine, model files or GPU type changed since this run began, " +
	"so it cannot be continued; run the same command again to start a new one")}

// reusable returns the row that stands for a point, if there is one.
func (s *storedRows) reusable(pointID string, p placement, skip string) (results.Row, bool, error) {
	rows := s.byPoint[pointID]
	if i := slices.IndexFunc(rows, func(r results.Row) bool { return r.Text(results.RunID) == s.run.ID }); i >= 0 {
		if rows[i].OK() && !slices.Contains(p.setups, setupOf(rows[i])) {
			return rows[i], false, errEngineChanged
		}
		return rows[i], true, nil
	}
	if s.run.Fresh {
		return results.Row{}, false, nil
	}
	for _, row := range rows {
		switch {
		case row.Text(results.Status) == results.StatusSkipped:
			if row.Text(results.Error) == skip {
				return row, true, nil
			}
		case !p.anonymous && slices.Contains(p.setups, setupOf(row)):
			return row, row.OK() || s.failureStands(row), nil
		}
	}
	return results.Row{}, false, nil
}

func (s *storedRows) failureStands(row results.Row) bool {
	runID := row.Text(results.RunID)
	return !s.run.RetryFailed && !s.stopped[runID] && !measure.OurFault(row) &&
		(row.Text(results.Status) != results.StatusTimeout || s.sameTimeouts(runID))
}
