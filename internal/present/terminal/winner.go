package terminal

import (
	"fmt"
	"strings"

	"github.com/infersweep/infersweep/internal/analysis/confirm"
	"github.com/infersweep/infersweep/internal/analysis/pareto"
	"github.com/infersweep/infersweep/internal/analysis/summary"
	"github.com/infersweep/infersweep/internal/results"
)

func (p page) point(cell *pareto.CellRows, f summary.Front, settings []field, slo results.SLO) {
	p.sayf(plain, "  %s", describe(cell, settings))
	p.identity(cell, settings)
	var fields []field
	for _, c := range append([]*results.Column{f.Y, f.X}, latencies(slo)...) {
		fields = append(fields, numberField(c))
	}
	p.sayf(plain, "  %s", assignments(cell, fields))
	p.traffic(cell)
	if len(cell.Failed) > 0 {
		p.sayf(yellow, "  %d of its %d repeats failed, and are not in these figures.", len(cell.Failed), len(cell.OK)+len(cell.Failed))
	} else if len(cell.OK) > 1 {
		p.sayf(plain, "  Medians of %d repeats.", len(cell.OK))
	}
	if cell.Overloaded() {
		p.sayf(yellow, "  It is not sustained: requests arrived faster than the server completed them.")
	}
}

// identity writes what a cell's own settings do not show: its name, and the swept settings that it leaves to the engine.
func (p page) identity(cell *pareto.CellRows, settings []field) {
	var said, unset []string
	if cell.Head().Value(results.Baseline) == true {
		said = append(said, "This is the baseline.")
	} else if name := cell.Text(results.VariantName); name != "" {
		said = append(said, "This is the variant "+name+".")
	}
	for _, f := range settings {
		if f.of(cell) == null {
			unset = append(unset, f.name)
		}
	}
	if unset != nil {
		said = append(said, "It does not set "+strings.Join(unset, ", ")+".")
	}
	if said != nil {
		p.sayf(plain, "  %s", strings.Join(said, " "))
	}
}

// traffic writes the figures of conversations, of each part of a mix and of speculation, if the cell has any.
func (p page) traffic(cell *pareto.CellRows) {
	lines := [][]*results.Column{{results.AcceptLength}}
	if cell.Head().Value(results.Conversational) == true {
		lines = append(lines, []*results.Column{results.FirstTurnTTFT.P50, results.LaterTurnTTFT.P50},
			[]*results.Column{results.PrefixHitRate, results.EnginePrefixHitRate, results.IdealPrefixHitRate})
	}
	for _, part := range cell.Head().PartNames() {
		lines = append(lines, []*results.Column{results.PartColumn(part, results.OutputTPS), results.TTFT.OfPart(part).P99, results.TPOT.OfPart(part).P99})
	}
	for _, columns := range lines {
		var fields []field
		for _, c := range columns {
			if _, known := cell.Number(c); known {
				fields = append(fields, numberField(c))
			}
		}
		if len(fields) > 0 {
			p.sayf(plain, "  %s", assignments(cell, fields))
		}
	}
}

func (p page) noBest(f summary.Front, settings []field, slo results.SLO) {
	switch {
	case f.Refuted && len(slo) == 0:
		p.sayf(yellow, "No point held when it was measured again.")
	case f.Refuted:
		p.sayf(yellow, "No point still met the SLO (%s) when it was measured again.", slo)
	case len(slo) == 0 || (f.Nearest != nil && f.Nearest.Meets(slo)):
		p.sayf(yellow, "There is no best point, for lack of %s.", f.Y.Name)
	case f.Nearest == nil:
		p.sayf(yellow, "No point meets the SLO (%s): none has a value for every limit.", slo)
	default:
		p.sayf(yellow, "No point meets the SLO (%s). The nearest%s:", slo, provenance(f))
		p.point(f.Nearest, f, settings, slo)
	}
}

func provenance(f summary.Front) string {
	if f.Source == results.SourceSimulated {
		return " (SIMULATED)"
	}
	return ""
}

func (p page) best(s *summary.Summary, f summary.Front, settings []field) {
	under := "with no SLO set"
	if len(s.SLO) > 0 {
		under = fmt.Sprintf("under the SLO (%s)", s.SLO)
	}
	switch {
	case s.Tune != nil && f.Verdict != nil:
		p.sayf(green, "Winner%s by %s, %s:", provenance(f), f.Objective.Name, under)
	case len(s.SLO) == 0:
		p.sayf(green, "Best%s by %s, %s:", provenance(f), f.Objective.Name, under)
	default:
		p.sayf(green, "Best%s %s:", provenance(f), under)
	}
	p.point(f.Winner(), f, settings, s.SLO)
	if v := f.Verdict; v != nil {
		p.sayf(plain, "  %s: %s", f.Objective.Name, spread(v.Winner))
		if earlier := v.Winner.Rows[0].Text(results.RunID); earlier != s.RunID {
			p.sayf(plain, "  That was measured by run %s; --fresh measures it again.", earlier)
		}
		for _, tie := range v.Ties {
			p.sayf(plain, "  %s %s: %s", map[bool]string{true: "Tied with", false: "Too few rounds to judge it against"}[v.Rounds > 1], describe(tie.Cell(), settings), spread(&tie))
		}
	} else {
		p.ties(f, settings)
	}
	gain := f.Gain(func(baseline *pareto.CellRows) string {
		return number(baseline, f.Objective) + ", " + results.LoadLabel(baseline.Head())
	})
	for _, claim := range []string{gain, f.Proof()} {
		if claim != "" {
			p.sayf(plain, "  %s", claim)
		}
	}
}

func (p page) ties(f summary.Front, settings []field) {
	for _, tie := range f.Ties[:min(len(f.Ties), mostListed)] {
		p.sayf(plain, "  Tied with %s: %s=%s", describe(tie, settings), f.Y.Name, number(tie, f.Y))
	}
	if len(f.Ties) > mostListed {
		p.sayf(plain, "  Tied with %d more; more repeats would tell them apart.", len(f.Ties)-mostListed)
	}
}

func spread(f *confirm.Figure) string {
	value := figure(f.Value, true)
	switch {
	case !f.Confirmed:
		return value + ", from the launch that chose it and so perhaps lucky"
	case f.Interval == nil:
		return value + ", from one fresh launch"
	}
	return fmt.Sprintf("%s (95%% interval %s to %s), from %d fresh launches", value, figure(max(f.Interval.Low, 0), true), figure(f.Interval.High, true), len(f.Cell().OK))
}

func (p page) searchCost(o *confirm.Outcome) {
	p.line("")
	p.sayf(plain, "%s", summary.SearchCost(o))
	if o.GridGPUHours != nil {
		p.sayf(plain, "The whole grid would take %s and about %.3g GPU-hours, with nothing confirmed.", summary.Launches(o.GridLaunches), *o.GridGPUHours)
	}
	if untried := summary.Untried(o); untried != "" {
		p.sayf(plain, "%s", untried)
	}
}
