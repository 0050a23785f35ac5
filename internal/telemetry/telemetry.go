// Package telemetry samples the engine and the GPUs while a point is measured.
// Nothing that they say, or fail to say, can fail the point.
package telemetry

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/infersweep/infersweep/internal/engine"
	"github.com/infersweep/infersweep/internal/fleet"
	"github.com/infersweep/infersweep/internal/measure"
	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/store"
)

// Sample is a row of telemetry/: the engine's state or, if GPU is set, one GPU's.
type Sample struct {
	RunID   string `parquet:"run_id,dict" json:"-"`
	PointID string `parquet:"point_id,dict" json:"-"`
	// TimeS counts from the same zero as the times in requests/.
	TimeS float64 `parquet:"time_s" json:"time_s"`

	Running *float64 `parquet:"running,optional" json:"running,omitempty"`
	Waiting *float64 `parquet:"waiting,optional" json:"waiting,omitempty"`
	KVUsage *float64 `parquet:"kv_usage,optional" json:"kv_usage,omitempty"`
	// Preemptions and PrefixHitRate count from the start of the point.
	Preemptions   *float64 `parquet:"preemptions,optional" json:"preemptions,omitempty"`
	PrefixHitRate *float64 `parquet:"prefix_hit_rate,optional" json:"prefix_hit_rate,omitempty"`
	StepMS        *float64 `parquet:"step_ms,optional" json:"step_ms,omitempty"`

	GPU          *string  `parquet:"gpu_index,optional" json:"gpu_index,omitempty"`
	GPUUtil      *float64 `parquet:"gpu_util,optional" json:"gpu_util,omitempty"`
	GPUMemoryMiB *float64 `parquet:"gpu_memory_mib,optional" json:"gpu_memory_mib,omitempty"`
	PowerW       *float64 `parquet:"power_w,optional" json:"power_w,omitempty"`
}

// Benchmark is measure.Benchmark with the engine and the GPUs sampled meanwhile.
// It adds their summaries to the row, and their samples to dir.
func Benchmark(ctx context.Context, t measure.Target, p measure.Point, gpus []fleet.GPU, dir string, progress func(done, total int)) (results.Row, error) {
	server := newEngineWatch(ctx, engine.API{URL: t.URL, Key: t.APIKey})
	devices := &gpuWatch{gpus: slices.DeleteFunc(slices.Clone(gpus), func(g fleet.GPU) bool { return g.UUID == "" })}
	measuring, measured := context.WithCancel(ctx)
	var sampling sync.WaitGroup
	var start time.Time
	p.OnWindow = func(zero time.Time) {
		start = zero
		if server != nil {
			// Not cut short by the end of the point: a read that drains must be heard out.
			sampling.Go(func() { poll(measuring, start, 50*time.Millisecond, func() { server.sample(ctx, start, false) }) })
		}
		if len(devices.gpus) > 0 {
			sampling.Go(func() { poll(measuring, start, 250*time.Millisecond, func() { devices.sample(measuring, start) }) })
		}
	}
	row, err := measure.Benchmark(ctx, t, p, dir, progress)
	measured()
	sampling.Wait()
	if err != nil || start.IsZero() {
		return row, err
	}
	samples := devices.summarise(row)
	if server != nil {
		server.sample(ctx, start, true)
		samples = append(samples, server.summarise(row)...)
		warnOfCacheHits(row, p)
	}
	return row, write(samples, p, dir)
}

// poll samples often at first, so that short points have some, and then once a second.
func poll(ctx context.Context, start time.Time, shortest time.Duration, sample func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(max(time.Since(start)/5, shortest), time.Second)):
			sample()
		}
	}
}

// unplannedHits is above what chat templates and chance explain.
const unplannedHits = 0.1

// warnOfCacheHits speaks for servers whose usage does not report cached tokens.
func warnOfCacheHits(row results.Row, p measure.Point) {
	_, inUsage := row.Number(results.PrefixHitRate)
	if rate, _ := row.Number(results.EnginePrefixHitRate); rate > unplannedHits && !inUsage && !p.Workload.PlansPrefixHits() {
		row.Warn(fmt.Sprintf("the engine found %.0f%% of the prompts in its prefix cache, which the workload did not plan", 100*rate))
	}
}

func write(samples []Sample, p measure.Point, dir string) error {
	if len(samples) == 0 {
		return nil
	}
	for i := range samples {
		samples[i].RunID, samples[i].PointID = p.RunID, p.PointID
	}
	return parquet.WriteFile(filepath.Join(dir, store.Telemetry+".parquet"), samples, parquet.Compression(&parquet.Snappy))
}

// gauge accumulates the weighted mean and the peak of a value that may be missing.
type gauge struct {
	sum, weight, peak float64
}

func (g *gauge) add(value *float64, weight float64) {
	if value != nil && weight > 0 {
		g.sum, g.weight, g.peak = g.sum+*value*weight, g.weight+weight, max(g.peak, *value)
	}
}

func (g *gauge) mean() *float64 {
	if g.weight == 0 {
		return nil
	}
	return new(g.sum / g.weight)
}

// set fills in whichever of the two columns are given.
func (g *gauge) set(row results.Row, mean, peak *results.Column) {
	if g.weight > 0 && mean != nil {
		row.SetNumber(mean, *g.mean())
	}
	if g.weight > 0 && peak != nil {
		row.SetNumber(peak, g.peak)
	}
}
