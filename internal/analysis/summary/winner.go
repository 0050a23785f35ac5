package summary

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/analysis/confirm"
	"github.com/infersweep/infersweep/internal/analysis/pareto"
	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/experiment/job"
	"github.com/infersweep/infersweep/internal/results"
)

// Winner returns the rows that the best point's figures come from, or nil.
func (f *Front) Winner() *pareto.CellRows {
	if f.Verdict != nil && f.Verdict.Winner != nil {
		return f.Verdict.Winner.Cell()
	}
	return f.Best
}

// Find returns the group's cell with an ID, or nil.
func (f *Front) Find(cellID string) *pareto.CellRows {
	if i := slices.IndexFunc(f.Cells, func(c *pareto.CellRows) bool { return c.Text(results.CellID) == cellID }); i >= 0 {
		return f.Cells[i]
	}
	return nil
}

func (f *Front) judge(slo results.SLO, job *job.Job) {
	f.Objective, f.slo = f.Y, slo
	ranked := pareto.Ranked(f.Cells, slo, f.Y, f.X)
	if standing := pareto.Standing(ranked, f.Y, confirm.Close); len(standing) > 0 {
		f.Best = standing[0]
		best, _ := f.Best.Number(f.Y)
		for _, c := range standing[1:] {
			if value, _ := c.Number(f.Y); math.Abs(best-value) <= confirm.Close*best {
				f.Close++
			}
		}
	} else if f.Refuted = slices.ContainsFunc(f.Cells, func(c *pareto.CellRows) bool { return c.Refuted(slo) }); len(slo) > 0 {
		f.Nearest = pareto.Nearest(f.Cells, slo)
	}
	f.Ties = pareto.Ties(f.Cells, f.Best, slo, f.Y)
	for _, v := range job.Variants {
		if isBaseline := func(c *pareto.CellRows) bool { return c.Text(results.VariantID) == v.ID }; v.Baseline {
			if f.HasBaseline = slices.ContainsFunc(f.Cells, isBaseline); slices.ContainsFunc(ranked, isBaseline) {
				f.Baseline = ranked[slices.IndexFunc(ranked, isBaseline)]
			}
			f.baselineUnscored = slices.ContainsFunc(f.Cells, func(c *pareto.CellRows) bool {
				return isBaseline(c) && c.Meets(slo.WithoutEvals()) && c.Unscored(slo)
			})
		}
	}
}

// finalAmong returns the verdict that is about this front, or nil.
func (f *Front) finalAmong(finals []confirm.Final) *confirm.Final {
	if i := slices.IndexFunc(finals, func(final confirm.Final) bool { return f.Find(final.Leader) != nil }); i >= 0 {
		return &finals[i]
	}
	return nil
}

// accept lets a verdict overrule the medians, if its winner is one of the group.
func (f *Front) accept(v *confirm.Verdict, objective *results.Column) {
	var best *pareto.CellRows
	if v.Winner != nil {
		first := v.Winner.Rows[0]
		if best = f.Find(v.Winner.CellID()); best == nil || f.Source != first.Text(results.Source) || f.GPU != first.Text(results.GPU) {
			return
		}
	}
	f.Refuted = v.Winner == nil && (f.Best != nil || f.Refuted)
	f.Verdict, f.Objective, f.Best, f.Ties = v, objective, best, nil
	for _, tie := range v.Ties {
		if cell := f.Find(tie.CellID()); cell != nil {
			f.Ties = append(f.Ties, cell)
		}
	}
}

// judgeFronts finds each front's best point: by a search's or a sweep's verdict where there is one, and else by the medians.
// In an experiment, a verdict holds only if its run knew of every cell that could have won.
func (s *Summary) judgeFronts(scope Scope, job *job.Job) {
	planned := map[string]bool{}
	for _, v := range job.Variants {
		for _, c := range v.Cells {
			planned[c.ID] = true
		}
	}
	unknown := func(c *pareto.CellRows) bool { return scope.RunID == "" && !planned[c.Text(results.CellID)] }
	s.searched = s.Tune != nil
	for i := range s.Fronts {
		f := &s.Fronts[i]
		f.judge(s.SLO, job)
		if slices.ContainsFunc(f.Cells, func(c *pareto.CellRows) bool { return unknown(c) && c.Meets(s.SLO) }) {
			s.searched = false
			continue
		}
		if final := f.finalAmong(s.Confirmations); final != nil {
			f.accept(&final.Verdict, f.Y)
		}
		if s.Tune != nil {
			f.accept(&s.Tune.Verdict, results.Lookup(s.Tune.Objective))
		}
	}
}

// announce fills in the winners, once their cells have all their columns.
func (s *Summary) announce() {
	s.Bests, s.Doubts, s.Confirmed = []*results.Row{}, []string{}, len(s.Fronts) > 0
	for i := range s.Fronts {
		f := &s.Fronts[i]
		var best *results.Row
		if f.Best != nil {
			best = new(f.Winner().Row())
		}
		s.Bests, s.Doubts = append(s.Bests, best), slices.Concat(s.Doubts, f.Gaps(), f.Doubts())
		s.Confirmed = s.Confirmed && f.Verdict != nil && f.Verdict.Confirmed
	}
	if s.searched {
		if s.Confirmed = s.Tune.Confirmed; s.Tune.Winner != nil {
			s.Best = new(s.Tune.Winner.Cell().Row())
		}
	} else if len(s.Fronts) > 0 && s.Fronts[0].Best != nil {
		f := s.Fronts[0]
		s.Best, s.Ties, s.BestInterval = s.Bests[0], pareto.Rows(f.Ties), stats.MeanInterval(f.Winner().Values(f.Y))
	}
	if doubt := s.SeveralWinners(); doubt != "" {
		s.Doubts = append(s.Doubts, doubt+` "best" is only the first's, and "bests" has each one's.`)
	}
}

// SeveralWinners says that no one point is the best, or is empty if there is only one front.
func (s *Summary) SeveralWinners() string {
	if len(s.Fronts) < 2 || s.searched {
		return ""
	}
	var titles, winners []string
	for i, f := range s.Fronts {
		winner := "no point meets the SLO"
		if f.Best != nil {
			winner = "variant " + f.Best.Text(results.VariantID)
		}
		if winners = append(winners, winner); i < mostNamed {
			titles = append(titles, fmt.Sprintf("%s: %s", f.Title(", "), winner))
		} else if i == mostNamed {
			titles = append(titles, "...")
		}
	}
	advice := ""
	if len(slices.Compact(winners)) > 1 && slices.ContainsFunc(s.Fronts, func(f Front) bool { return f.Workload != s.Fronts[0].Workload }) {
		advice = " To find one server for several workloads, make them a mix."
	}
	return fmt.Sprintf("There are %d fronts, each with its own winner (%s).%s", len(s.Fronts), strings.Join(titles, "; "), advice)
}
