package size

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/analysis/pareto"
	"github.com/infersweep/infersweep/internal/analysis/summary"
	"github.com/infersweep/infersweep/internal/results"
)

// Answer is what `size` prints.
type Answer struct {
	Experiment string `json:"experiment"`
	Question
	Workload  string   `json:"workload"`
	Simulated bool     `json:"simulated"`
	Options   []Option `json:"options"`
	// Doubts are those of the best option, and of the ranking.
	Doubts []string `json:"doubts"`
	// Spec measures what would settle them, if anything would.
	Spec *string `json:"spec"`

	// Unsettled is the option that the spec is for.
	Unsettled *Option  `json:"-"`
	Swept     []string `json:"-"`
}

// Of sizes a fleet from a summary's cells. If they are of several workloads, or cannot be compared for another reason, group picks one from 1.
func Of(s *summary.Summary, group int, q Question) (*Answer, error) {
	a := &Answer{Experiment: s.Experiment, Question: q, Options: []Option{}, Doubts: []string{}, Swept: s.Swept}
	knobs := pareto.Knobs{}
	for _, cell := range s.Cells { // the latest run may have had only one variant
		for _, name := range knobs.Of(s.Cells[0]).Differences(knobs.Of(cell)) {
			if !slices.Contains(a.Swept, name) {
				a.Swept = append(a.Swept, name)
			}
		}
	}
	var keys []pareto.Key
	var titles []string
	fronts := map[pareto.Key][]summary.Front{}
	for _, f := range s.Fronts {
		key := f.Key
		if key.GPU = ""; fronts[key] == nil {
			keys, titles = append(keys, key), append(titles, fmt.Sprintf("%d for %s", len(keys)+1, key.Title(", ")))
		}
		fronts[key] = append(fronts[key], f)
	}
	switch {
	case len(keys) == 0:
		return a, nil
	case group > len(keys) || group == 0 && len(keys) > 1:
		return nil, fmt.Errorf("choose the traffic to size for with --workload: %s", strings.Join(titles, "; "))
	}
	key := keys[max(group, 1)-1]
	var eligible []*pareto.CellRows
	var caveats []string
	for _, f := range fronts[key] {
		eligible, caveats = append(eligible, f.Cells...), append(caveats, f.Caveats()...)
	}
	var err error
	if a.Options, err = Options(eligible, s.Cells, q); err != nil {
		return nil, fmt.Errorf("--gpu-price: %w", err)
	}
	a.Workload, a.Simulated = key.Workload, key.Source == results.SourceSimulated
	a.doubt(eligible)
	a.Doubts = append(a.Doubts, caveats...)
	return a, nil
}

func (a *Answer) doubt(cells []*pareto.CellRows) {
	sayf := func(format string, args ...any) { a.Doubts = append(a.Doubts, fmt.Sprintf(format, args...)) }
	if len(a.Options) > 0 {
		best := &a.Options[0]
		if a.Doubts = append(a.Doubts, best.Doubts...); best.Untried != nil {
			a.Unsettled = best
		}
		if i := slices.IndexFunc(a.Options, func(o Option) bool { return Cheaper(o, *best) < 0 }); i >= 0 {
			sayf("Option %d looks cheaper, but its evidence is closed-loop only, which flatters a server.", i+1)
			a.Unsettled = cmp.Or(a.Unsettled, &a.Options[i])
		}
		if len(a.Prices) == 0 && slices.ContainsFunc(a.Options, func(o Option) bool { return o.GPU != best.GPU }) {
			sayf("These GPU types are ranked by their count alone; --gpu-price ranks them by cost.")
		}
	}
	if len(a.SLO) == 0 {
		sayf("No SLO is set, so any point that kept up counts, however slow; --slo sets one.")
	}
	unjudged, unscored := 0, map[string]bool{}
	for _, cell := range cells {
		if open, closed := a.rungs([]*pareto.CellRows{cell}); open == nil && closed == nil {
			unjudged++
		}
		for _, c := range a.SLO.EvalColumns() {
			if _, scored := cell.Number(c); !scored {
				unscored[cell.Text(results.VariantID)] = true
			}
		}
	}
	if unjudged > 0 {
		sayf("Left out: %d cell(s) that do not show a sustained rate, as they were too short, sent all at once, timed by a trace or imported.", unjudged)
	}
	if len(unscored) > 0 {
		sayf("Left out: %d variant(s) with no score for an eval that the SLO limits.", len(unscored))
	}
}
