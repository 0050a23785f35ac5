package telemetry

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/engine"
	"github.com/infersweep/infersweep/internal/results"
)

func (t *tally) failedTransfers() float64 {
	return value(since(t.baseline.FailedTransfers, t.last.FailedTransfers))
}

func (t *tally) transferFault() string {
	return fmt.Sprintf("%.0f transfer(s) of the KV cache failed on %s", t.failedTransfers(), t.Name)
}

// replay adds the steps with the idle time between them, so that means are over the whole point. It began with the step that ended at first.
func (t *tally) replay(first time.Time, length time.Duration) {
	var readings []engine.Reading
	elapsedMS := 0.0
	idleUntil := func(ms float64) {
		for ms > elapsedMS {
			idle := min(ms-elapsedMS, 1000)
			readings = append(readings, engine.Reading{Running: new(0.0), Waiting: new(0.0), Step: &engine.Step{WeightMS: idle, Ranks: t.Ranks}})
			elapsedMS += idle
		}
	}
	lengthMS := length.Seconds() * 1000
	for _, r := range t.steps {
		idleUntil(min(r.Step.Ended.Sub(first).Seconds()*1000, lengthMS) - r.Step.WeightMS)
		readings, elapsedMS = append(readings, r), elapsedMS+r.Step.WeightMS
	}
	idleUntil(lengthMS)
	t.add(engine.Metrics{Steps: true, Readings: readings}, length, true)
}

// replaySteps leaves out a role whose servers did not keep the records of all of the point.
func (s *span) replaySteps(row results.Row, length time.Duration) {
	var first time.Time
	ended := map[string]float64{}
	for _, t := range s.tallies {
		if ended[t.Role] += completed(t.steps); len(t.steps) > 0 {
			step := t.steps[0].Step
			if began := step.Ended.Add(-time.Duration(step.WeightMS * float64(time.Millisecond))); first.IsZero() || began.Before(first) {
				first = began
			}
		}
	}
	answered, _ := row.Number(results.RequestsOK)
	for _, t := range s.tallies {
		switch {
		case !t.Steps || t.cutShort:
		case ended[t.Role] >= 0.9*answered:
			t.replay(first, length)
		default:
			row.Warn("the engine did not keep the records of all its steps, so its telemetry is missing")
			if t.cutShort = true; s.routed == nil && len(t.steps) > 0 {
				t.requests = nil
			}
		}
	}
}

// total returns nil unless every one of some servers has the figure.
func total(tallies []*tally, figure func(*tally) *float64) *float64 {
	sum := 0.0
	for _, t := range tallies {
		v := figure(t)
		if v == nil {
			return nil
		}
		sum += *v
	}
	return &sum
}

func ratio(part, whole *float64) *float64 {
	if part == nil || value(whole) == 0 {
		return nil
	}
	return new(*part / *whole)
}

func (s *span) without(role string) []*tally {
	return slices.DeleteFunc(slices.Clone(s.tallies), func(t *tally) bool { return t.Role == role })
}

// summarise gives the row the servers' figures together, and each one's in the servers column.
func (s *span) summarise(row results.Row, length time.Duration) (samples []results.Sample) {
	s.replaySteps(row, length)
	prefilling, decoding := s.without(engine.Decode), s.without(engine.Prefill)
	mean := func(figure func(*tally) *float64) *float64 {
		return ratio(total(decoding, figure), new(float64(len(decoding))))
	}
	counted := func(counter func(engine.Reading) *float64) func(*tally) *float64 {
		return func(t *tally) *float64 {
			if t.cutShort {
				return nil
			}
			return since(counter(t.baseline), counter(t.last))
		}
	}
	set(row, results.RunningMean, total(s.tallies, func(t *tally) *float64 { return t.running.mean() }))
	set(row, results.WaitingMean, total(s.tallies, func(t *tally) *float64 { return t.waiting.mean() }))
	set(row, results.KVUsageMean, mean(func(t *tally) *float64 { return t.kvUsage.mean() }))
	set(row, results.StepMeanMS, mean(func(t *tally) *float64 { return t.stepMS.mean() }))
	set(row, results.AcceptLength, mean(func(t *tally) *float64 { return t.acceptance() }))
	set(row, results.Preemptions, total(s.tallies, func(t *tally) *float64 {
		if t.cutShort || t.partial || len(t.samples) == 0 {
			return nil
		}
		return t.samples[len(t.samples)-1].Preemptions
	}))
	set(row, results.EnginePrefixHitRate, ratio(
		total(prefilling, counted(func(r engine.Reading) *float64 { return r.PrefixHits })),
		total(prefilling, counted(func(r engine.Reading) *float64 { return r.PrefixQueries }))))
	var fullest gauge
	for _, t := range decoding {
		if fullest.add(t.kvUsage.highest(), 1); t.kvTokens > 0 {
			row.SetInt(results.KVCapacityTokens, t.kvTokens)
		}
	}
	fullest.set(row, nil, results.KVUsageMax)
	for _, t := range s.tallies {
		for _, sample := range t.samples {
			sample.Role, sample.Replica = roleOf(t.Role), new(int64(t.Replica))
			samples = append(samples, sample)
		}
	}
	s.share(row)
	return samples
}

// share records each server's part, and voids a point that was not measured on the whole deployment.
func (s *span) share(row results.Row) {
	var shares []results.ServerShare
	for _, t := range s.tallies {
		alike := slices.DeleteFunc(slices.Clone(s.tallies), func(other *tally) bool { return other.Role != t.Role })
		shares = append(shares, results.ServerShare{
			Name: t.Name, Role: t.Role, Host: t.Host, Requests: t.requests, Share: ratio(t.requests, total(alike, func(t *tally) *float64 { return t.requests })),
			RunningMean: t.running.mean(), WaitingMean: t.waiting.mean(), KVUsageMax: t.kvUsage.highest(),
		})
		switch {
		case t.failedTransfers() > 0 && (row.OK() || row.Text(results.Status) == results.StatusInvalid):
			row.Fail(results.StatusInvalid, t.transferFault())
		case t.requests == nil:
			if row.OK() { // else a server may have died
				row.Warn("neither the router nor the servers count requests, so an idle server would not be seen")
			}
		case *t.requests == 0 && row.OK():
			row.Fail(results.StatusInvalid, t.Name+" was idle: the router sent it no request. Raise the load, or choose another router.policy")
		}
	}
	text, _ := json.Marshal(shares) // finite numbers always encode
	row.SetText(results.Servers, string(text))
}
