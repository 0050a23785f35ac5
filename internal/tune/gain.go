package tune

import (
	"math"
	"slices"
)

// setBar ranks the points that met the SLO, and keeps the best or the front as the bar to beat.
func (s *Search) setBar(ok []Observation) {
	forecasts := map[Point]forecast{}
	for _, o := range ok {
		p := Point{o.Variant, o.Load}
		if _, again := forecasts[p]; again || !s.problem.SLO.MetBy(o.Row) || !finite(valueOf(o.Row, s.problem.Objective)) {
			continue
		}
		f := s.model.forecast(p)
		f.value.mean -= riskPenalty * (1 - f.chance)
		forecasts[p] = f
		s.feasible = append(s.feasible, candidate{p, f.value.mean})
	}
	sortByWorth(s.feasible)
	for _, c := range s.feasible {
		if f := forecasts[c.Point]; len(s.bar) == 0 || f.speed > s.bar[len(s.bar)-1].speed {
			s.bar = append(s.bar, f)
		}
	}
}

// riskPenalty is what a point loses if it is sure to break the SLO when measured again.
var riskPenalty = dev("risk", 0.1)

// gain is the chance that a point meets the SLO, times its expected improvement if it does.
func (s *Search) gain(p Point) float64 {
	f := s.model.forecast(p)
	load := s.problem.Variants[p.Variant].Loads[p.Load]
	if slices.ContainsFunc(s.ceilings[p.Variant], load.atLeast) {
		f.chance *= longShot
	}
	if len(s.bar) == 0 {
		return f.chance * s.firstWorth(p, f)
	}
	lead := normal{f.value.mean - s.bar[0].value.mean - tieMargin, f.value.sd}
	if s.problem.Front {
		// How far the point stands out from the front, along the diagonal.
		lead.mean = math.Inf(1)
		for _, b := range s.bar {
			lead.mean = min(lead.mean, max(f.value.mean-b.value.mean, f.speed-b.speed)-frontSpacing)
		}
	}
	// A point that cannot be expected to land on the safe side of the SLO is worth no more than the bar allows.
	lead.mean -= riskPenalty * (1 - f.chance) * s.sureness(f)
	return f.chance * lead.excess()
}

func (s *Search) sureness(f forecast) float64 { return sure }

var sure = dev("sure", 0.5)

// firstWorth values a point while nothing has met the SLO: any would do, and a better one more so.
func (s *Search) firstWorth(p Point, _ forecast) float64 {
	at := s.model.space.site(p)
	return math.Exp(firstGain * s.model.sign * s.model.space.law(s.model.family, &at))
}

// atLeast reports whether l is the same kind of load as other, and no lighter.
func (l Load) atLeast(other Load) bool {
	sameKind := l.ISL == other.ISL && l.OSL == other.OSL &&
		(l.Rate > 0) == (other.Rate > 0) && (l.Concurrency > 0) == (other.Concurrency > 0)
	return sameKind && l.Rate >= other.Rate && l.Concurrency >= other.Concurrency
}
