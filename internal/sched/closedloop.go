package sched

import (
	"fmt"
	"math"
)

// ClosedLoop is a load in which each of Concurrency users sends a new request as soon as the last one ends.
type ClosedLoop struct {
	Concurrency, Requests int
	Prompt, Output        int
}

// Outcome is what a closed loop would measure. Times are in seconds.
type Outcome struct {
	Duration  float64
	OutputTPS float64
	MeanTTFT  float64
	MeanE2E   float64
	PeakBatch int     // over all ranks
	MeanBatch float64 // over all ranks, weighted by time
}

// RunClosedLoop plays a load in virtual time; seconds prices one step.
// Runs of decode steps are priced once, at their mean context, so the cost grows with requests, not tokens.
func RunClosedLoop(limits Limits, load ClosedLoop, seconds func(*Step) float64) (Outcome, error) {
	if load.Concurrency < 1 || load.Requests < 1 {
		return Outcome{}, fmt.Errorf("concurrency (%d) and requests (%d) must be positive", load.Concurrency, load.Requests)
	}
	s, err := New(limits)
	if err != nil {
		return Outcome{}, err
	}
	users := make([]Request, min(load.Concurrency, load.Requests))
	for i := range users {
		users[i] = Request{ID: i, Prompt: load.Prompt, Output: load.Output}
		if err := s.Add(&users[i]); err != nil {
			return Outcome{}, err
		}
	}
	sentAt := make([]float64, len(users))
	unsent := load.Requests - len(users)
	var now, ttft, e2e, batchSeconds float64
	var peak int
	for step := s.Next(math.MaxInt); step != nil; step = s.Next(math.MaxInt) {
		elapsed := seconds(step) * float64(step.Count)
		now += elapsed
		batchSeconds += elapsed * float64(step.Total.Batch())
		peak = max(peak, step.Total.Batch())
		for _, r := range step.Started {
			ttft += now - sentAt[r.ID]
		}
		for _, r := range step.Finished {
			e2e += now - sentAt[r.ID]
			if unsent > 0 {
				unsent--
				sentAt[r.ID] = now
				_ = s.Add(r) // these lengths were accepted above
			}
		}
	}
	n := float64(load.Requests)
	return Outcome{
		Duration: now, OutputTPS: n * float64(load.Output) / now,
		MeanTTFT: ttft / n, MeanE2E: e2e / n,
		PeakBatch: peak, MeanBatch: batchSeconds / now,
	}, nil
}
