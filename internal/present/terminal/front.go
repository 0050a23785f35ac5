package terminal

import (
	"cmp"
	"io"
	"slices"

	"github.com/infersweep/infersweep/internal/analysis/pareto"
	"github.com/infersweep/infersweep/internal/analysis/summary"
	"github.com/infersweep/infersweep/internal/results"
)

const simulated = "SIMULATED: these figures come from a simulator, not from a real server."

// Fronts writes each front as a table and a plot. The SLO is the one that filtered them.
func Fronts(w io.Writer, fronts []summary.Front, slo results.SLO) {
	p := newPage(w)
	for i, f := range fronts {
		if i > 0 {
			p.line("")
		}
		// Decoding every server of a huge group would take longer than finding its front.
		settings := differing(slices.Concat(f.Optimal, f.Cells[:min(len(f.Cells), 2000)]))
		for _, c := range pareto.Mixable {
			if mixed := textField(c); c != results.Model && c != results.EngineVersion && varies(f.Cells, mixed) {
				settings = append(settings, mixed)
			}
		}
		p.front(f, settings, slo, f.Caveats())
	}
}

func (p page) front(f summary.Front, settings []field, slo results.SLO, caveats []string) {
	p.sayf(bold, "Front for %s: %d of %s", Title(f), len(f.Optimal), count(len(f.Cells), "cell"))
	if slices.ContainsFunc(f.Cells, isSimulated) {
		p.sayf(yellow, simulated)
	}
	if f.Total {
		p.sayf(plain, "The GPU count is unknown, so this uses output_tps, not output_tps_per_gpu.")
	}
	if missing := len(f.Cells) - len(plottable(f.Cells, f)); missing > 0 {
		p.sayf(plain, "Left out: %s without %s or %s.", count(missing, "cell"), f.Y.Name, f.X.Name)
	}
	for _, caveat := range caveats {
		p.sayf(yellow, "%s", caveat)
	}
	if len(f.Optimal) == 0 {
		return
	}
	rest := figures(f.Optimal, slices.Concat([]*results.Column{f.Y, f.X}, f.More, priced(f), latencies(slo))...)
	rest = slices.Insert(rest, 1+slices.IndexFunc(rest, func(column field) bool { return column.name == f.Y.Name }), margins(f)...)
	if verdict := verdictField(slo, f); slices.ContainsFunc(f.Optimal, func(c *pareto.CellRows) bool { return verdict.of(c) != "" }) {
		rest = append(rest, verdict)
	}
	p.line("")
	p.cellTable(f.Optimal, settings, rest)
	p.plot(f)
}

func priced(f summary.Front) []*results.Column {
	if _, known := f.Optimal[0].Number(results.CostPerMTok); known {
		return []*results.Column{results.CostPerMTok}
	}
	return nil
}

// margins gives half the width of each cell's interval in the front's first column, if any has one.
func margins(f summary.Front) []field {
	margin := field{"±95%", func(cell *pareto.CellRows) string {
		if interval := cell.Interval(f.Y); interval != nil {
			return figure((interval.High-interval.Low)/2, true)
		}
		return null
	}}
	if slices.ContainsFunc(f.Optimal, func(cell *pareto.CellRows) bool { return cell.Interval(f.Y) != nil }) {
		return []field{margin}
	}
	return nil
}

// verdictField marks the best cell, its ties, the knee and those that break the SLO.
func verdictField(slo results.SLO, f summary.Front) field {
	return field{"", func(cell *pareto.CellRows) string {
		switch {
		case cell == f.Best:
			return "* best"
		case f.Best != nil && slices.Contains(f.Ties, cell):
			return "tied"
		case cell.Overloaded():
			return "not sustained"
		case cell.Refuted(slo):
			return "did not hold"
		case !cell.Meets(slo):
			return breach(cell, slo)
		case cell == f.Knee:
			return "knee"
		}
		return ""
	}}
}

// breach names the lower limit that a cell misses, unless it also breaks an upper one.
func breach(cell *pareto.CellRows, slo results.SLO) (words string) {
	for _, c := range slo.Columns() {
		switch _, known := cell.Number(c); {
		case cell.Meets(results.SLO{c.Name: slo[c.Name]}):
		case c.Better != results.Higher:
			return "over SLO"
		case known:
			words = "low " + c.Name
		default:
			words = cmp.Or(words, "no "+c.Name)
		}
	}
	return words
}

// Title names what the cells of a front share.
func Title(f summary.Front) string {
	if varies(f.Cells, textField(results.Workload)) {
		f.Workload = "several workloads"
	}
	return f.Title(", ")
}
