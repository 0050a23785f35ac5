package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/infersweep/infersweep/internal/load/client"
	"github.com/infersweep/infersweep/internal/load/workload"
	"github.com/infersweep/infersweep/internal/results"
)

const listModelsTimeout = 30 * time.Second

var (
	errPointTimeout = errors.New("the point ran out of time")
	errUnusable     = errors.New("no request was sent")
)

// Warmup sends Load.Warmup requests at the measured concurrency and rate, with prompts of
// their own, and waits for them. Failed requests are left for the benchmark to
// show; a stall is an error that matches ErrStalled. progress may be nil.
func Warmup(ctx context.Context, t Target, p Point, progress func(done, total int)) error {
	if p.Load.Warmup <= 0 {
		return ctx.Err()
	}
	p.Load.Requests, p.Load.Duration, p.OnWindow = p.Load.Warmup, 0, nil
	ph := phase{Target: t, Point: p.in(t.Dialect), kind: workload.Warmup, progress: progress}
	err := ph.run(ctx, func(*client.Result) error { return nil })
	if ctx.Err() == nil && errors.Is(err, ErrStalled) {
		return fmt.Errorf("during warm-up, %w", err)
	}
	return ctx.Err()
}

// Benchmark measures the point and writes a row per request to RequestsFile in
// dir. Whatever the server does is a row with a status; an error means that ctx
// ended or something failed on this side, such as the disk. progress may be nil;
// its total is 0 when the count is not known beforehand.
func Benchmark(ctx context.Context, t Target, p Point, dir string, progress func(done, total int)) (results.Row, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return results.Row{}, err
	}
	file, err := createRequests(dir)
	if err != nil {
		return results.Row{}, err
	}
	defer file.discard()

	ph := phase{Target: t, Point: p.in(t.Dialect), kind: workload.Measured, gapDir: dir, progress: progress}
	total := newSummary(p, t.Dialect)
	stopped := ph.run(ctx, func(result *client.Result) error {
		if t.Transfers {
			result.Usage.Cached = client.Unknown
		}
		record := newRequestRow(p, ph.start, result)
		total.add(record, result)
		return file.write(record)
	})
	if ctx.Err() != nil {
		return results.Row{}, ctx.Err()
	}
	status := statusAfter(stopped)
	if status == "" {
		return results.Row{}, stopped
	}
	if err := file.publish(); err != nil {
		return results.Row{}, err
	}

	total.strain, total.datasetSizes = ph.strain, ph.datasetSizes
	// A point that was stopped lacks the tokens of the requests that were cut off.
	if stopped == nil {
		if total.steady, err = measureSteady(dir, total.window(), total.limits); err != nil {
			return results.Row{}, err
		}
	}

	row := Describe(p)
	row.SetTime(results.StartedAt, ph.start)
	row.SetText(results.Harness, results.OwnHarness)
	total.fill(row)
	t.Dialect.record(row)
	total.judge(row)
	if stopped != nil {
		row.Fail(status, total.explainStop(stopped, ph.Load.Count()))
	}
	// A pause also explains requests and points that ran out of time.
	if fault := ph.strain.pauseFault(); fault != "" {
		row.Fail(results.StatusInvalid, fault)
	}
	for _, c := range []*results.Column{results.Error, results.Warnings} {
		row.SetText(c, client.Redact(row.Text(c), t.APIKey))
	}
	return row, nil
}

// statusAfter returns the best status that a point can have after stopping for
// that reason, or nothing if the reason is a local fault.
func statusAfter(stopped error) string {
	switch {
	case stopped == nil:
		return results.StatusOK
	case errors.Is(stopped, workload.ErrChanged):
		return ""
	case errors.Is(stopped, ErrStalled), errors.Is(stopped, errPointTimeout):
		return results.StatusTimeout
	case errors.Is(stopped, client.ErrUnreachable), errors.Is(stopped, errUnusable):
		return results.StatusInvalid
	}
	return ""
}

// phase is the warm-up or the measurement of a point.
type phase struct {
	Target
	Point
	kind     workload.Phase
	gapDir   string
	progress func(done, total int)
	// only, if set, takes the place of the workload's requests.
	only *workload.Request

	// Set by run.
	start        time.Time
	strain       strain
	datasetSizes []int
}

func (ph *phase) run(ctx context.Context, record func(*client.Result) error) error {
	ph.start = time.Now()
	if limit := ph.Timeouts.Point; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, fmt.Errorf("%w after %v", errPointTimeout, limit))
		defer cancel()
	}
	sender, err := ph.client(ph.URL)
	asked := sender
	if err == nil && ph.Behind != "" {
		asked, err = ph.client(ph.Behind)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errUnusable, err)
	}
	defer sender.Close()
	defer asked.Close()
	model, err := ph.findModel(ctx, asked)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}

	source, err := ph.open(ctx, asked, model)
	if errors.Is(err, workload.ErrChanged) || errors.Is(err, ErrStalled) {
		return err
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), fmt.Errorf("%w: %w", errUnusable, err))
	}

	done := 0
	job := client.Job{
		Model:            model.ID,
		Forms:            ph.forms(ph.Target),
		Source:           source,
		Seed:             ph.Workload.Seed,
		Load:             ph.Load,
		StallTimeout:     ph.Timeouts.Stall,
		RequestTimeout:   ph.Timeouts.Request,
		GapDir:           ph.gapDir,
		DropsConnections: ph.DropsConnections,
		Pulse:            ph.Pulse,
		Record: func(result *client.Result) error {
			if result.Last || !result.OK() && result.Subagent == client.Unknown {
				done++
				ph.report(done)
			}
			return record(result)
		},
	}
	if ph.report(done); ph.Workload.Thinks() {
		keepTimersPrompt()
	}
	if ph.Load.Staggers() && ph.Workload.Converses() {
		if job.Primed, err = sender.Prime(ctx, job); err != nil {
			return err
		}
		if ph.OnPrimed != nil && job.Primed.Sent() {
			ph.OnPrimed()
		}
	}
	sender.Connect(ctx, ph.Load)
	ph.start = time.Now()
	if job.Start = ph.start; ph.OnWindow != nil {
		ph.OnWindow(ph.start)
	}
	stopProbe := startProbe()
	defer func() { ph.strain = stopProbe() }()
	return sender.Run(ctx, job)
}

// open returns the phase's requests, and lets a trace say how many there are.
func (ph *phase) open(ctx context.Context, sender *client.Client, model client.Model) (workload.Source, error) {
	if ph.only != nil {
		return func(int) workload.Request { return *ph.only }, nil
	}
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	w, err := ph.Workload.Open(ctx, workload.Server{
		Model: model.ID, Vocabulary: model.Meta.Vocabulary, TextOnly: ph.Dialect.NoTokenIDs,
		Tokenize: func(ctx context.Context, text string) ([]int32, error) {
			if limit, key := ph.Timeouts.Shortest(); limit > 0 {
				defer time.AfterFunc(limit, func() { giveUp(fmt.Errorf("%w: /tokenize gave no answer in %v (%s)", ErrStalled, limit, key)) }).Stop()
			}
			return sender.Tokenize(ctx, model.ID, text)
		},
	})
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		return nil, err
	}
	ph.datasetSizes = w.Lens()
	if ph.Load.Arrival == client.ArrivalTrace && ph.Load.Requests == 0 {
		if ph.datasetSizes[0] == 0 {
			return nil, errors.New("trace arrivals need a workload that is a trace")
		}
		ph.Load.Requests = ph.datasetSizes[0]
	}
	return w.Source(ph.PointID+"\x00"+ph.Salt, ph.kind), nil
}

func (ph *phase) report(done int) {
	if ph.progress != nil {
		ph.progress(done, ph.Load.Count())
	}
}

// findModel asks the server for the model's name and vocabulary. A server that
// lists nothing is still usable if the target names the model.
func (ph *phase) findModel(ctx context.Context, sender *client.Client) (client.Model, error) {
	limit := min(cmp.Or(ph.Timeouts.Stall, listModelsTimeout), listModelsTimeout)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	models, err := sender.Models(ctx)
	for _, model := range models {
		// Some servers answer to any name, so an only model is the one meant.
		if ph.Model == "" || ph.Model == model.ID || len(models) == 1 {
			model.ID = cmp.Or(ph.Model, model.ID)
			return model, nil
		}
	}
	switch {
	case ph.Model != "":
		return client.Model{ID: ph.Model}, nil
	case ctx.Err() != nil:
		return client.Model{}, fmt.Errorf("%w: /v1/models gave no answer in %v", ErrStalled, limit)
	case err == nil:
		err = errors.New("the list is empty")
	}
	return client.Model{}, fmt.Errorf("%w: cannot get a model's name from /v1/models: %w", errUnusable, err)
}
