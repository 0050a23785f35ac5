package tuning

import (
	"slices"

	"github.com/infersweep/infersweep/internal/agenda"
	"github.com/infersweep/infersweep/internal/pareto"
	"github.com/infersweep/infersweep/internal/results"
)

const (
	// rivalMargin is how near the leader another variant must be to be measured again too.
	rivalMargin = 0.05
	// tightSLO is the share of a limit above which a point may well break it next time.
	tightSLO = 0.9
	// mostRefuted ends the confirming when that many points have failed it.
	mostRefuted = 4
)

// ranked returns the points that met the SLO in the search, best first once luck is discounted.
func (t *Tuner) ranked() []point {
	var points []point
	for _, best := range t.search().Best() {
		points = append(points, point{t.variants[best.Variant], t.cells[best.Variant][best.Load]})
	}
	return points
}

// merit is the objective, signed so that more is better.
func (t *Tuner) merit(cell *pareto.Cell) float64 {
	value, _ := cell.Number(t.objective)
	return value * float64(t.objective.Better)
}

func (t *Tuner) searched(p point) *pareto.Cell { return &pareto.Cell{OK: []results.Row{t.rows[p][0]}} }

// again returns a point's confirming rows.
func (t *Tuner) again(p point) *pareto.Cell {
	cell := &pareto.Cell{}
	for repeat := 1; repeat <= mostConfirmations; repeat++ {
		if row, found := t.rows[p][repeat]; found && row.OK() {
			cell.OK = append(cell.OK, row)
		} else if found {
			cell.Failed = append(cell.Failed, row)
		}
	}
	return cell
}

func size(cell *pareto.Cell) int { return len(cell.OK) + len(cell.Failed) }

// holds reports whether a point did well enough when measured again.
func (t *Tuner) holds(cell *pareto.Cell) bool {
	return len(cell.OK) > len(cell.Failed) && cell.Meets(t.SLO)
}

// standing returns the ranked points that confirming has not refuted, and how many it has.
func (t *Tuner) standing() (points []point, refuted int) {
	all := t.ranked()
	points = slices.DeleteFunc(slices.Clone(all), func(p point) bool {
		cell := t.again(p)
		return size(cell) >= max(t.confirmations(), 1) && !t.holds(cell)
	})
	return points, len(all) - len(points)
}

// finalists are the leader, a close rival of another variant, and the baseline's best.
func (t *Tuner) finalists(standing []point) []point {
	if len(standing) == 0 {
		return nil
	}
	leader := standing[0]
	finalists := []point{leader}
	if i := slices.IndexFunc(standing, func(p point) bool { return p.variant != leader.variant }); i >= 0 {
		best := t.merit(t.searched(leader))
		if best-t.merit(t.searched(standing[i])) <= rivalMargin*max(best, -best) {
			finalists = append(finalists, standing[i])
		}
	}
	if i := slices.IndexFunc(standing, func(p point) bool { return t.Variants[p.variant].Baseline }); i >= 0 && !slices.Contains(finalists, standing[i]) {
		finalists = append(finalists, standing[i])
	}
	return finalists
}

// confirm returns the next confirming launch, or nil.
func (t *Tuner) confirm(busy []agenda.Ticket) *agenda.Ticket {
	standing, refuted := t.standing()
	if refuted >= mostRefuted || t.limitReached(t.launches(busy), len(busy)+1, 0) != "" {
		return nil
	}
	for _, p := range t.finalists(standing) {
		for repeat := 1; repeat <= t.confirmations(); repeat++ {
			_, stored := t.rows[p][repeat]
			if !stored && !slices.ContainsFunc(busy, func(b agenda.Ticket) bool { return b.Variant == p.variant && b.Repeat == repeat }) {
				return t.Ticket(p.variant, repeat, append([]int{p.cell}, t.fallback(p, repeat, standing)...)...)
			}
		}
	}
	return nil
}

// fallback returns a lighter load to measure on the same launch, if the point only just met the SLO.
func (t *Tuner) fallback(p point, repeat int, standing []point) []int {
	strict := results.SLO{}
	for name, limit := range t.SLO {
		strict[name] = tightSLO * limit
	}
	i := slices.IndexFunc(standing, func(other point) bool { return other.variant == p.variant && other.cell < p.cell })
	if i < 0 || strict.MetBy(t.rows[p][0]) {
		return nil
	}
	if _, stored := t.rows[standing[i]][repeat]; stored {
		return nil
	}
	return []int{standing[i].cell}
}
