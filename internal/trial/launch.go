package trial

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/agenda"
	"github.com/infersweep/infersweep/internal/engine"
	"github.com/infersweep/infersweep/internal/fleet"
	"github.com/infersweep/infersweep/internal/host"
	"github.com/infersweep/infersweep/internal/launcher"
	"github.com/infersweep/infersweep/internal/measure"
	"github.com/infersweep/infersweep/internal/results"
)

// Start is the input of Launch.
type Start struct {
	Ticket agenda.Ticket `json:"ticket"`
	Lease  fleet.Lease   `json:"lease"`
}

// Launched is the outcome of Launch. Status is empty for a server that is ready.
type Launched struct {
	Status string `json:"status,omitempty"`
	Cause  string `json:"cause,omitempty"`
}

// Launch starts the ticket's server on the leased GPUs and waits until it is ready.
func (r *Runner) Launch(ctx context.Context, in Start) (out Launched, err error) {
	if err := r.open(ctx, in); err != nil {
		return out, err
	}
	err = r.during(ctx, in.Lease.Trial, func(ctx context.Context, s *session) error {
		if err := r.claimGPUs(ctx, s); err != nil {
			return err
		}
		s.report.step("launch", "")
		if err := r.start(ctx, s); err != nil {
			return err
		}
		out = Launched{Status: s.facts.Text(results.Status), Cause: s.facts.Text(results.Error)}
		return nil
	})
	return out, err
}

func (r *Runner) open(ctx context.Context, in Start) error {
	job, err := r.Job(in.Ticket.RunID)
	if err != nil {
		return err
	}
	installs, err := r.installs(ctx, job.RunID, false)
	if err != nil {
		return err
	}
	variant := job.Variants[in.Ticket.Variant]
	probed := installs[variant.Server.InstallKey()]
	if probed.Problem != "" {
		return Unfit{errors.New(probed.Problem)}
	}
	if gpus := agenda.LeasedGPUs(variant.Server, probed.Install); gpus != in.Lease.Need.GPUs {
		return Unfit{fmt.Errorf("the engine here uses %d GPUs, not %d", gpus, in.Lease.Need.GPUs)}
	}
	s := &session{
		job: job, variant: variant, repeat: in.Ticket.Repeat, lease: in.Lease, install: probed.Install,
		dir: r.Store.TrialDir(job.RunID, in.Lease.Trial), facts: results.NewRow(),
	}
	if err := os.MkdirAll(s.dir, 0o777); err != nil {
		return err
	}
	s.facts.SetText(results.TrialID, in.Lease.Trial)
	s.facts.SetText(results.Host, r.Worker.Host)
	s.facts.SetText(results.Hardware, r.hardware())
	if len(in.Lease.GPUs) > 0 {
		s.facts.SetText(results.GPU, variant.Server.GPUType(s.install, job.GPU, in.Lease.GPUs[0].Type))
	}
	s.stopping, s.cancel = context.WithCancel(context.Background())
	s.report = newReporter(r.Store, job.RunID, Progress{Trial: in.Lease.Trial, Variant: variant.Label, Host: r.Worker.Host})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sessions[in.Lease.Trial] = s
	return nil
}

// Unfit is a fault that only another host can cure.
type Unfit struct{ error }

func (r *Runner) claimGPUs(ctx context.Context, s *session) (err error) {
	if len(s.lease.GPUs) > 0 {
		s.report.step("lease", "waiting for another process on this host to release the GPUs")
	}
	if s.unlock, err = host.LockGPUs(ctx, r.Worker.Host, s.lease.GPUs); err != nil {
		return err
	}
	// Another worker on this host may have died since we started. What cannot be
	// reaped was reported then, and shows below if it holds a GPU.
	_, _ = r.Reap()
	if s.variant.Server.Engine().Traits().Simulated {
		return nil
	}
	return host.WaitFree(ctx, s.lease.GPUs, func(busy string) { s.report.step("lease", "waiting: "+busy) })
}

func (r *Runner) start(ctx context.Context, s *session) error {
	server := s.variant.Server
	port, err := launcher.FreePort()
	if err != nil {
		return err
	}
	site := engine.Site{Port: port, ConfigPath: filepath.Join(s.dir, ConfigFile), GPU: s.job.GPU}
	s.target = measure.Target{URL: server.URL(site)}
	if s.secrets, s.target.APIKey, err = server.Secrets(); err != nil {
		return Unfit{err}
	}
	if server.Engine().Traits().NamesModel {
		s.target.Model = server.Model()
	}
	if server.Engine().Traits().External {
		return nil
	}
	command, err := s.command(site)
	if err != nil {
		return err
	}
	command.RecordDir = RecordDir(r.Store, r.Worker.Host)
	began := time.Now()
	if s.process, err = launcher.Start(command); err != nil {
		return err
	}
	return s.awaitReady(ctx, began)
}

// command writes the config file and returns what to run.
func (s *session) command(site engine.Site) (launcher.Command, error) {
	server := s.variant.Server
	launch, err := server.Engine().Launch(server, site)
	if err != nil {
		return launcher.Command{}, err
	}
	config, err := launch.ConfigYAML()
	if err == nil && config != nil {
		err = os.WriteFile(site.ConfigPath, config, 0o666)
	}
	if err != nil {
		return launcher.Command{}, err
	}
	site.Port = engine.UsualPort
	shown, err := server.Engine().Launch(server, site)
	s.facts.SetText(results.Command, shown.Shell())
	env := append(os.Environ(), launch.Env...)
	if devices, pinned := s.devices(); pinned {
		env = append(env, "CUDA_VISIBLE_DEVICES="+devices)
	}
	dir := server.Dir
	if _, missing := os.Stat(dir); missing != nil {
		dir = s.dir // only the data directory has to be shared between hosts
	}
	return launcher.Command{Argv: launch.Argv, Env: env, Dir: dir, LogPath: s.logPath(), Secrets: s.secrets}, err
}

// devices returns the GPUs that the server may see. It is not pinned on a host whose GPUs we cannot list.
func (s *session) devices() (devices string, pinned bool) {
	var keys []string
	for _, gpu := range s.lease.GPUs {
		keys = append(keys, gpu.Key())
	}
	return strings.Join(keys, ","), len(keys) == s.lease.Need.GPUs
}

var portTaken = regexp.MustCompile(`(?i)address already in use|Failed to bind socket|couldn't bind`)

func (s *session) awaitReady(ctx context.Context, began time.Time) error {
	waiting := ctx
	if limit := s.job.Timeouts.Launch; limit > 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	api := engine.API{URL: s.target.URL, Key: s.target.APIKey}
	err := s.process.WaitReady(waiting, api.Ready)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err == nil {
		s.facts.SetNumber(results.LaunchS, time.Since(began).Seconds())
		if s.install.Version == "" {
			s.facts.SetText(results.EngineVersion, api.Version(ctx))
		}
	} else if err := s.failLaunch(err); err != nil {
		return err
	}
	if engine.LoggedBySimulator(s.logHead()) {
		s.facts.SetText(results.Source, results.SourceSimulated)
	}
	return nil
}

func (s *session) failLaunch(failure error) error {
	// Stopping first completes the log.
	if err := s.process.Stop(time.Second); err != nil {
		return err
	}
	if errors.Is(failure, context.DeadlineExceeded) {
		s.blame(s.facts, results.StatusTimeout, fmt.Sprintf("the server was not ready after %s (timeouts.launch)", s.job.Timeouts.Launch))
	} else {
		s.blame(s.facts, results.StatusLaunchFailed, failure.Error())
	}
	s.finish(s.facts)
	if s.facts.Text(results.Status) == results.StatusLaunchFailed && portTaken.MatchString(s.facts.Text(results.LogTail)) {
		return errors.New("another program took the server's port: " + s.facts.Text(results.Error))
	}
	return nil
}

// logHead returns the start-up part of the log.
func (s *session) logHead() string {
	file, err := os.Open(s.logPath())
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	head, _ := io.ReadAll(io.LimitReader(file, 16<<20))
	return string(head)
}
