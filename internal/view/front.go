package view

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/pareto"
	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/summary"
)

const simulated = "SIMULATED: these figures come from a simulator, not from a real server."

// Fronts writes each front as a table and a plot. The SLO is the one that filtered them.
func Fronts(w io.Writer, fronts []summary.Front, slo results.SLO) {
	p := newPage(w)
	for i, f := range fronts {
		if i > 0 {
			p.line("")
		}
		p.front(f, differing(f.Cells), slo)
	}
}

func (p page) front(f summary.Front, settings []field, slo results.SLO) {
	p.sayf(bold, "Front for %s: %d of %s", title(f.Key), len(f.Optimal), count(len(f.Cells), "cell"))
	if f.Source == results.SourceSimulated {
		p.sayf(yellow, simulated)
	}
	if f.Total {
		p.sayf(plain, "The GPU count is unknown, so this uses output_tps, not output_tps_per_gpu.")
	}
	if missing := len(f.Cells) - len(plottable(f.Cells, f)); missing > 0 {
		p.sayf(plain, "Left out: %s without %s or %s.", count(missing, "cell"), f.Y.Name, f.X.Name)
	}
	if len(f.Optimal) == 0 {
		return
	}
	rest := figures(f.Optimal, append([]*results.Column{f.Y, f.X}, latencies(slo)...)...)
	if verdict := verdictField(slo, f.Best); slices.ContainsFunc(f.Optimal, func(c *pareto.Cell) bool { return verdict.of(c) != "" }) {
		rest = append(rest, verdict)
	}
	p.line("")
	p.cellTable(f.Optimal, settings, rest)
	p.plot(f)
}

// verdictField marks the best cell, and those that break the SLO.
func verdictField(slo results.SLO, best *pareto.Cell) field {
	return field{"", func(cell *pareto.Cell) string {
		switch {
		case cell == best:
			return "* best"
		case !cell.Meets(slo):
			return "over SLO"
		}
		return ""
	}}
}

func title(k pareto.Key) string {
	parts := []string{cmp.Or(k.Workload, "an unknown workload"), k.Model, k.GPU}
	if k.Experiment != "" {
		parts[1] = "the models of " + k.Experiment
	}
	if k.Harness != results.OwnHarness && k.Harness != "" {
		parts = append(parts, "by "+k.Harness)
	}
	if k.Source != results.SourceMeasured {
		parts = append(parts, k.Source)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}
