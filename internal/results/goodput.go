package results

import (
	"math"
	"slices"
	"strings"
)

// PerRequest returns the limits that goodput applies to single requests: those
// on latencies, with a steady_ limit under its twin's name.
func (s SLO) PerRequest() SLO {
	limits := SLO{}
	for name, limit := range s {
		name = strings.TrimPrefix(name, steadyPrefix)
		for _, l := range []Latency{TTFT, TPOT, ITL, E2E} {
			if !slices.Contains([]string{l.Mean.Name, l.P50.Name, l.P90.Name, l.P95.Name, l.P99.Name}, name) {
				continue
			}
			if other, ok := limits[name]; !ok || limit < other {
				limits[name] = limit
			}
		}
	}
	return limits
}

// KeepGoodputOf nulls the row's goodput unless its goodput_slo is the given one.
func (r Row) KeepGoodputOf(slo string) {
	if r.Text(GoodputSLO) != slo {
		r.SetNumber(GoodputRPS, math.NaN())
		r.SetNumber(SteadyGoodputRPS, math.NaN())
		r.SetText(GoodputSLO, "")
	}
}
