package measure

import (
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/results"
)

// spans holds when each request was sent and ended, in seconds.
type spans struct {
	sent, ended []float64
	firstOK     float64 // the earliest end of a successful request; 0 if none
}

func (s *spans) add(r *results.Request) {
	s.sent, s.ended = append(s.sent, r.SentS), append(s.ended, r.EndedS)
	if r.OK && (s.firstOK == 0 || r.EndedS < s.firstOK) {
		s.firstOK = r.EndedS
	}
}

func (s spans) lastEnd() float64 { return slices.Max(s.ended) }
func (s spans) seconds() float64 { return s.lastEnd() - slices.Min(s.sent) }

// peak returns the most requests that overlapped at one moment.
func (s spans) peak() (peak int) {
	ends, gone := slices.Sorted(slices.Values(s.ended)), 0
	for i, at := range slices.Sorted(slices.Values(s.sent)) {
		for gone < i && ends[gone] <= at {
			gone++
		}
		peak = max(peak, i+1-gone)
	}
	return peak
}

// window is the steady part of a point. The opening requests are those sent
// before any had succeeded, and so met an empty server or each other's prefill.
// It starts when all of them have ended, however long the server queued them,
// and stops at the last send, after which the load falls. Requests that move in
// waves thus give it a whole number of waves.
type window struct {
	start, end float64
	opening    int
}

func (s spans) window() (w window) {
	for i, sent := range s.sent {
		if w.end = max(w.end, sent); sent < s.firstOK {
			w.start = max(w.start, s.ended[i])
			w.opening++
		}
	}
	return w
}

func (w window) holds(at float64) bool { return at > w.start && at <= w.end }

// steady is what happened in the window. Its requests are those that ended in
// it: asking that they began in it too would favour short ones.
type steady struct {
	window
	figures
	input, output float64 // tokens, by the time of their chunk
}

// measureSteady reads the requests again, since the window is known only at the
// end. It returns nil if the window does not hold one full turn of requests.
func measureSteady(dir string, w window, limits []requestLimit) (*steady, error) {
	st := &steady{window: w}
	if st.opening == 0 || st.end <= st.start {
		return nil, nil
	}
	if err := readRequests(dir, func(r *results.Request) { st.add(r, limits) }); err != nil || st.ok < st.opening {
		return nil, err
	}
	return st, nil
}

func (s *steady) add(r *results.Request, limits []requestLimit) {
	if !r.OK {
		return
	}
	if s.holds(r.EndedS) {
		s.figures.add(r, limits)
	}
	at, chunks := *r.FirstTokenS, 0
	if s.holds(at) {
		chunks++
		if r.InputTokens == nil {
			s.input = math.NaN()
		} else {
			s.input += float64(*r.InputTokens)
		}
	}
	for _, gap := range r.ITL {
		// Rounded gaps must not carry a chunk past the request's own end.
		if at += float64(gap) / 1000; s.holds(min(at, *r.LastTokenS)) {
			chunks++
		}
	}
	s.output += float64(*r.OutputTokens) * float64(chunks) / float64(r.Chunks)
}

func (s *steady) fill(row results.Row, hasLimits bool) {
	seconds := s.end - s.start
	row.SetNumber(results.SteadyStartS, s.start)
	row.SetNumber(results.SteadyDurationS, seconds)
	row.SetInt(results.SteadyRequests, s.ok)
	row.SetNumber(results.SteadyOutputTPS, s.output/seconds)
	row.SetNumber(results.SteadyTotalTPS, (s.input+s.output)/seconds)
	s.figures.fill(row, steadyColumns, seconds, hasLimits)
}
