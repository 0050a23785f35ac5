package effects

import (
	"github.com/infersweep/infersweep/internal/analysis/summary"
	"github.com/infersweep/infersweep/internal/results"
)

// Report has the effects in each group of cells that may be compared.
type Report struct {
	Experiment string  `json:"experiment"`
	Groups     []Group `json:"groups"`
}

// Group is the effects among the cells of one front.
type Group struct {
	Title     string   `json:"title"`
	Simulated bool     `json:"simulated"`
	Effects   []Effect `json:"effects"`
	// Unpaired has, by metric, the knobs in which alone no two cells with a value above 0 differ.
	Unpaired map[string][]string `json:"unpaired"`
	Doubts   []string            `json:"doubts"`
}

// OfFronts finds the effects on some metrics or, given none, on each front's own two.
func OfFronts(experiment string, fronts []summary.Front, metrics []*results.Column) Report {
	r := Report{Experiment: experiment, Groups: []Group{}}
	for _, f := range fronts {
		g := Group{
			Title: f.Title(", "), Simulated: f.Source == results.SourceSimulated,
			Effects: []Effect{}, Unpaired: map[string][]string{}, Doubts: append([]string{}, f.Caveats()...),
		}
		chosen := metrics
		if chosen == nil {
			chosen = []*results.Column{f.Y, f.X}
		}
		for _, metric := range chosen {
			found, unpaired := Of(f.Cells, metric)
			if g.Effects = append(g.Effects, found...); unpaired != nil {
				g.Unpaired[metric.Name] = unpaired
			}
		}
		r.Groups = append(r.Groups, g)
	}
	return r
}
