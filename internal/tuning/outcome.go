package tuning

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/infersweep/infersweep/internal/atomicfile"
	"github.com/infersweep/infersweep/internal/pareto"
	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/stats"
	"github.com/infersweep/infersweep/internal/store"
)

const outcomeFile = "tune.json"

// Outcome is what a search found, and what it cost.
type Outcome struct {
	Objective string `json:"objective"`
	Front     bool   `json:"front"`
	// Stopped says what ended the search.
	Stopped string `json:"stopped"`
	// Winner is nil if nothing met the SLO. Ties cannot be told from it.
	Winner   *Figure  `json:"winner"`
	Ties     []Figure `json:"ties"`
	Baseline *Figure  `json:"baseline"`
	// Ratio is the winner's figure over the baseline's.
	Ratio         *float64        `json:"ratio_to_baseline"`
	RatioInterval *stats.Interval `json:"ratio_interval"`

	Launches int     `json:"launches"`
	Points   int     `json:"points"`
	GPUHours float64 `json:"gpu_hours"`
	// The grid's GPU-hours are estimated from the search's own.
	GridLaunches int      `json:"grid_launches"`
	GridGPUHours *float64 `json:"grid_gpu_hours"`
}

// Figure is one point's value of the objective: the median of its rows.
type Figure struct {
	Value    float64         `json:"value"`
	Interval *stats.Interval `json:"interval"`
	// Confirmed is set if the rows come from fresh launches that the search never saw.
	Confirmed bool          `json:"confirmed"`
	Rows      []results.Row `json:"rows"`
}

// Cell returns the figure's rows as a cell.
func (f *Figure) Cell() *pareto.Cell {
	cell := &pareto.Cell{}
	for _, row := range f.Rows {
		if row.OK() {
			cell.OK = append(cell.OK, row)
		} else {
			cell.Failed = append(cell.Failed, row)
		}
	}
	return cell
}

func (t *Tuner) figure(p point) *Figure {
	cell := t.again(p)
	f := &Figure{Confirmed: size(cell) > 0}
	if !f.Confirmed {
		cell = t.searched(p)
	}
	f.Value, _ = cell.Number(t.objective)
	f.Interval, f.Rows = stats.MeanInterval(cell.Values(t.objective)), slices.Concat(cell.OK, cell.Failed)
	return f
}

// Conclude saves the outcome, and which rows of earlier runs it rests on.
func (t *Tuner) Conclude(st *store.Store) error {
	o := Outcome{
		Objective: t.objective.Name, Front: t.Search.Front, Ties: []Figure{},
		Launches: t.spent.launches, Points: len(t.Own), GPUHours: t.spent.gpuHours,
		GridLaunches: len(t.variants) * t.Repeats, Stopped: t.stopped(),
	}
	o.GridGPUHours = t.gridHours()
	t.judge(&o)
	var coverage []store.Covered
	for _, p := range slices.SortedFunc(maps.Keys(t.rows), func(a, b point) int { return (a.variant-b.variant)<<24 + a.cell - b.cell }) {
		for _, repeat := range slices.Sorted(maps.Keys(t.rows[p])) {
			row := t.rows[p][repeat]
			coverage = append(coverage, store.Covered{PointID: row.Text(results.PointID), RunID: row.Text(results.RunID)})
		}
	}
	data, err := json.Marshal(o)
	if err != nil {
		return err
	}
	return errors.Join(st.SaveCoverage(t.RunID, coverage), atomicfile.Write(filepath.Join(st.RunDir(t.RunID), outcomeFile), data))
}

// stopped asks again why the search ended, with the spending as it was then.
func (t *Tuner) stopped() string {
	searching := *t
	searching.spent = spendingOf(slices.DeleteFunc(slices.Clone(t.Own), func(row results.Row) bool { return row.Value(results.Repeat) != int64(0) }))
	_, why := searching.explore(nil)
	return why
}

func (t *Tuner) judge(o *Outcome) {
	// Even one fresh launch that breaks the SLO outweighs the search's.
	standing := slices.DeleteFunc(t.ranked(), func(p point) bool { return size(t.again(p)) > 0 && !t.holds(t.again(p)) })
	if len(standing) == 0 {
		return
	}
	confirmed := slices.DeleteFunc(slices.Clone(standing), func(p point) bool { return size(t.again(p)) == 0 })
	winner := standing[0]
	for i, p := range confirmed {
		if i == 0 || (size(t.again(p)) >= size(t.again(winner)) && t.merit(t.again(p)) > t.merit(t.again(winner))) {
			winner = p
		}
	}
	o.Winner = t.figure(winner)
	ratioTo := func(other point) *stats.Interval {
		return stats.RatioInterval(t.again(other).Values(t.objective), t.again(winner).Values(t.objective), stats.Confidence)
	}
	for _, p := range t.finalists(standing) {
		if ratio := ratioTo(p); p != winner && ratio != nil && ratio.Contains(1) {
			o.Ties = append(o.Ties, *t.figure(p))
		}
	}
	if i := slices.IndexFunc(standing, func(p point) bool { return t.Variants[p.variant].Baseline }); i >= 0 {
		baseline := standing[i]
		if t.Variants[winner.variant].Baseline {
			baseline = winner
		}
		if o.Baseline = t.figure(baseline); o.Baseline.Value > 0 {
			o.Ratio, o.RatioInterval = new(o.Winner.Value/o.Baseline.Value), ratioTo(baseline)
		}
	}
}

// LoadOutcome returns a run's outcome, or nil if it is no search or has not ended.
func LoadOutcome(st *store.Store, runID string) (*Outcome, error) {
	data, err := os.ReadFile(filepath.Join(st.RunDir(runID), outcomeFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	outcome := &Outcome{}
	if err == nil {
		err = json.Unmarshal(data, outcome)
	}
	return outcome, err
}
