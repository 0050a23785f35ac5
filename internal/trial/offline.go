package trial

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/infersweep/infersweep/internal/engine"
	"github.com/infersweep/infersweep/internal/foreign"
	"github.com/infersweep/infersweep/internal/launcher"
	"github.com/infersweep/infersweep/internal/measure"
	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/workload"
)

// runOffline measures a point with trtllm-bench, which loads the model anew each time.
func (s *session) runOffline(ctx context.Context, point measure.Point) error {
	s.spent = true // so that each point keeps its own log and report
	batch := &engine.Batch{
		Dataset: filepath.Join(s.staging(), "dataset.jsonl"), Report: filepath.Join(s.dir, "report.json"),
		Concurrency: point.Load.Concurrency, Requests: point.Load.Requests, Warmup: point.Load.Warmup,
	}
	requests, err := point.Workload.Open(ctx, workload.Server{Model: s.variant.Server.Model()})
	if err != nil {
		s.measured.Fail(results.StatusInvalid, err.Error())
		return nil
	}
	asked, err := writeDataset(batch, requests.Source(point.PointID, workload.Measured))
	if err != nil {
		return err
	}
	s.site.Batch = batch
	if err := s.startProcess(); err != nil {
		return err
	}
	var limit <-chan time.Time
	if t := s.job.Timeouts; t.Launch > 0 && t.Point > 0 {
		limit = time.After(t.Launch + t.Point)
	}
	timedOut := false
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-s.process.Exited():
	case <-limit:
		timedOut = true
	}
	if err := errors.Join(s.process.Stop(stopGrace), s.readLog()); err != nil {
		return err
	}
	s.measured.Merge(s.facts)
	if batch.Warmup > 0 && s.variant.Server.Settings.Bool("native.kv_cache_config.enable_block_reuse") {
		s.measured.Warn("trtllm-bench warms up on the measured prompts, which enable_block_reuse then serves from its cache")
	}
	s.readReport(batch, asked, timedOut)
	return nil
}

func (s *session) readReport(batch *engine.Batch, asked int, timedOut bool) {
	exit, _ := errors.AsType[*launcher.ExitError](s.process.ExitError())
	switch {
	case timedOut:
		s.blame(s.measured, results.StatusTimeout, "trtllm-bench ran past timeouts.launch plus timeouts.point")
		return
	case exit.Code != 0:
		status := results.StatusLaunchFailed
		if _, loaded := s.facts.Number(results.KVCapacityTokens); loaded {
			status = results.StatusCrashed
		}
		s.blame(s.measured, status, exit.Error())
		return
	}
	data, err := os.ReadFile(batch.Report)
	var report *foreign.BenchReport
	if err == nil {
		report, err = foreign.ParseBenchReport(data)
	}
	if err != nil {
		s.blame(s.measured, results.StatusCrashed, "trtllm-bench left no usable report ("+err.Error()+")")
		return
	}
	s.measured.Merge(report.Row())
	s.measured.SetText(results.Status, results.StatusOK)
	// The report gives a mean length, to four decimals at worst.
	if got, _ := s.measured.Number(results.OutputTokens); got < 0.999*float64(asked) {
		s.measured.Fail(results.StatusInvalid, fmt.Sprintf("outputs were cut short: %.0f of %d tokens", got, asked))
	}
}

// writeDataset writes the requests in trtllm-bench's format, and returns the output tokens that they ask for.
func writeDataset(batch *engine.Batch, source workload.Source) (asked int, err error) {
	file, err := os.Create(batch.Dataset)
	if err != nil {
		return 0, err
	}
	buffered := bufio.NewWriter(file)
	encoder := json.NewEncoder(buffered)
	for i := 0; i < batch.Requests && err == nil; i++ {
		request := source(i)
		asked += request.MaxTokens
		err = encoder.Encode(struct {
			Task   int     `json:"task_id"`
			IDs    []int32 `json:"input_ids,omitempty"`
			Prompt string  `json:"prompt,omitempty"`
			Output int     `json:"output_tokens"`
		}{i, request.Prompt, request.Text, request.MaxTokens})
	}
	return asked, errors.Join(err, buffered.Flush(), file.Close())
}
