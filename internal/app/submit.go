package app

import (
	"cmp"
	"context"

	"github.com/infersweep/infersweep/internal/analysis/ledger"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/base/version"
	"github.com/infersweep/infersweep/internal/experiment/grid"
	"github.com/infersweep/infersweep/internal/experiment/job"
	"github.com/infersweep/infersweep/internal/experiment/spec"
	"github.com/infersweep/infersweep/internal/fleet"
	"github.com/infersweep/infersweep/internal/present/terminal"
	"github.com/infersweep/infersweep/internal/protocol"
	"github.com/infersweep/infersweep/internal/run/host"
	"github.com/infersweep/infersweep/internal/run/schedule"
	"github.com/infersweep/infersweep/internal/store"
)

// notBegun stands for the ID of a run while its own host is being judged.
const notBegun = "not yet begun"

// Submission is a spec to sweep or search, and how.
type Submission struct {
	// Run has the kind and the options.
	Run store.Run
	// Search makes the job of a search. It is nil for a sweep.
	Search   func(*spec.Spec, *grid.Plan) (planned *job.Job, notes []string, err error)
	Host     Host
	Labels   store.Labels
	Required Requirements
	// Background is set for a run that is not to be followed. If no cluster takes the run, it
	// must submit it from another process, and return its ID. Started is told once a run that is followed is under way.
	Background func(*store.Store) (runID string, err error)
	Started    func(runID string)
}

type submitting struct {
	*App
	Submission
	job   *job.Job
	store *store.Store
	conn  Temporal
	offer fleet.Worker
	// nodes are the others of the Slurm job that the run spreads over.
	nodes              []host.Node
	stopping, quitting context.Context
}

// Submit takes a spec to Temporal and, unless it goes to the background, follows its run to the end.
// stopping ends at the first Ctrl-C, and quitting at the second. report gets the run before an embedded server lingers for its guests.
func (a *App) Submit(stopping, quitting context.Context, specPath string, wanted Submission, report func(*store.Store, store.Run) error) (err error) {
	s := &submitting{App: a, Submission: wanted, stopping: stopping, quitting: quitting}
	if err := s.load(specPath); err != nil {
		return err
	}
	defer s.disconnect()
	if err := s.chooseWorkers(); err != nil {
		return err
	}
	if s.store, err = s.CreateStore(); err != nil {
		return err
	}
	if s.Background != nil && !s.Run.Shared {
		s.Run.ID, err = s.Background(s.store)
	} else {
		err = s.carryOut()
	}
	run, readErr := s.store.Run(s.Run.ID)
	if err = cmp.Or(err, readErr); err != nil {
		return err
	}
	return report(s.store, run)
}

func (s *submitting) carryOut() error {
	if err := s.reviewLastRun(); err != nil {
		return err
	}
	claim, err := s.store.Begin(s.stopping, s.Run, s.job)
	if err != nil {
		return err
	}
	defer claim.Release()
	if err := s.begin(claim); err != nil {
		return err
	}
	if s.Background != nil {
		return s.start()
	}
	return s.attend()
}

func (s *submitting) load(specPath string) error {
	experiment, expanded, err := grid.Load(specPath, s.Run.Overrides)
	if err != nil {
		return BadInput(err)
	}
	var notes []string
	if s.job = job.New(experiment, expanded); s.Search != nil {
		if s.job, notes, err = s.Search(experiment, expanded); err != nil {
			return BadInput(err)
		}
	}
	for _, note := range append(expanded.Notes, notes...) {
		s.Notef("note: %s", textfile.OneLine(note))
	}
	s.Run.Experiment, s.Run.SpecPath, s.Run.SpecText = experiment.Name, experiment.Path, experiment.Text
	s.Run.SLO, s.Run.Workloads, s.Run.Version = experiment.SLO, len(experiment.Workloads), version.String()
	return s.Required.ApplyTo(s.Run.SLO)
}

// chooseWorkers leaves the run to a cluster's workers if there are any, and
// otherwise checks, before anything is written, that this host can do it.
func (s *submitting) chooseWorkers() (err error) {
	if s.Run.Temporal != "" {
		if s.conn, err = s.dial(s.stopping, s.Run.Temporal); err != nil {
			return err
		}
		if s.Run.Shared, err = s.useCluster(s.stopping, s.conn, s.Run.Temporal, s.Host, s.Background != nil); s.Run.Shared || err != nil {
			return err
		}
	}
	if s.offer, err = s.Host.Offer(s.stopping); err != nil {
		return err
	}
	if s.Run.Temporal == "" && len(s.Host.GPUs) == 0 && host.SpansNodes() {
		var here host.Node
		here, s.nodes, err = host.Allocation(s.stopping)
		s.offer.Host, s.offer.Address = here.Name, here.Address
		return err // the workers are judged once they have joined
	}
	here := s.offer
	here.Run = notBegun
	return BadInput(schedule.Check(s.job, fleet.Need{Run: here.Run}, []protocol.Survey{{Worker: here, Installs: schedule.Probe(s.stopping, s.job)}}))
}

// reviewLastRun names the rows that the experiment has lost, and lets go of a last run that Temporal no longer runs.
func (s *submitting) reviewLastRun() error {
	all, err := s.store.RunsOf(s.Run.Experiment)
	if len(all) == 0 {
		return err
	}
	last := all[len(all)-1]
	if missing, err := ledger.Missing(s.store, []store.Run{last}); err != nil {
		s.store.Warn(err)
	} else if len(missing) > 0 {
		terminal.Missing(s.Stderr, "run "+last.ID, missing)
	}
	if checked := s.checked(s.stopping, s.store, last, ""); last.Shared && s.store.State(checked) == store.Interrupted {
		return s.store.MarkLost(checked)
	}
	return nil
}

func (s *submitting) begin(claim *store.Claim) (err error) {
	s.Run, s.job.RunID = claim.Run, claim.Run.ID
	verb := "Starting"
	if claim.Joined {
		verb = "Following"
	} else if claim.Resumed {
		verb = "Resuming"
	}
	s.Notef("%s run %s of %s.", verb, s.Run.ID, textfile.OneLine(s.Run.Experiment))
	var note *string
	if s.Labels.Note != "" {
		note = &s.Labels.Note
	}
	if _, err = s.store.Relabel(s.Run.ID, s.Labels.Tags, nil, note); err == nil && claim.Replaced != nil && s.conn != nil {
		err = s.conn.Terminate(s.stopping, claim.Replaced.ID)
	}
	return err
}

func (s *submitting) start() error {
	run := protocol.Run{ID: s.Run.ID, Need: fleet.Need{Store: s.store.ID()}}
	if !s.Run.Shared {
		run.Need.Run = s.Run.ID
	}
	workflow := protocol.SweepWorkflow
	if s.Search != nil {
		workflow = protocol.TuneWorkflow
	}
	return s.conn.Submit(s.stopping, workflow, run)
}
