// Package compare says how two sets of measurements differ, and how sure that is.
package compare

import (
	"maps"
	"slices"

	"github.com/infersweep/infersweep/internal/analysis/pareto"
	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/results"
)

// Verdicts on B, against A.
const (
	Better    = "better"
	Worse     = "worse"
	NoChange  = "no detectable change"
	TooFew    = "too few repeats"
	SameRows  = "the same rows"
	NowFails  = "now fails"
	NowWorks  = "now works"
	NoFigures = "no figures"
	// Drifted is for a side whose rows did not hold when they were measured again to confirm a winner.
	Drifted = "drifted"
	// DifferentSLO is for goodput, which means nothing apart from the limits that it was counted under.
	DifferentSLO = "different SLOs"
	// DifferentEvals is for scores of one name and two definitions, and NoInterval for those that a command gave.
	DifferentEvals = "different evals"
	NoInterval     = "no interval"
	TooFewItems    = "too few questions"
)

// blind is the change that an interval must be able to rule out for "no detectable change" to mean anything.
const blind = 1.25

// Difference is one measurement of one matched point.
type Difference struct {
	Metric string `json:"metric"`
	// A and B are medians over the repeats.
	A *float64 `json:"a"`
	B *float64 `json:"b"`
	// ChangePct compares geometric means, which is what its interval is for.
	ChangePct   *float64        `json:"change_pct"`
	IntervalPct *stats.Interval `json:"interval_pct"`
	Verdict     string          `json:"verdict"`
	column      *results.Column
}

// Match is a point that both sides have.
type Match struct {
	A, B        *pareto.CellRows
	Differences []Difference
	// Changed are the settings in which the two differ.
	Changed []string
}

// Comparison is every point of both sides.
type Comparison struct {
	// Metrics are in the order of each match's Differences.
	Metrics      []*results.Column
	Matches      []Match
	OnlyA, OnlyB []*pareto.CellRows
	// Notes name what differs between matched points, beside the time.
	Notes []string
}

// Cells compares the cells that match, or would but for the settings across. The intervals hold together
// with 95% confidence (Bonferroni), so a large sweep raises no more false alarms than a small one.
func Cells(a, b []*pareto.CellRows, metrics []*results.Column, across ...string) Comparison {
	c := match(a, b, across)
	c.Metrics = metrics
	confidence := 1 - (1-stats.Confidence)/float64(max(1, len(c.Matches)*len(metrics)))
	notes := map[string]bool{}
	for i := range c.Matches {
		m := &c.Matches[i]
		for _, metric := range metrics {
			m.Differences = append(m.Differences, differ(m.A, m.B, metric, confidence))
		}
		if failures(m.B) > failures(m.A) && len(m.B.OK) > 0 {
			notes["more repeats failed in B than in A, and the figures are those of the rest"] = true
		}
		for _, column := range []*results.Column{results.EngineVersion, results.GPU, results.Harness, results.Source} {
			if was, is := m.A.Text(column), m.B.Text(column); was != is && was != "" && is != "" {
				notes[column.Name+" is "+was+" in A and "+is+" in B"] = true
			}
		}
	}
	c.Notes = slices.Sorted(maps.Keys(notes))
	return c
}

func differ(a, b *pareto.CellRows, metric *results.Column, confidence float64) Difference {
	d := Difference{Metric: metric.Name, A: median(a, metric), B: median(b, metric), column: metric}
	switch {
	case len(a.OK) > 0 && len(b.OK) == 0, failures(a) == 0 && failures(b) >= max(len(b.OK), 1):
		d.Verdict = NowFails
	case len(a.OK) == 0 && len(b.OK) > 0:
		d.Verdict = NowWorks
	case d.A == nil || d.B == nil:
		d.Verdict = NoFigures
	case metric.Eval() != "":
		d.weighScores(a.Head().Scores()[metric.Eval()], b.Head().Scores()[metric.Eval()], confidence)
	case slices.ContainsFunc(a.OK, func(row results.Row) bool { return holds(b, row) }):
		d.Verdict = SameRows
	case (metric == results.GoodputRPS || metric == results.SteadyGoodputRPS) && !oneSLO(a, b):
		d.Verdict = DifferentSLO
	default:
		// A doubt about the rows must not let a regression through.
		if d.weigh(a.Values(metric), b.Values(metric), confidence); (a.Disputed() || b.Disputed()) && !d.regressed(0) {
			d.Verdict, d.IntervalPct = Drifted, nil
		}
	}
	return d
}

// failures counts the repeats that were tried in vain.
func failures(cell *pareto.CellRows) (count int) {
	for _, row := range cell.Failed {
		if row.Text(results.Status) != results.StatusSkipped {
			count++
		}
	}
	return count
}

func oneSLO(a, b *pareto.CellRows) bool {
	return !slices.ContainsFunc(slices.Concat(a.OK, b.OK), func(row results.Row) bool {
		return row.Text(results.GoodputSLO) != a.Text(results.GoodputSLO)
	})
}

func (d *Difference) weigh(a, b []float64, confidence float64) {
	if slices.Min(a) <= 0 || slices.Min(b) <= 0 {
		d.weighZeros(a, b)
		return
	}
	d.ChangePct = new(100 * (stats.GeometricMean(b)/stats.GeometricMean(a) - 1))
	ratio := stats.RatioInterval(a, b, confidence)
	if d.Verdict = TooFew; ratio != nil {
		d.Verdict = VerdictOn(*ratio, d.column)
	}
	// Two repeats can give bounds that JSON cannot hold.
	if ratio != nil && ratio.High < 1e6 {
		d.IntervalPct = &stats.Interval{Low: 100 * (ratio.Low - 1), High: 100 * (ratio.High - 1)}
	}
}

// VerdictOn judges the interval for the ratio of a metric's two values.
func VerdictOn(ratio stats.Interval, metric *results.Column) string {
	switch {
	case ratio.Contains(1) && (ratio.High > blind || ratio.Low < 1/blind):
		return TooFew
	case ratio.Contains(1):
		return NoChange
	case ratio.Low > 1 == (metric.Better == results.Higher):
		return Better
	}
	return Worse
}

// weighScores goes by the scores' own intervals, as all the repeats of a variant share one score.
func (d *Difference) weighScores(a, b results.Score, confidence float64) {
	switch {
	case a.Definition != b.Definition:
		d.Verdict = DifferentEvals
		return
	case a.RunID == b.RunID && a.TrialID == b.TrialID:
		d.Verdict = SameRows
		return
	case *d.A > 0:
		d.ChangePct = new(100 * (*d.B / *d.A - 1))
	}
	if a.Interval == nil || b.Interval == nil {
		d.Verdict = NoInterval
		return
	}
	change := stats.DifferenceInterval(*d.A, *d.B, *a.Interval, *b.Interval, confidence)
	switch {
	case !change.Contains(0):
		d.direct(change.Low > 0)
	case *d.A+change.Low < *d.A/blind:
		d.Verdict = TooFewItems
	default:
		d.Verdict = NoChange
	}
	if *d.A > 0 {
		d.IntervalPct = &stats.Interval{Low: 100 * change.Low / *d.A, High: 100 * change.High / *d.A}
	}
}

// weighZeros judges what has no ratio, such as a goodput of 0: only zero every time against never counts.
func (d *Difference) weighZeros(a, b []float64) {
	if *d.A > 0 {
		d.ChangePct = new(100 * (*d.B / *d.A - 1))
	}
	switch d.Verdict = TooFew; {
	case len(a) < 2 || len(b) < 2:
	case slices.Max(a) == 0 && slices.Max(b) == 0:
		d.Verdict = NoChange
	case slices.Max(a) == 0 && slices.Min(b) > 0, slices.Max(b) == 0 && slices.Min(a) > 0:
		d.direct(*d.B > *d.A)
	}
}

func (d *Difference) direct(rose bool) {
	if d.Verdict = Worse; rose == (d.column.Better == results.Higher) {
		d.Verdict = Better
	}
}

func median(cell *pareto.CellRows, metric *results.Column) *float64 {
	if v, ok := cell.Number(metric); ok {
		return &v
	}
	return nil
}

// holds reports whether a cell has the very row, as when one run reused another's.
func holds(cell *pareto.CellRows, row results.Row) bool {
	return slices.ContainsFunc(cell.OK, func(other results.Row) bool {
		return other.Text(results.RunID) == row.Text(results.RunID) && other.Text(results.PointID) == row.Text(results.PointID)
	})
}

// Verdicts counts the differences by verdict.
func (c Comparison) Verdicts() map[string]int {
	counts := map[string]int{}
	for _, m := range c.Matches {
		for _, d := range m.Differences {
			counts[d.Verdict]++
		}
	}
	return counts
}
