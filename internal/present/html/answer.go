package html

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/analysis/pareto"
	"github.com/infersweep/infersweep/internal/analysis/summary"
	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/results"
)

// answer is what a group opens with. Unless Found, it describes the nearest miss, if any.
type answer struct {
	Found   bool     `json:"found"`
	Heading string   `json:"heading"`
	Cell    *int     `json:"cell"`
	Figures []figure `json:"figures"`
	Notes   []string `json:"notes"`
	Ties    []int    `json:"ties"`
	// Baseline is the baseline's best cell under the SLO.
	Baseline *int   `json:"baseline"`
	Command  string `json:"command"`
	Config   string `json:"config"`
}

type figure struct {
	Column   string          `json:"column"`
	Value    float64         `json:"value"`
	Interval *stats.Interval `json:"interval"`
}

func newAnswer(s *summary.Summary, f summary.Front, at places) answer {
	a := answer{Figures: []figure{}, Notes: []string{}}
	under, cell := "under the SLO", f.Winner()
	if len(s.SLO) == 0 {
		under = "with no SLO set"
	}
	searched := s.Tune != nil && f.Verdict != nil
	switch {
	case f.Refuted && len(s.SLO) == 0:
		a.Heading = "No point held when it was measured again"
	case f.Refuted:
		a.Heading = "No point still met the SLO when it was measured again"
	case f.Best != nil && searched:
		a.Found, a.Heading = true, fmt.Sprintf("Winner by %s, %s", f.Objective.Name, under)
	case f.Best != nil:
		a.Found, a.Heading = true, "Best throughput "+under
	case len(s.SLO) == 0 || (f.Nearest != nil && f.Nearest.Meets(s.SLO)):
		a.Heading = "There is no best point, for lack of " + f.Y.Name
	case f.Nearest == nil:
		a.Heading = "No point meets the SLO: none has a value for every limit"
	default:
		a.Heading, cell = "No point meets the SLO. This one comes nearest", f.Nearest
	}
	a.Ties = at.ofAll(f.Ties)
	if f.Baseline != nil {
		a.Baseline = &at.ofAll([]*pareto.CellRows{f.Baseline})[0]
	}
	a.noteClaims(f)
	if searched {
		a.note(summary.SearchCost(s.Tune), "The whole grid has "+summary.Launches(s.Tune.GridLaunches)+".", summary.Untried(s.Tune))
	}
	if cell == nil {
		return a
	}
	if found := at.ofAll([]*pareto.CellRows{cmp.Or(f.Best, cell)}); len(found) > 0 {
		a.Cell = &found[0]
	}
	a.addFigures(cell, append([]string{f.Objective.Name, f.X.Name}, limited(s.SLO)...))
	for _, c := range results.EvalColumns([]results.Row{cell.Head()}) {
		if _, limited := s.SLO[c.Name]; !limited {
			a.addFigures(cell, []string{c.Name})
		}
	}
	a.noteRepeats(cell)
	return a
}

func (a *answer) serve(processes []process) {
	var commands []string
	for _, p := range processes {
		commands = append(commands, p.Command)
	}
	if a.Command = strings.Join(commands, betweenProcesses); len(processes) == 1 {
		a.Config = processes[0].Config
	}
}

// limited returns the SLO's columns, or the usual latencies if there is no SLO.
func limited(slo results.SLO) []string {
	if len(slo) == 0 {
		return []string{results.TTFT.P99.Name, results.TPOT.P99.Name}
	}
	return slices.Sorted(maps.Keys(slo))
}

func (a *answer) addFigures(cell *pareto.CellRows, names []string) {
	for i, name := range names {
		c := results.Lookup(name)
		if c == nil || slices.Index(names, name) < i {
			continue
		}
		if v, ok := cell.Number(c); ok {
			a.Figures = append(a.Figures, figure{name, v, cell.Interval(c)})
		}
	}
}

func (a *answer) notef(format string, args ...any) {
	a.Notes = append(a.Notes, fmt.Sprintf(format, args...))
}

func (a *answer) noteRepeats(cell *pareto.CellRows) {
	if len(cell.OK) > 1 {
		a.notef("Medians of %d repeats, with 95%% intervals for their means.", len(cell.OK))
	} else {
		a.notef("From one launch, so its speeds have no interval.")
	}
	if len(cell.Failed) > 0 {
		a.notef("%d of its %d repeats failed, and are not in these figures.", len(cell.Failed), len(cell.OK)+len(cell.Failed))
	}
	for _, warning := range cell.Row().Warnings() {
		a.notef("Warning: %s", warning)
	}
}

func (a *answer) note(sentences ...string) {
	a.Notes = append(a.Notes, slices.DeleteFunc(sentences, func(s string) bool { return s == "" })...)
}

func (a *answer) noteClaims(f summary.Front) {
	a.note(f.Proof())
	a.note(f.Doubts()...)
	if f.Best != nil {
		a.note(f.Gain(func(baseline *pareto.CellRows) string { return results.LoadLabel(baseline.Head()) }))
	}
	if f.Best != nil && f.Verdict != nil && f.Verdict.Winner.Confirmed {
		a.note("These figures are from fresh launches that had no part in choosing the point, so they differ from the charts'.")
	}
	a.note(f.Gaps()...)
}
