// Package confirm measures the best points again, in rounds, and says whether one of them really wins.
//
// The rows that ranked a point are partly luck, and may come from another host or a faster hour. So they only
// choose the finalists, which are then compared with each other round by round.
package confirm

import (
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/analysis/pareto"
	"github.com/infersweep/infersweep/internal/results"
)

// MostMatches bounds how often the rounds are held anew because a finalist broke the SLO.
const MostMatches = 3

// tightSLO is the share of a limit above which a point may well break it next time.
const tightSLO = 0.9

// Entrant is a point that met the SLO.
type Entrant struct {
	// Variant and Cell are the caller's indexes.
	Variant, Cell int
	Baseline      bool
	// First has the rows that ranked it, and Again those of the rounds, which count from 0.
	First *pareto.CellRows
	Again map[int]results.Row
}

// Contest is the choice of one winner, as the rows so far leave it.
type Contest struct {
	Objective *results.Column
	SLO       results.SLO
	Rounds    int
	// Seats, if not 0, is the most finalists that a budget allows.
	Seats int
	// Entrants come best first.
	Entrants []*Entrant
}

// Launch is the next measurement. Its entrants share a variant.
type Launch struct {
	Entrants []*Entrant
	Round    int
	// Host is where the others ran.
	Host string
}

// Next returns the launch that is due, or nil when the contest is over. Launches must run one at a time.
func (c *Contest) Next() *Launch {
	standing := c.Entrants
	for from := 0; from < MostMatches*c.Rounds && len(standing) > 0; from += c.Rounds {
		field, _ := c.field(standing, from)
		for round := from; round < from+c.Rounds; round++ {
			// Each finalist moves through the order, so that a host that keeps slowing favours none.
			turn := (round - from) * ((len(field) + c.Rounds - 1) / c.Rounds) % len(field)
			for _, e := range slices.Concat(field[turn:], field[:turn]) {
				if _, done := e.Again[round]; !done {
					return &Launch{Entrants: c.withFallback(e, standing, round), Round: round, Host: c.host()}
				}
			}
		}
		if standing = c.standing(standing, from+c.Rounds); !c.needsRematch(standing, from) {
			break
		}
	}
	return nil
}

// standing drops the entrants that failed in the rounds before one.
func (c *Contest) standing(entrants []*Entrant, before int) []*Entrant {
	return slices.DeleteFunc(slices.Clone(entrants), func(e *Entrant) bool {
		again := e.again(0, before)
		return len(again.OK)+len(again.Failed) > 0 && !again.Upholds(c.SLO)
	})
}

// needsRematch reports whether the leader or the baseline is now a point that the last match did not measure.
func (c *Contest) needsRematch(standing []*Entrant, from int) bool {
	for i, e := range bestOfEachVariant(standing) {
		if _, measured := e.Again[from]; !measured && (i == 0 || e.Baseline && c.Seats != 1) {
			return true
		}
	}
	return false
}

// withFallback adds the variant's next best lighter load, if the point only just met the SLO. It costs no launch, and may save a rematch.
func (c *Contest) withFallback(e *Entrant, standing []*Entrant, round int) []*Entrant {
	if i := slices.IndexFunc(standing, func(other *Entrant) bool { return other.Variant == e.Variant && other.Cell < e.Cell }); i >= 0 {
		if _, done := standing[i].Again[round]; !done && !e.First.Meets(c.SLO.Tightened(tightSLO)) {
			return []*Entrant{e, standing[i]}
		}
	}
	return []*Entrant{e}
}

// host is that of the latest ok round or, before any, the leader's.
func (c *Contest) host() string {
	var latest *results.Row
	for _, e := range c.Entrants {
		for _, row := range e.again(0, math.MaxInt).OK {
			if latest == nil || row.Time(results.StartedAt).After(latest.Time(results.StartedAt)) {
				latest = &row
			}
		}
	}
	if latest == nil {
		return c.Entrants[0].First.Text(results.Host)
	}
	return latest.Text(results.Host)
}
