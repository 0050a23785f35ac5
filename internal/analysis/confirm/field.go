package confirm

import (
	"maps"
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/analysis/pareto"
	"github.com/infersweep/infersweep/internal/results"
)

const (
	// Close is the share by which a point may trail the leader and still be the better one.
	Close = 0.05
	// hopeless is a gap that another host or day is not expected to explain.
	hopeless = 0.4

	usualSeats = 3
	mostSeats  = 8
)

func bestOfEachVariant(entrants []*Entrant) (bests []*Entrant) {
	seen := map[int]bool{}
	for _, e := range entrants {
		if !seen[e.Variant] {
			seen[e.Variant], bests = true, append(bests, e)
		}
	}
	return bests
}

// field returns the finalists of the match that begins with a round, and how many more deserved a seat.
// It only grows during that round, as its rows reveal drift, and is fixed afterwards.
func (c *Contest) field(standing []*Entrant, from int) (field []*Entrant, unseated int) {
	bests := bestOfEachVariant(standing)
	seat := func(e *Entrant) {
		if !slices.Contains(field, e) {
			field = append(field, e)
		}
	}
	seat(bests[0])
	if i := slices.IndexFunc(bests, func(e *Entrant) bool { return e.Baseline }); i >= 0 {
		seat(bests[i])
	}
	for i, e := range bests {
		if i == 1 || len(field) < usualSeats && c.gap(bests[0], e) <= Close {
			seat(e)
		}
	}
	for i, drift := 0, 0.0; i <= len(field); i++ {
		for _, e := range c.misjudged(bests, drift) {
			seat(e)
		}
		if i < len(field) {
			drift = max(drift, math.Abs(c.drift(field[i], field[i].again(from, from+1))))
		}
		if len(field) > mostSeats {
			break
		}
	}
	seats := min(len(field), mostSeats)
	if c.Seats > 0 {
		seats = min(seats, c.Seats)
	}
	return field[:seats], len(field) - seats
}

// misjudged returns the entrants whose first rows do not show that they trail the leader: the best of
// another host or run, and those that are within a drift of the best of their own.
func (c *Contest) misjudged(bests []*Entrant, drift float64) (entrants []*Entrant) {
	leaders := map[[2]string]*Entrant{}
	for _, e := range bests {
		sitting := [2]string{e.First.Text(results.Host), e.First.Text(results.RunID)}
		if leaders[sitting] == nil {
			leaders[sitting] = e
		}
		leader := leaders[sitting]
		if (drift > 0 || leader != bests[0]) && c.gap(leader, e) <= Close+drift && c.gap(bests[0], leader) <= hopeless+drift {
			entrants = append(entrants, e)
		}
	}
	return entrants
}

// gap is the share by which e trailed the leader at first.
func (c *Contest) gap(leader, e *Entrant) float64 {
	ahead, behind := c.merit(leader.First), c.merit(e.First)
	return (ahead - behind) / max(math.Abs(ahead), math.Abs(behind), math.SmallestNonzeroFloat64)
}

// merit is the objective, signed so that more is better.
func (c *Contest) merit(cell *pareto.CellRows) float64 {
	value, _ := cell.Number(c.Objective)
	if c.Objective.Better == results.Lower {
		return -value
	}
	return value
}

// drift is the change from an entrant's first figure to that of later rows, or 0 if they agree.
func (c *Contest) drift(e *Entrant, again *pareto.CellRows) float64 {
	before, _ := e.First.Number(c.Objective)
	after, measured := again.Number(c.Objective)
	if !measured || before <= 0 || math.Abs(after/before-1) <= pareto.Disagreement {
		return 0
	}
	return after/before - 1
}

// again returns the rows of some rounds.
func (e *Entrant) again(from, before int) *pareto.CellRows {
	var rows []results.Row
	for _, round := range slices.Sorted(maps.Keys(e.Again)) {
		if round >= from && round < before {
			rows = append(rows, e.Again[round])
		}
	}
	return cellOf(rows)
}

func cellOf(rows []results.Row) *pareto.CellRows {
	cell := &pareto.CellRows{}
	for _, row := range rows {
		if row.OK() {
			cell.OK = append(cell.OK, row)
		} else {
			cell.Failed = append(cell.Failed, row)
		}
	}
	return cell
}
