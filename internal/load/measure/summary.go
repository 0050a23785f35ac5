package measure

import (
	"math"

	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/load/client"
	"github.com/infersweep/infersweep/internal/results"
)

// summary adds up the rows of the requests table, so that anyone can compute its
// figures again from that table. Only strain and the drafts come from elsewhere.
type summary struct {
	point  Point
	limits []requestLimit

	figures
	failed                    int
	spans                     spans
	arrivals                  arrivals // of an open loop
	askedISL, askedOSL, input sum
	cached, ideal             sum
	parts                     []*part
	conversations             conversations
	lives                     lives // of a workload that has conversations
	// brought counts the requests that the load's starts were to bring, and ends has when those of an open loop of conversations ended.
	brought int
	ends    []float64
	// The server's counts for the requests in which it speculated: the drafts that it kept, and its steps.
	accepted, verified          int
	sendLag, clientLag, capWait stats.Histogram
	simulated                   bool
	doubts                      doubts

	steady       *steady // nil without a window
	strain       strain
	datasetSizes []int // by part
}

// sum adds up the counts that are known.
type sum struct {
	n     int
	total float64
}

func (s *sum) add(count *int64) {
	if count != nil {
		s.n++
		s.total += float64(*count)
	}
}

func (s sum) roundedMean() float64 { return math.Round(s.total / float64(s.n)) }

func newSummary(p Point, d Dialect) *summary {
	p = p.in(d)
	return &summary{point: p, limits: requestLimits(p.SLO, partNames(p.Workload)), parts: newParts(p.Workload, d), conversations: newConversations(), lives: lives{}}
}

func (s *summary) add(r *results.Request, sent *client.Result) {
	s.simulated = s.simulated || sent.Simulated
	s.spans.add(r)
	s.parts[sent.Part].add(r)
	if s.conversations.add(r, sent.Place); s.point.Workload.Converses() {
		s.lives.add(r, sent.Place)
	}
	if opens(r) {
		s.brought += sent.Whole
	}
	s.doubts.add(r, s.parts[sent.Part])
	s.askedISL.add(r.ISL)
	s.askedOSL.add(&r.OSL)
	s.sendLag.Add(float32(1000 * (r.SentS - r.PlannedS)))
	s.clientLag.Add(float32(1000 * (r.SentS - r.AllowedS)))
	s.capWait.Add(float32(1000 * (r.AllowedS - r.PlannedS)))
	if !r.OK {
		s.failed++
		return
	}
	s.figures.add(r, s.limits)
	s.input.add(r.InputTokens)
	s.cached.add(r.CachedTokens)
	s.ideal.add(r.IdealCachedTokens)
	if sent.DraftsAccepted != client.Unknown {
		// The first token comes of the prompt, and each step yields one beside the drafts that it keeps.
		s.accepted, s.verified = s.accepted+sent.DraftsAccepted, s.verified+sent.OutputTokens-1-sent.DraftsAccepted
	}
	if s.point.Load.Open() && opens(r) {
		s.arrivals.add(r, sent.Place)
	}
	if s.point.Load.Open() && s.point.Workload.Converses() {
		s.ends = append(s.ends, r.EndedS)
	}
}

func (s *summary) fill(row results.Row) {
	row.SetText(results.Source, results.SourceMeasured)
	if s.simulated {
		row.SetText(results.Source, results.SourceSimulated)
	}
	row.SetInt(results.RequestsOK, s.ok)
	row.SetInt(results.RequestsFailed, s.failed)
	if s.ok+s.failed == 0 {
		return
	}
	seconds := s.seconds()
	row.SetNumber(results.DurationS, seconds)
	s.fillLoad(row)
	if s.fillParts(row, seconds); s.point.Workload.Converses() {
		s.conversations.fill(row)
		s.fillRates(row)
	}
	if s.ok == 0 {
		return
	}
	output := float64(s.outputTokens)
	row.SetNumber(results.OutputTokens, output)
	row.SetNumber(results.OutputTPS, output/seconds)
	if s.input.n == s.ok {
		row.SetNumber(results.InputTokens, s.input.total)
		row.SetNumber(results.TotalTPS, (s.input.total+output)/seconds)
		// Some servers leave the count out when it is 0, so every prompt is in the divisor.
		if s.cached.n > 0 && s.input.total > 0 {
			row.SetNumber(results.PrefixHitRate, s.cached.total/s.input.total)
		}
		if s.ideal.n > 0 && s.input.total > 0 {
			row.SetNumber(results.IdealPrefixHitRate, s.ideal.total/s.input.total)
		}
	}
	if s.verified > 0 {
		row.SetNumber(results.AcceptLength, 1+float64(s.accepted)/float64(s.verified))
	}
	row.SetText(results.GoodputSLO, s.point.SLO.PerRequest().String())
	s.figures.fill(row, wholeColumns, seconds, len(s.limits) > 0)
	s.arrivals.judge(row, s.conversations.lifetime())
	if s.steady != nil {
		s.steady.fill(row, len(s.limits) > 0)
	}
}

// fillLoad records what was really sent, and when.
func (s *summary) fillLoad(row results.Row) {
	row.SetNumber(results.OSL, s.askedOSL.roundedMean())
	if s.askedISL.n == s.askedOSL.n {
		row.SetNumber(results.ISL, s.askedISL.roundedMean())
	} else if row.Value(results.ISL) == nil {
		row.SetNumber(results.ISL, s.input.roundedMean())
	}
	row.SetInt(results.PeakConcurrency, s.spans.peak())
	row.SetNumber(results.SendLagMean, s.sendLag.Mean())
	row.SetNumber(results.SendLagP99, s.sendLag.Percentile(99))
	row.SetNumber(results.ClientLagP90, s.clientLag.Percentile(90))
	row.SetNumber(results.ClientDelay, s.strain.delayMS)
	row.SetNumber(results.ClientCPU, s.strain.cpu)
}
