package measure

import (
	"math"

	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/stats"
)

// summary adds up the rows of the requests table, and nothing else, so that
// anyone can compute its figures again from that table.
type summary struct {
	ok, failed                int
	inputTokens, outputTokens int64
	firstSentS, lastEndedS    float64
	ttft, tpot, e2e           stats.Sample
	itl                       stats.Histogram

	limits    []requestLimit
	good      int
	simulated bool
	doubts    doubts
}

func newSummary(slo results.SLO) *summary {
	return &summary{limits: requestLimits(slo), firstSentS: math.Inf(1)}
}

func (s *summary) add(r *requestRow, simulated bool) {
	s.simulated = s.simulated || simulated
	s.firstSentS, s.lastEndedS = min(s.firstSentS, r.SentS), max(s.lastEndedS, r.EndedS)
	s.doubts.add(r)
	if !r.OK {
		s.failed++
		return
	}
	s.ok++
	s.inputTokens += *r.InputTokens
	s.outputTokens += *r.OutputTokens
	s.ttft.Add(*r.TTFT)
	s.e2e.Add(*r.E2E)
	if r.TPOT != nil {
		s.tpot.Add(*r.TPOT)
	}
	for _, gap := range r.ITL {
		s.itl.Add(gap)
	}
	if meetsAll(s.limits, r) {
		s.good++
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
	seconds := s.lastEndedS - s.firstSentS
	row.SetNumber(results.DurationS, seconds)
	if s.ok == 0 {
		return
	}
	input, output := float64(s.inputTokens), float64(s.outputTokens)
	row.SetNumber(results.InputTokens, input)
	row.SetNumber(results.OutputTokens, output)
	row.SetNumber(results.RequestRPS, float64(s.ok)/seconds)
	row.SetNumber(results.OutputTPS, output/seconds)
	row.SetNumber(results.TotalTPS, (input+output)/seconds)
	row.SetNumber(results.UserE2ETPS, output/float64(s.ok)/(s.e2e.Mean()/1000))
	if tpot := s.tpot.Mean(); tpot > 0 {
		row.SetNumber(results.UserTPS, 1000/tpot)
	}
	if len(s.limits) > 0 {
		row.SetNumber(results.GoodputRPS, float64(s.good)/seconds)
	}
	setLatency(row, results.TTFT, &s.ttft)
	setLatency(row, results.TPOT, &s.tpot)
	setLatency(row, results.ITL, &s.itl)
	setLatency(row, results.E2E, &s.e2e)
}

func setLatency(row results.Row, l results.Latency, values stats.Distribution) {
	for column, statistic := range statistics(l) {
		row.SetNumber(column, statistic(values))
	}
}

type statistic func(stats.Distribution) float64

func statistics(l results.Latency) map[*results.Column]statistic {
	percentile := func(p float64) statistic {
		return func(d stats.Distribution) float64 { return d.Percentile(p) }
	}
	return map[*results.Column]statistic{
		l.Mean: stats.Distribution.Mean,
		l.P50:  percentile(50),
		l.P90:  percentile(90),
		l.P95:  percentile(95),
		l.P99:  percentile(99),
	}
}
