package summary

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/analysis/pareto"
	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/store"
)

// LeftOut is some cells that cannot be ranked with the rest of their group.
type LeftOut struct {
	Cells int    `json:"cells"`
	Why   string `json:"why"`
}

// drift is how a run's points changed when a later run measured them again.
type drift struct {
	by    string
	ratio float64
}

// driftsAmong finds, by run, where the rows that a later run replaced disagree with their replacements.
func driftsAmong(all, latest []results.Row) map[string]drift {
	if len(all) == len(latest) {
		return nil
	}
	key := func(row results.Row) [4]string {
		return [4]string{row.Text(results.Experiment), row.Text(results.PointID), row.Text(results.EngineFingerprint), row.Text(results.GPU)}
	}
	replacements := map[[4]string]results.Row{}
	for _, row := range latest {
		if row.OK() && row.Value(results.Repeat) == int64(0) {
			replacements[key(row)] = row
		}
	}
	ratios := map[[2]string][]float64{}
	for _, row := range all {
		if again, found := replacements[key(row)]; found && row.OK() && again.Text(results.RunID) != row.Text(results.RunID) {
			before, _ := row.Number(results.OutputTPS)
			if after, _ := again.Number(results.OutputTPS); before > 0 && after > 0 {
				runs := [2]string{row.Text(results.RunID), again.Text(results.RunID)}
				ratios[runs] = append(ratios[runs], after/before)
			}
		}
	}
	drifts := map[string]drift{}
	for runs, values := range ratios {
		if ratio := stats.GeometricMean(values); math.Abs(ratio-1) > pareto.Disagreement && runs[1] > drifts[runs[0]].by {
			drifts[runs[0]] = drift{runs[1], ratio}
		}
	}
	return drifts
}

// leaveOut keeps the cells of the latest builds, unless builds may mix, and of the runs that later ones agree with.
func (f *Front) leaveOut(st *store.Store, scope Scope, drifts map[string]drift, mix []*results.Column) {
	places := map[LeftOut]int{}
	if !slices.Contains(mix, results.EngineVersion) {
		var older []*pareto.CellRows
		f.Cells, older = pareto.LatestBuilds(f.Cells, scope.coverer(st))
		for _, c := range older {
			name := c.Text(results.Engine) + " " + cmp.Or(c.Text(results.EngineVersion), "of no stated version")
			why := fmt.Sprintf("they were measured on an older build (%s); pareto --mix engine_version includes them", name)
			entry(&f.LeftOut, places, LeftOut{Why: why}).Cells++
		}
	}
	if len(drifts) == 0 {
		return
	}
	measuredBy := func(c *pareto.CellRows) string { return c.OK[0].Text(results.RunID) }
	present := map[string]bool{}
	for _, c := range f.Cells {
		present[measuredBy(c)] = true
	}
	f.Cells = slices.DeleteFunc(f.Cells, func(c *pareto.CellRows) bool {
		d, drifted := drifts[measuredBy(c)]
		if drifted = drifted && present[d.by]; drifted {
			why := fmt.Sprintf("other points of their run, %s, changed by %+.0f%% when run %s measured them again", measuredBy(c), 100*(d.ratio-1), d.by)
			entry(&f.LeftOut, places, LeftOut{Why: why}).Cells++
		}
		return drifted
	})
}

// coverer returns a test of whether a run measured or reused a cell. A run's own scope has no other cells.
func (s Scope) coverer(st *store.Store) func(runID string, c *pareto.CellRows) bool {
	covers := coverage(st)
	return func(runID string, c *pareto.CellRows) bool {
		return s.RunID != "" || c.Text(results.RunID) == runID || covers(runID, c.OK[0])
	}
}

// coverage returns a test of whether a run measured or reused a row.
func coverage(st *store.Store) func(runID string, row results.Row) bool {
	covered := map[string]map[store.Covered]bool{}
	return func(runID string, row results.Row) bool {
		if row.Text(results.RunID) == runID {
			return true
		}
		if covered[runID] == nil {
			covered[runID] = map[store.Covered]bool{}
			points, _ := st.Coverage(runID) // without it, the run stands for its own rows
			for _, point := range points {
				covered[runID][point] = true
			}
		}
		return covered[runID][store.KeyOf(row)]
	}
}
