package confirm

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/analysis/pareto"
	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/results"
)

// risk is the chance of a false claim that is accepted. The winner is picked from the rounds that
// judge it, so the risk is shared out: between two finalists for a win, and among all for a gain.
const risk = 0.05

// Verdict is how a contest ended.
type Verdict struct {
	// Winner is nil if nothing met the SLO. Ties cannot be told from it.
	Winner *Figure  `json:"winner"`
	Ties   []Figure `json:"ties"`
	// Confirmed is set if the winner kept the SLO and clearly beat every other finalist.
	Confirmed bool `json:"confirmed"`
	// Rounds counts those in which all the Finalists were measured side by side. Unseated rivals were left out.
	Rounds    int `json:"rounds"`
	Finalists int `json:"finalists"`
	Unseated  int `json:"unseated,omitempty"`

	Baseline *Figure `json:"baseline"`
	// Ratio is the winner's figure over the baseline's, from the same rounds. Without an interval it is only a hint.
	Ratio         *float64        `json:"ratio_to_baseline"`
	RatioInterval *stats.Interval `json:"ratio_interval"`
	// Drift has the finalists that disagreed with their first rows, the largest change first.
	Drift []Drift `json:"drift,omitempty"`
}

// Drift is a point's figure as it was ranked, and as it was measured again.
type Drift struct {
	CellID string  `json:"cell_id"`
	Before float64 `json:"before"`
	After  float64 `json:"after"`
}

// Figure is one point's value of the objective: the median of its rows.
type Figure struct {
	Value    float64         `json:"value"`
	Interval *stats.Interval `json:"interval"`
	// Confirmed is set if the rows come from fresh launches that had no part in choosing the point.
	Confirmed bool          `json:"confirmed"`
	Rows      []results.Row `json:"rows"`
}

// Cell returns the figure's rows as a cell.
func (f *Figure) Cell() *pareto.CellRows { return cellOf(f.Rows) }

// CellID returns the ID of the figure's cell.
func (f *Figure) CellID() string { return f.Rows[0].Text(results.CellID) }

// Verdict judges by the rounds so far.
func (c *Contest) Verdict() Verdict {
	v := Verdict{Ties: []Figure{}, Drift: c.drifts()}
	standing := c.standing(c.Entrants, math.MaxInt)
	if len(standing) == 0 {
		return v
	}
	finalists, from := c.lastMatch(standing)
	winner := standing[0]
	paired, rounds := c.pair(finalists)
	best := 0
	for i := range finalists {
		if paired != nil && c.better(paired.Ratio(best, i)) {
			best = i
		}
		winner = finalists[best]
	}
	v.Winner, v.Rounds, v.Finalists = c.figure(winner), rounds, len(finalists)
	for i, e := range finalists {
		if i != best && !c.beats(paired, best, i) {
			v.Ties = append(v.Ties, *c.figure(e))
		}
	}
	if len(finalists) > 0 {
		v.Unseated = c.unseated(standing, from, finalists, winner)
	}
	rivalled := len(finalists) > 1 || len(bestOfEachVariant(standing)) == 1
	v.Confirmed = rounds > 1 && rivalled && len(v.Ties) == 0 && v.Unseated == 0

	isBaseline := func(e *Entrant) bool { return e.Baseline }
	if i := slices.IndexFunc(finalists, isBaseline); i >= 0 && i != best && paired != nil {
		shares := len(finalists)
		if len(v.Ties) == 0 {
			shares = 2
		}
		v.Baseline, v.Ratio, v.RatioInterval = c.figure(finalists[i]), new(paired.Ratio(i, best)), paired.Interval(i, best, 1-risk/float64(shares))
	} else if i := slices.IndexFunc(standing, isBaseline); i >= 0 {
		c.hint(&v, winner, standing[i])
	}
	return v
}

// unseated counts the rivals that deserved a seat and had none, for lack of seats or since a budget ended the rounds.
func (c *Contest) unseated(standing []*Entrant, from int, finalists []*Entrant, winner *Entrant) int {
	field, count := c.field(standing, from)
	for _, e := range field {
		if !slices.Contains(finalists, e) && c.gap(winner, e) <= Close {
			count++
		}
	}
	return count
}

// hint compares first rows with first rows, as later ones may have drifted.
func (c *Contest) hint(v *Verdict, winner, baseline *Entrant) {
	if winner.Baseline {
		v.Baseline, v.Ratio = v.Winner, new(1.0)
		return
	}
	v.Baseline = c.figure(&Entrant{First: baseline.First})
	if first, _ := winner.First.Number(c.Objective); v.Baseline.Value > 0 {
		v.Ratio = new(first / v.Baseline.Value)
	}
}

// lastMatch returns the standing entrants of the latest match that has any, one for each variant, and its first round.
func (c *Contest) lastMatch(standing []*Entrant) (finalists []*Entrant, from int) {
	for match := MostMatches - 1; match >= 0 && finalists == nil; match-- {
		from = match * c.Rounds
		finalists = bestOfEachVariant(slices.DeleteFunc(slices.Clone(standing), func(e *Entrant) bool { return len(e.again(from, from+c.Rounds).OK) == 0 }))
	}
	return finalists, from
}

// pair keeps the rounds in which every finalist was measured on one host, before the next round began.
func (c *Contest) pair(finalists []*Entrant) (paired *stats.Paired, rounds int) {
	if len(finalists) == 0 {
		return nil, 0
	}
	series := make([][]float64, len(finalists))
	var ended time.Time
	for _, round := range slices.Sorted(maps.Keys(finalists[0].Again)) {
		var rows []results.Row
		for _, e := range finalists {
			if row, found := e.Again[round]; found && row.OK() && (rows == nil || row.Text(results.Host) == rows[0].Text(results.Host)) {
				rows = append(rows, row)
			}
		}
		values := cellOf(rows).Values(c.Objective)
		if len(values) < len(finalists) {
			continue
		}
		slices.SortFunc(rows, func(a, b results.Row) int { return a.Time(results.StartedAt).Compare(b.Time(results.StartedAt)) })
		if rows[0].Time(results.StartedAt).Before(ended) {
			return nil, 0
		}
		ended = rows[len(rows)-1].Time(results.StartedAt)
		for i, value := range values {
			series[i] = append(series[i], value)
		}
	}
	return stats.NewPaired(series), len(series[0])
}

func (c *Contest) better(ratio float64) bool {
	return ratio != 1 && (ratio < 1) == (c.Objective.Better == results.Lower)
}

func (c *Contest) beats(paired *stats.Paired, winner, rival int) bool {
	if paired == nil {
		return false
	}
	interval := paired.Interval(rival, winner, 1-risk/2)
	return interval != nil && !interval.Contains(1)
}

func (c *Contest) figure(e *Entrant) *Figure {
	cell := e.again(0, math.MaxInt)
	f := &Figure{Confirmed: len(cell.OK) > 0}
	if !f.Confirmed {
		cell = e.First
	}
	f.Value, _ = cell.Number(c.Objective)
	f.Interval, f.Rows = stats.MeanInterval(cell.Values(c.Objective)), slices.Concat(cell.OK, cell.Failed)
	return f
}

func (c *Contest) drifts() (drifts []Drift) {
	for _, e := range c.Entrants {
		if change := c.drift(e, e.again(0, math.MaxInt)); change != 0 {
			before, _ := e.First.Number(c.Objective)
			drifts = append(drifts, Drift{e.First.Text(results.CellID), before, before * (1 + change)})
		}
	}
	SortDrifts(drifts)
	return drifts
}

// SortDrifts puts the largest change first.
func SortDrifts(drifts []Drift) {
	size := func(d Drift) float64 { return math.Abs(d.After/d.Before - 1) }
	slices.SortStableFunc(drifts, func(a, b Drift) int { return cmp.Compare(size(b), size(a)) })
}
