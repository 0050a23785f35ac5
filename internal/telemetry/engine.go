package telemetry

import (
	"bytes"
	"context"
	"time"

	"github.com/infersweep/infersweep/internal/engine"
	"github.com/infersweep/infersweep/internal/results"
)

// reading is the engine's state at one moment, or during one step.
type reading struct {
	running, waiting, kvUsage *float64
	// These count from the server's start.
	preemptions, prefixHits, prefixQueries *float64
	// stepMS and paused are set for a step.
	stepMS, paused *float64
}

type engineWatch struct {
	api engine.API
	// steps is set for TensorRT-LLM, whose metrics are the steps since the last read.
	steps    bool
	baseline reading
	lastTime float64
	paused   *float64
	samples  []Sample

	running, waiting, kvUsage, stepMS gauge
}

// newEngineWatch takes the counters' starting values and drains the warm-up's
// steps. It returns nil for a server with no metrics.
func newEngineWatch(ctx context.Context, api engine.API) *engineWatch {
	w := &engineWatch{api: api}
	readings, ok := w.read(ctx)
	if !ok {
		return nil
	}
	if len(readings) > 0 {
		w.baseline = readings[len(readings)-1]
	}
	return w
}

func (w *engineWatch) read(ctx context.Context) ([]reading, bool) {
	body, ok := w.api.Metrics(ctx)
	if !ok {
		return nil, false
	}
	if w.steps = bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")); w.steps {
		return readSteps(body)
	}
	now, ok := readPrometheus(body)
	return []reading{now}, ok
}

// sample reads the engine. After the point's end, gauges show an idle server, and only counters and steps count.
func (w *engineWatch) sample(ctx context.Context, start time.Time, ended bool) {
	readings, ok := w.read(ctx)
	if !ok || len(readings) == 0 {
		return
	}
	now := time.Since(start).Seconds()
	var running, waiting, kvUsage, stepMS gauge
	for _, r := range readings {
		weight := now - w.lastTime
		if w.steps {
			weight = *r.stepMS
			w.paused = new(value(w.paused) + value(r.paused))
		} else if ended {
			weight = 0
		}
		for _, add := range []struct {
			recent, whole *gauge
			value         *float64
		}{{&running, &w.running, r.running}, {&waiting, &w.waiting, r.waiting}, {&kvUsage, &w.kvUsage, r.kvUsage}} {
			add.recent.add(add.value, weight)
			add.whole.add(add.value, weight)
		}
		stepMS.add(r.stepMS, 1)
		w.stepMS.add(r.stepMS, 1)
	}
	last := readings[len(readings)-1]
	s := Sample{TimeS: now, Running: running.mean(), Waiting: waiting.mean(), KVUsage: kvUsage.mean(), StepMS: stepMS.mean()}
	if s.Preemptions = since(w.baseline.preemptions, last.preemptions); w.steps {
		s.Preemptions = w.paused
	}
	hits, queries := since(w.baseline.prefixHits, last.prefixHits), since(w.baseline.prefixQueries, last.prefixQueries)
	if hits != nil && value(queries) > 0 {
		s.PrefixHitRate = new(*hits / *queries)
	}
	w.samples, w.lastTime = append(w.samples, s), now
}

func value(v *float64) float64 {
	if v == nil {
		return 0
	}
	return *v
}

// since returns a counter's growth. Counters appear at their first event, and one that fell was reset.
func since(before, after *float64) *float64 {
	if after == nil || *after < value(before) {
		return nil
	}
	return new(*after - value(before))
}

func (w *engineWatch) summarise(row results.Row) []Sample {
	w.running.set(row, results.RunningMean, results.RunningMax)
	w.waiting.set(row, results.WaitingMean, results.WaitingMax)
	w.kvUsage.set(row, results.KVUsageMean, results.KVUsageMax)
	w.stepMS.set(row, results.StepMeanMS, nil)
	if len(w.samples) > 0 {
		last := w.samples[len(w.samples)-1]
		for c, v := range map[*results.Column]*float64{results.Preemptions: last.Preemptions, results.EnginePrefixHitRate: last.PrefixHitRate} {
			if v != nil {
				row.SetNumber(c, *v)
			}
		}
	}
	return w.samples
}
