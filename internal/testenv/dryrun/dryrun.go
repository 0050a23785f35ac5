// Package dryrun plays whole runs in one process. The reuse, the search, the confirming
// and the store are the product's own; only the hosts and their measurements are made up.
package dryrun

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/infersweep/infersweep/internal/analysis/scores"
	"github.com/infersweep/infersweep/internal/analysis/summary"
	"github.com/infersweep/infersweep/internal/experiment/grid"
	"github.com/infersweep/infersweep/internal/experiment/job"
	"github.com/infersweep/infersweep/internal/fleet"
	"github.com/infersweep/infersweep/internal/protocol"
	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/run/schedule"
	"github.com/infersweep/infersweep/internal/run/tuner"
	"github.com/infersweep/infersweep/internal/store"
)

// Lab is a data directory and the hosts that fill it.
type Lab struct {
	Store *store.Store
	// Hosts take launches in turn, unless a launch prefers one.
	Hosts []string
	// Build is the engine's version.
	Build string
	// Measure fills in an ok row's figures, or fails it.
	Measure func(row results.Row)
	// Score gives the score of a row's variant, or nil if the eval fails. Evaluated has the knobs of each variant that it was asked of.
	Score     func(row results.Row) *float64
	Evaluated []string
	// Launches counts those of all runs.
	Launches int

	t     testing.TB
	runs  int
	clock time.Time
}

// New returns a lab with one host and an empty store.
func New(t testing.TB, measure func(row results.Row)) *Lab {
	st, err := store.Create(t.TempDir())
	require.NoError(t, err)
	st.Warn = func(err error) { t.Error(err) }
	return &Lab{Store: st, Hosts: []string{"a"}, Build: "1.0", Measure: measure, t: t, clock: time.Unix(1e9, 0)}
}

// Sweep does what `run` does with a spec.
func (l *Lab) Sweep(spec string, overrides ...string) *summary.Summary {
	p := l.begin(store.KindSweep, spec, overrides)
	todo, err := schedule.Prepare(l.Store, p.job, fleet.Need{}, p.surveys)
	require.NoError(l.t, err)
	for next := 0; next < todo.Tickets; {
		tickets, err := schedule.Tickets(l.Store, p.run.ID, next)
		require.NoError(l.t, err)
		for _, ticket := range tickets {
			p.launch(ticket)
		}
		next += len(tickets)
	}
	for todo.Confirm {
		finals, err := tuner.NewFinals(p.review())
		require.NoError(l.t, err)
		ticket, err := finals.Next(l.Store, nil)
		require.NoError(l.t, err)
		if ticket == nil {
			require.NoError(l.t, finals.Conclude(l.Store))
			break
		}
		p.launch(*ticket)
	}
	return p.end()
}

// Search does what `tune` does with a spec.
func (l *Lab) Search(spec string, overrides ...string) *summary.Summary {
	p := l.begin(store.KindTune, spec, overrides)
	for {
		tuner := p.tuner()
		ticket, err := tuner.Next(l.Store, nil)
		require.NoError(l.t, err)
		if ticket == nil {
			require.NoError(l.t, tuner.Conclude(l.Store))
			return p.end()
		}
		p.launch(*ticket)
	}
}

// Experiment returns what `show` says of a run's whole experiment.
func (l *Lab) Experiment(of *summary.Summary) *summary.Summary {
	run, err := l.Store.Run(of.RunID)
	require.NoError(l.t, err)
	s, err := summary.Of(l.Store, summary.Scope{Experiment: run.Experiment}, run)
	require.NoError(l.t, err)
	return s
}

type play struct {
	*Lab
	run     store.Run
	job     *job.Job
	surveys []protocol.Survey
}

func (l *Lab) install() fleet.Install { return fleet.Install{Version: l.Build, Fingerprint: l.Build} }

func (l *Lab) begin(kind, text string, overrides []string) *play {
	path := filepath.Join(l.t.TempDir(), "spec.yaml")
	require.NoError(l.t, os.WriteFile(path, []byte(text), 0o666))
	spec, expanded, err := grid.Load(path, overrides)
	require.NoError(l.t, err)
	l.runs++
	p := &play{Lab: l, job: job.New(spec, expanded)}
	p.run = store.Run{ID: fmt.Sprintf("run%03d", l.runs), Experiment: spec.Name, Kind: kind, SpecText: text, SLO: spec.SLO, Workloads: len(spec.Workloads), State: results.RunOpen, StartedAt: l.clock}
	if kind == store.KindTune {
		p.job, _, err = tuner.NewJob(spec, expanded, job.Search{}, 1)
		require.NoError(l.t, err)
	}
	p.job.RunID = p.run.ID
	require.NoError(l.t, cmp.Or(p.job.Save(l.Store), l.Store.SaveRun(p.run)))
	for _, host := range l.Hosts {
		survey := protocol.Survey{Worker: fleet.Worker{ID: host, Host: host, CPUSlots: 1}, Installs: map[string]protocol.Probed{}}
		for _, v := range p.job.Variants {
			survey.Installs[v.Server.InstallKey()] = protocol.Probed{Install: l.install()}
		}
		p.surveys = append(p.surveys, survey)
	}
	return p
}

func (p *play) review() *schedule.Review {
	review, err := schedule.NewReview(p.Store, p.job, fleet.Need{}, p.surveys)
	require.NoError(p.t, err)
	return review
}

func (p *play) tuner() *tuner.Tuner {
	tuner, err := tuner.New(p.review())
	require.NoError(p.t, err)
	return tuner
}

func (p *play) launch(ticket protocol.Ticket) {
	const pointTime = time.Minute
	host, variant := cmp.Or(ticket.Need.Prefer, p.Hosts[p.Launches%len(p.Hosts)]), p.job.Variants[ticket.Variant]
	p.Launches++
	for cells := ticket.Cells; len(cells) > 0; {
		row, err := p.job.Row(variant, variant.Cells[cells[0]], ticket.Repeat, p.install())
		require.NoError(p.t, err)
		row.SetText(results.Status, results.StatusOK)
		row.SetText(results.Host, host)
		row.SetText(results.TrialID, fmt.Sprint("trial", p.Launches))
		row.SetTime(results.StartedAt, p.clock)
		p.clock = p.clock.Add(pointTime)
		if p.Measure(row); row.OK() {
			row.SetNumber(results.DurationS, pointTime.Seconds())
		}
		row.SetNumber(results.HeldS, pointTime.Seconds())
		row.DivideByGPUs()
		_, err = p.Store.Append(row)
		require.NoError(p.t, err)
		if cells = cells[1:]; len(cells) == 0 && ticket.Searching && row.OK() {
			cells = p.tuner().Continue(ticket.Variant)
		}
	}
	if ticket.Evaluate && (!ticket.Searching || p.tuner().WorthEvaluating(ticket.Variant)) {
		p.evaluate(ticket)
	}
}

func (p *play) evaluate(ticket protocol.Ticket) {
	variant := p.job.Variants[ticket.Variant]
	row, err := p.job.Row(variant, variant.Cells[0], ticket.Repeat, p.install())
	require.NoError(p.t, err)
	for _, e := range schedule.DueEvals(p.Store, p.job, variant) {
		r := p.job.Record(variant, e)
		r.Fingerprint, r.GPU, r.TrialID, r.Repeat, r.EndedAt = p.Build, row.Text(results.GPU), fmt.Sprint("trial", p.Launches), ticket.Repeat, p.clock
		if r.Value = p.Score(row); r.Value == nil {
			r.Error = "it failed"
		}
		p.Evaluated = append(p.Evaluated, row.Text(results.Knobs))
		require.NoError(p.t, p.Store.Save(p.run.ID, store.EvalFile(r.Key()), r))
	}
}

func (p *play) end() *summary.Summary {
	p.run.State, p.run.EndedAt = results.RunDone, p.clock
	require.NoError(p.t, cmp.Or(scores.Store(p.Store, p.run.ID), p.Store.SaveRun(p.run)))
	s, err := summary.OfRun(p.Store, p.run)
	require.NoError(p.t, err)
	return s
}

// Serve gives a closed-loop row the figures of a server that makes so many tokens a second.
func Serve(row results.Row, tps float64) {
	users, _ := row.Number(results.Concurrency)
	row.SetNumber(results.OutputTPS, tps)
	row.SetNumber(results.UserE2ETPS, tps/users)
	row.SetNumber(results.TPOT.Mean, 1000*users/tps)
}
