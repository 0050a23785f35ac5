// Package size finds the cheapest fleet that serves some traffic under an SLO, from measured points alone.
package size

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/infersweep/infersweep/internal/analysis/pareto"
	"github.com/infersweep/infersweep/internal/results"
)

// Question is the traffic to serve.
type Question struct {
	RPS float64 `json:"rps"`
	// HeadroomPct is how much more than RPS the fleet must be able to serve.
	HeadroomPct float64     `json:"headroom_pct"`
	SLO         results.SLO `json:"slo"`
	Prices      Prices      `json:"-"`
}

// The kinds of evidence.
const (
	OpenLoop   = "open_loop"
	ClosedLoop = "closed_loop"
)

// Option is a fleet of one variant on one GPU type.
type Option struct {
	// Replicas counts whole servers. The fleet is Copies of the point's deployment, which may itself have several.
	Replicas int    `json:"replicas"`
	Copies   int    `json:"copies"`
	GPU      string `json:"gpu"`
	NumGPUs  *int   `json:"num_gpus"`
	// The costs are nil without a price. CostPerMTok is for a million output tokens at the traffic asked for.
	CostPerHour *float64 `json:"cost_per_hour"`
	CostPerMTok *float64 `json:"cost_per_mtok"`
	// PointRPS is what the point served, and CapacityRPS what all the copies would.
	PointRPS    float64 `json:"point_rps"`
	CapacityRPS float64 `json:"capacity_rps"`
	Evidence    string  `json:"evidence"`
	// HighestLoadPassed is set if no heavier load was tried and failed.
	HighestLoadPassed bool        `json:"highest_load_passed"`
	Doubts            []string    `json:"doubts"`
	Point             results.Row `json:"point"`

	Cell *pareto.CellRows `json:"-"`
	// Untried are the request rates that would settle the doubts, if any would.
	Untried []float64 `json:"-"`
}

// Options returns a fleet for each variant that has a point to build on, best first. All is every cell, failed ones
// included, and eligible those that may be compared. Fleets that rest on a closed loop come last, as it flatters a server.
func Options(eligible, all []*pareto.CellRows, q Question) ([]Option, error) {
	ladders := map[[4]string][]*pareto.CellRows{}
	key := func(c *pareto.CellRows) [4]string {
		return [4]string{c.Text(results.Knobs), c.Text(results.Engine) + c.Text(results.Model), c.Text(results.GPU), c.Text(results.EngineFingerprint)}
	}
	var order [][4]string
	for _, cell := range eligible {
		if ladders[key(cell)] == nil {
			order = append(order, key(cell))
		}
		ladders[key(cell)] = append(ladders[key(cell)], cell)
	}
	for _, cell := range all {
		if ladder := ladders[key(cell)]; len(cell.OK) == 0 && ladder != nil && cell.Text(results.Workload) == ladder[0].Text(results.Workload) {
			ladders[key(cell)] = append(ladder, cell)
		}
	}
	options := []Option{}
	for _, k := range order {
		if o, found := q.option(ladders[k]); found {
			if err := q.price(&o); err != nil {
				return nil, err
			}
			options = append(options, o)
		}
	}
	slices.SortStableFunc(options, func(a, b Option) int {
		return cmp.Or(-cmp.Compare(a.Evidence, b.Evidence), Cheaper(a, b), cmp.Compare(b.CapacityRPS, a.CapacityRPS))
	})
	return options, nil
}

// Cheaper orders fleets by price or, without one, by GPUs and then servers. What is unknown comes last.
func Cheaper(a, b Option) int {
	return cmp.Or(
		cmp.Compare(*cmp.Or(a.CostPerHour, new(math.Inf(1))), *cmp.Or(b.CostPerHour, new(math.Inf(1)))),
		cmp.Compare(*cmp.Or(a.NumGPUs, new(math.MaxInt)), *cmp.Or(b.NumGPUs, new(math.MaxInt))),
		cmp.Compare(a.Replicas, b.Replicas))
}

// rung is a load that a variant was put under.
type rung struct {
	cell *pareto.CellRows
	// load is its rate or its concurrency, and rps the requests that it served each second.
	load, rps float64
	passed    bool
}

// rungs parts a variant's loads by their kind, lightest first. An open loop too short to tell shows nothing unless it failed.
func (q Question) rungs(cells []*pareto.CellRows) (open, closed []rung) {
	for _, cell := range cells {
		again := cmp.Or(cell.Rounds, cell)
		r := rung{cell: cell, passed: len(cell.Failed)+len(again.Failed) == 0 && cell.Meets(q.SLO) && !cell.Overloaded() && !again.Overloaded()}
		r.rps, _ = cell.Number(results.RequestRPS)
		if before, after, drifted := cell.Drift(); drifted && after < before {
			r.rps *= after / before
		}
		rate, isOpen := cell.Number(results.RequestRate)
		judged := !slices.ContainsFunc(cell.OK, func(row results.Row) bool { return row.Value(results.Sustained) == nil })
		switch users, capped := cell.Number(results.Concurrency); {
		case cell.Text(results.Status) == results.StatusSkipped:
		case isOpen && !math.IsInf(rate, 1) && (judged || !r.passed):
			if r.load = rate; !converses(cell) {
				r.rps = served(cell, rate)
			} else if late, known := cell.Number(results.LateRequestRPS); known {
				if r.rps = offered(cell, rate); late < keptUp*r.rps {
					r.rps = late
				}
			}
			open = append(open, r)
		case capped && (!isOpen || math.IsInf(rate, 1)) && (r.rps > 0 || !r.passed):
			r.load = users
			closed = append(closed, r)
		}
	}
	byLoad := func(a, b rung) int { return cmp.Compare(a.load, b.load) }
	slices.SortStableFunc(open, byLoad)
	slices.SortStableFunc(closed, byLoad)
	return open, closed
}

func converses(cell *pareto.CellRows) bool { return cell.Head().Value(results.Conversational) == true }

// offered is the requests a second that a rate brings.
func offered(cell *pareto.CellRows, rate float64) float64 {
	turns, _ := cell.Number(results.RequestsPerStart)
	return rate * max(turns, 1)
}

// hardest keeps the rungs of one spacing of arrivals: that under which the server took the least. It also counts the spacings.
func hardest(open []rung) (ladder []rung, spacings int) {
	bySpacing := map[string][]rung{}
	for _, r := range open {
		bySpacing[r.cell.Text(results.Arrivals)] = append(bySpacing[r.cell.Text(results.Arrivals)], r)
	}
	for _, spacing := range slices.Sorted(maps.Keys(bySpacing)) {
		if ladder == nil || fastest(bySpacing[spacing]).rps < fastest(ladder).rps {
			ladder = bySpacing[spacing]
		}
	}
	return ladder, len(bySpacing)
}

// keptUp is the share of its rate below which a point has fallen behind by more than its last request explains.
const keptUp = 0.95

// served returns a sustained rate, or less if the requests started more slowly: a short point's backlog may be too small to be told
// from chance. request_rps would understate it, as its time includes the last answers.
func served(cell *pareto.CellRows, rate float64) float64 {
	requests, _ := cell.Number(results.RequestsOK)
	duration, _ := cell.Number(results.DurationS)
	longest, _ := cell.Number(results.E2E.P99)
	firstToken, _ := cell.Number(results.TTFT.P99)
	if started := requests / (duration - max(longest-firstToken, 0)/1000); started > 0 && started < keptUp*rate {
		return started
	}
	return rate
}

func fastest(ladder []rung) (best rung) {
	for _, r := range ladder {
		if r.passed && r.rps > best.rps {
			best = r
		}
	}
	return best
}

func (q Question) copies(rps float64) int {
	const rounding = 1 - 1e-12 // keeps 100 x 1.1 / 11 from needing an eleventh server
	return int(math.Ceil(q.RPS * (1 + q.HeadroomPct/100) / rps * rounding))
}

// option believes a closed loop only if no request rate has been tried.
func (q Question) option(cells []*pareto.CellRows) (o Option, found bool) {
	open, closed := q.rungs(cells)
	ladder, spacings := hardest(open)
	if o.Evidence = OpenLoop; ladder == nil {
		ladder, o.Evidence = closed, ClosedLoop
	}
	best := fastest(ladder)
	if !best.passed {
		return o, false
	}
	o.Cell, o.Point, o.GPU, o.PointRPS, o.Copies = best.cell, best.cell.Row(), best.cell.Text(results.GPU), best.rps, q.copies(best.rps)
	servers, _ := best.cell.Number(results.Replicas)
	o.Replicas, o.CapacityRPS = o.Copies*max(int(servers), 1), float64(o.Copies)*best.rps
	if gpus, known := best.cell.Number(results.NumGPUs); known {
		o.NumGPUs = new(o.Copies * int(gpus))
	}
	if q.doubt(&o, best, ladder); spacings > 1 {
		o.Doubts = append(o.Doubts, fmt.Sprintf("Arrivals were spaced in %d ways. This is for the one under which it took the least: %s.", spacings, cmp.Or(best.cell.Text(results.Arrivals), "Poisson")))
	}
	return o, true
}

// wideStep is a ratio between neighbouring rates that may hide a much smaller fleet.
const wideStep = 1.3

func (q Question) doubt(o *Option, best rung, ladder []rung) {
	o.Doubts = []string{}
	sayf := func(format string, args ...any) { o.Doubts = append(o.Doubts, fmt.Sprintf(format, args...)) }
	above := slices.IndexFunc(ladder, func(r rung) bool { return !r.passed && r.load > best.load })
	behind := func(r rung) bool {
		return o.Evidence == OpenLoop && r.rps < r.load && !converses(r.cell)
	}
	o.HighestLoadPassed = above < 0 && !behind(ladder[len(ladder)-1])
	if wanted := offered(best.cell, best.load); o.Evidence == OpenLoop && best.rps < wanted {
		sayf("Of %.4g requests a second, the point took up only %.3g, which is what counts. A longer one would show whether it keeps up.", wanted, best.rps)
	}
	switch {
	case o.Evidence == ClosedLoop:
		sayf("The evidence is closed-loop only. Users who wait for each answer never build a queue, so the same rate of independent arrivals may break the SLO.")
		rate := best.rps
		if turns, known := best.cell.Number(results.RequestsPerStart); known {
			rate /= turns
		} else if conversations, _ := best.cell.Number(results.ConversationsOK); conversations > 0 {
			requests, _ := best.cell.Number(results.RequestsOK)
			rate *= conversations / requests
		}
		if o.Untried = rates(rate, 0.4, 0.55, 0.7, 0.85, 1); o.HighestLoadPassed {
			o.Untried = rates(rate, 0.5, 0.75, 1, 1.4, 2)
		}
	case o.HighestLoadPassed && o.Copies > 1:
		o.Untried = rates(best.load, 1.25, 1.6, 2, 3, 4)
	case above >= 0 && ladder[above].load > wideStep*best.load && q.copies(best.rps*ladder[above].load/best.load) < o.Copies:
		sayf("Nothing was tried between %.4g a second, which passed, and %.4g, which did not, so fewer servers may do.", best.load, ladder[above].load)
		step := math.Pow(ladder[above].load/best.load, 0.25)
		o.Untried = rates(best.load, step, step*step, step*step*step)
	}
	if o.HighestLoadPassed && o.Copies > 1 {
		sayf("The highest load tried still passed, so a server may take more, and fewer may do.")
	} else if o.HighestLoadPassed {
		sayf("The highest load tried still passed, so the server may take more.")
	}
	if i := slices.IndexFunc(ladder, func(r rung) bool { return !r.passed && r.load < best.load }); i >= 0 {
		sayf("A lighter load (%s) did not pass, so this one may have passed by luck.", results.LoadLabel(ladder[i].cell.Head()))
	}
}

// rates multiplies a rate by each factor, to three digits.
func rates(rate float64, factors ...float64) (list []float64) {
	for _, factor := range factors {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(rate*factor, 'g', 3, 64), 64)
		list = append(list, rounded)
	}
	return list
}
