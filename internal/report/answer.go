package report

import (
	"fmt"
	"maps"
	"slices"

	"github.com/infersweep/infersweep/internal/pareto"
	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/stats"
	"github.com/infersweep/infersweep/internal/store"
	"github.com/infersweep/infersweep/internal/summary"
	"github.com/infersweep/infersweep/internal/tuning"
)

// answer is what a group opens with. Unless Found, it describes the nearest miss, if any.
type answer struct {
	Found   bool     `json:"found"`
	Heading string   `json:"heading"`
	Cell    *int     `json:"cell"`
	Figures []figure `json:"figures"`
	Notes   []string `json:"notes"`
	Ties    []int    `json:"ties"`
	Command string   `json:"command"`
	Config  string   `json:"config"`
}

type figure struct {
	Column   string          `json:"column"`
	Value    float64         `json:"value"`
	Interval *stats.Interval `json:"interval"`
}

func newAnswer(st *store.Store, s *summary.Summary, f summary.Front, at places) answer {
	a := answer{Figures: []figure{}, Notes: []string{}, Ties: []int{}}
	under, cell, objective := "under the SLO", f.Best, f.Y.Name
	if len(s.SLO) == 0 {
		under = "with no SLO set"
	}
	searched := s.Tune != nil && (s.Best == nil || f.Workload == s.Best.Text(results.Workload))
	switch {
	case searched && s.Tune.Winner != nil && holds(f, s.Tune.Winner.Cell()):
		a.Found, a.Heading = true, fmt.Sprintf("Winner by %s, %s", s.Tune.Objective, under)
		cell, objective = s.Tune.Winner.Cell(), s.Tune.Objective
		for _, tie := range s.Tune.Ties {
			a.Ties = append(a.Ties, at.ofAll([]*pareto.Cell{tie.Cell()})...)
		}
		a.noteSearch(s.Tune)
	case searched && s.Tune.Winner == nil && f.Best != nil:
		a.Heading, cell = "No point still met the SLO when it was measured again", nil
	case f.Best != nil:
		a.Found, a.Heading, a.Ties = true, "Best throughput "+under, at.ofAll(f.Ties)
		a.noteBaseline(f)
	case len(s.SLO) == 0 || (f.Nearest != nil && f.Nearest.Meets(s.SLO)):
		a.Heading = "There is no best point, for lack of " + f.Y.Name
	case f.Nearest == nil:
		a.Heading = "No point meets the SLO: none has a value for every limit"
	default:
		a.Heading, cell = "No point meets the SLO. This one comes nearest", f.Nearest
	}
	if cell == nil {
		return a
	}
	if found := at.ofAll([]*pareto.Cell{cell}); len(found) > 0 {
		a.Cell = &found[0]
	}
	a.addFigures(cell, append([]string{objective, f.X.Name}, limited(s.SLO)...))
	a.noteRepeats(cell)
	a.Command, a.Config = serving(st, cell)
	return a
}

func holds(f summary.Front, cell *pareto.Cell) bool {
	return slices.ContainsFunc(f.Cells, func(c *pareto.Cell) bool { return c.Text(results.CellID) == cell.Text(results.CellID) }) &&
		f.Source == cell.Text(results.Source) && f.GPU == cell.Text(results.GPU)
}

// limited returns the SLO's columns, or the usual latencies if there is no SLO.
func limited(slo results.SLO) []string {
	if len(slo) == 0 {
		return []string{results.TTFT.P99.Name, results.TPOT.P99.Name}
	}
	return slices.Sorted(maps.Keys(slo))
}

func (a *answer) addFigures(cell *pareto.Cell, names []string) {
	for i, name := range names {
		c := results.Lookup(name)
		if c == nil || slices.Index(names, name) < i {
			continue
		}
		if v, ok := cell.Number(c); ok {
			a.Figures = append(a.Figures, figure{name, v, stats.MeanInterval(cell.Values(c))})
		}
	}
}

func (a *answer) notef(format string, args ...any) {
	a.Notes = append(a.Notes, fmt.Sprintf(format, args...))
}

func (a *answer) noteRepeats(cell *pareto.Cell) {
	if len(cell.OK) > 1 {
		a.notef("Medians of %d repeats, with 95%% intervals for their means.", len(cell.OK))
	} else {
		a.notef("From one launch, so there is no interval.")
	}
	if len(cell.Failed) > 0 {
		a.notef("%d of its %d repeats failed, and are not in these figures.", len(cell.Failed), len(cell.OK)+len(cell.Failed))
	}
	for _, warning := range pareto.Warnings(cell.Row()) {
		a.notef("Warning: %s", warning)
	}
}

func percent(ratio float64) string { return fmt.Sprintf("%+.1f%%", 100*(ratio-1)) }

func (a *answer) noteBaseline(f summary.Front) {
	switch {
	case !f.HasBaseline:
	case f.Baseline == nil:
		a.notef("The baseline meets the SLO at no load.")
	case f.Baseline == f.Best:
		a.notef("This is the baseline: nothing beat it.")
	default:
		best, _ := f.Best.Number(f.Y)
		if base, _ := f.Baseline.Number(f.Y); base > 0 {
			a.noteGain(best/base, stats.RatioInterval(f.Baseline.Values(f.Y), f.Best.Values(f.Y), stats.Confidence))
		}
	}
}

func (a *answer) noteGain(ratio float64, interval *stats.Interval) {
	switch {
	case interval == nil:
		a.notef("%s against the baseline; too few repeats for an interval.", percent(ratio))
	case interval.Contains(1):
		a.notef("No detectable gain over the baseline (%s to %s).", percent(interval.Low), percent(interval.High))
	default:
		a.notef("%s (%s to %s) against the baseline.", percent(ratio), percent(interval.Low), percent(interval.High))
	}
}

func (a *answer) noteSearch(o *tuning.Outcome) {
	if o.Winner.Confirmed {
		a.notef("These figures are from fresh launches that the search never saw. The charts include the search's own.")
	} else {
		a.notef("These figures are from the search alone, and so perhaps lucky.")
	}
	switch {
	case o.Ratio == nil:
	case o.Baseline.Cell().Text(results.CellID) == o.Winner.Cell().Text(results.CellID):
		a.notef("This is the baseline: nothing better was found.")
	default:
		a.noteGain(*o.Ratio, o.RatioInterval)
	}
	a.notef("The search ended on %s, after %d launches and %.3g GPU-hours. The whole grid has %d launches.", o.Stopped, o.Launches, o.GPUHours, o.GridLaunches)
}
