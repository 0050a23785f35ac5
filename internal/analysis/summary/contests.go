package summary

import (
	"fmt"
	"maps"
	"slices"

	"github.com/infersweep/infersweep/internal/analysis/confirm"
	"github.com/infersweep/infersweep/internal/analysis/pareto"
	"github.com/infersweep/infersweep/internal/experiment/grid"
	"github.com/infersweep/infersweep/internal/experiment/job"
	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/store"
)

// earlierContests returns the runs that measured again, to confirm a winner, some rows that a run reuses, oldest first.
func earlierContests(st *store.Store, runID string) (runIDs []string) {
	if err := st.LoadIfAny(runID, store.ContestsFile, &runIDs); err != nil {
		st.Warn(fmt.Errorf("run %s: %w", runID, err))
	}
	return runIDs
}

// earlierRounds returns the rounds in which those runs measured again what a run has.
func earlierRounds(st *store.Store, runID string, own []results.Row, q store.Query) ([]results.Row, error) {
	contests := earlierContests(st, runID)
	if len(contests) == 0 {
		return nil, nil
	}
	held := map[store.Covered]bool{}
	for _, row := range own {
		held[store.KeyOf(row)] = true
	}
	var rounds []results.Row
	for _, contest := range contests {
		rows, err := runRows(st, contest, q)
		if err != nil {
			return nil, err
		}
		shared, first := map[string]bool{}, firstRound(jobOf(st, contest))
		for _, row := range rows {
			shared[row.Text(results.CellID)] = shared[row.Text(results.CellID)] || held[store.KeyOf(row)]
		}
		for _, row := range rows {
			if repeat, _ := row.Number(results.Repeat); repeat >= first && shared[row.Text(results.CellID)] && !held[store.KeyOf(row)] {
				rounds = append(rounds, row)
			}
		}
	}
	return pareto.Latest(rounds), nil
}

// inheritVerdicts gives each front the latest verdict that an earlier sweep reached on the same rows, SLO and baseline.
func (s *Summary) inheritVerdicts(st *store.Store, own *job.Job) {
	if len(s.SLO.EvalColumns()) > 0 { // other variants may pass them now
		return
	}
	covers := coverage(st)
	for _, runID := range slices.Backward(earlierContests(st, s.RunID)) {
		_, finals, err := confirm.Load(st, runID)
		if err != nil {
			st.Warn(fmt.Errorf("run %s: %w", runID, err))
		}
		if earlier := jobOf(st, runID); !maps.Equal(earlier.SLO, s.SLO) || baselineOf(earlier) != baselineOf(own) {
			continue
		}
		unseen := func(c *pareto.CellRows) bool {
			return (c.Meets(s.SLO) || c.Refuted(s.SLO)) && slices.ContainsFunc(c.OK, func(row results.Row) bool { return !covers(runID, row) })
		}
		for i := range s.Fronts {
			f := &s.Fronts[i]
			if final := f.finalAmong(finals); final != nil && f.Verdict == nil && !slices.ContainsFunc(f.Cells, unseen) {
				if f.accept(&final.Verdict, f.Y); f.Verdict != nil {
					s.Confirmations = append(s.Confirmations, *final)
				}
			}
		}
	}
}

func baselineOf(j *job.Job) string {
	if i := slices.IndexFunc(j.Variants, func(v grid.Variant) bool { return v.Baseline }); i >= 0 {
		return j.Variants[i].ID
	}
	return ""
}
