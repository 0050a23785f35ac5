package view

import (
	"fmt"

	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/store"
	"github.com/infersweep/infersweep/internal/summary"
	"github.com/infersweep/infersweep/internal/tuning"
)

// tuned writes a search's verdict in place of a sweep's best point.
func (p page) tuned(st *store.Store, s *summary.Summary, f summary.Front, settings []field) {
	o := s.Tune
	if o.Winner == nil {
		if f.Nearest == nil && f.Best != nil {
			p.sayf(yellow, "No point still met the SLO (%s) when it was measured again.", s.SLO)
		} else {
			p.noBest(f, settings, s.SLO)
		}
		p.cost(o)
		return
	}
	under := "with no SLO set"
	if len(s.SLO) > 0 {
		under = fmt.Sprintf("under the SLO (%s)", s.SLO)
	}
	p.sayf(green, "Winner%s by %s, %s:", provenance(f), o.Objective, under)
	p.point(o.Winner.Cell(), f, settings, s.SLO)
	p.sayf(plain, "  %s: %s", o.Objective, spread(o.Winner))
	if earlier := o.Winner.Rows[0].Text(results.RunID); earlier != s.RunID {
		p.sayf(plain, "  That was measured by run %s; --fresh searches again.", earlier)
	}
	for _, tie := range o.Ties {
		p.sayf(plain, "  Tied with %s: %s", describe(tie.Cell(), settings), spread(&tie))
	}
	p.gainOverBaseline(o, f.HasBaseline)
	p.cost(o)
	p.serving(st, o.Winner.Cell())
}

func spread(f *tuning.Figure) string {
	value := figure(f.Value, true)
	switch {
	case !f.Confirmed:
		return value + ", from the search alone and so perhaps lucky"
	case f.Interval == nil:
		return value + ", from one fresh launch"
	}
	return fmt.Sprintf("%s (95%% interval %s to %s), from %d fresh launches", value, figure(max(f.Interval.Low, 0), true), figure(f.Interval.High, true), len(f.Rows))
}

func (p page) gainOverBaseline(o *tuning.Outcome, hasBaseline bool) {
	percent := func(ratio float64) string { return fmt.Sprintf("%+.1f%%", 100*(ratio-1)) }
	switch {
	case o.Ratio == nil && hasBaseline:
		p.sayf(plain, "  The baseline met the SLO at no load that was tried.")
	case o.Ratio == nil:
	case o.Baseline.Rows[0].Text(results.CellID) == o.Winner.Rows[0].Text(results.CellID):
		p.sayf(plain, "  This is the baseline: nothing better was found.")
	case o.RatioInterval == nil:
		p.sayf(plain, "  %s against the baseline's %s; too few repeats for an interval.", percent(*o.Ratio), figure(o.Baseline.Value, true))
	case o.RatioInterval.Contains(1):
		p.sayf(plain, "  No detectable gain over the baseline (%s to %s).", percent(o.RatioInterval.Low), percent(o.RatioInterval.High))
	default:
		p.sayf(plain, "  %s (%s to %s) against the baseline's %s.",
			percent(*o.Ratio), percent(o.RatioInterval.Low), percent(o.RatioInterval.High), figure(o.Baseline.Value, true))
	}
}

func (p page) cost(o *tuning.Outcome) {
	p.line("")
	p.sayf(plain, "The search ended on %s. It took %d launches, %s and %.3g GPU-hours.", o.Stopped, o.Launches, count(o.Points, "point"), o.GPUHours)
	if o.GridGPUHours != nil {
		p.sayf(plain, "The whole grid would take %d launches and about %.3g GPU-hours.", o.GridLaunches, *o.GridGPUHours)
	}
}
