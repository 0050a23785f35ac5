package store

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/suggest"
	"github.com/infersweep/infersweep/internal/results"
)

// The kinds of run.
const (
	KindSweep  = "sweep"
	KindTune   = "tune"
	KindBench  = "bench"
	KindImport = "import"
)

// ErrNoRun means that the store has no run of that ID.
var ErrNoRun = errors.New("no such run")

// Run is one execution of an experiment.
type Run struct {
	ID          string      `json:"id"`
	Experiment  string      `json:"experiment"`
	SpecPath    string      `json:"spec_path,omitempty"`
	SpecText    string      `json:"spec_text,omitempty"`
	Overrides   []string    `json:"overrides,omitempty"`
	Kind        string      `json:"kind"`
	Fresh       bool        `json:"fresh"`
	RetryFailed bool        `json:"retry_failed"`
	SLO         results.SLO `json:"slo,omitempty"`
	State       string      `json:"state"`
	Error       string      `json:"error,omitempty"`
	StartedAt   time.Time   `json:"started_at"`
	EndedAt     time.Time   `json:"ended_at,omitzero"`
	// Flags are the others that choose its work and its GPUs. They are nil if its release did not keep them.
	Flags []string `json:"flags,omitzero"`
	// Workloads counts the spec's, of which a search has one. It is 0 if its release did not keep that.
	Workloads int `json:"workloads,omitempty"`
	// Temporal is the address of the external server that runs it, if any.
	Temporal string `json:"temporal,omitempty"`
	// Shared is set when a cluster's workers run it, so that it outlives its submitter.
	Shared bool `json:"shared,omitempty"`
	// Version is that of the infersweep that started the run.
	Version string `json:"version"`
}

// Covered is a point of a run, and the run that holds its row: an earlier one if it was reused.
type Covered struct {
	PointID string `json:"point_id"`
	RunID   string `json:"run_id"`
}

// KeyOf returns what identifies a row.
func KeyOf(row results.Row) Covered {
	return Covered{row.Text(results.PointID), row.Text(results.RunID)}
}

// NewRunID returns an ID that sorts by time, to the second, and is safe in file names.
func NewRunID() string {
	return time.Now().UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:6])
}

const runIDPattern = `[A-Za-z0-9_-]+`

var validRunID = regexp.MustCompile(`^` + runIDPattern + `$`)

func checkRunID(id string) error {
	if !validRunID.MatchString(id) {
		return fmt.Errorf("run ID %q must consist of letters, digits, - and _", id)
	}
	return nil
}

// SaveRun stores a run as it is. Once stored, its state changes only by the methods of state.go.
func (s *Store) SaveRun(run Run) error {
	run.StartedAt, run.EndedAt = run.StartedAt.UTC(), run.EndedAt.UTC()
	return s.Save(run.ID, runFile, run)
}

// Run returns a stored run, or an error matching ErrNoRun.
func (s *Store) Run(id string) (Run, error) {
	var run Run
	err := s.Load(id, runFile, &run)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Run{}, fmt.Errorf("%w: %s", ErrNoRun, id)
	case err != nil:
		return Run{}, err
	case run.ID != id:
		return Run{}, fmt.Errorf("%s is damaged: its id is %q", s.Path(id, runFile), run.ID)
	case run.Kind == KindImport && run.State == results.RunOpen:
		return s.settleImport(run)
	}
	return run, nil
}

// Runs returns every run, oldest first.
func (s *Store) Runs() ([]Run, error) {
	if s.listed != nil {
		return slices.Clone(s.listed.runs), nil
	}
	entries, err := os.ReadDir(filepath.Join(s.dir, "runs"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var runs []Run
	for _, entry := range entries {
		if run, err := s.Run(entry.Name()); err == nil {
			runs = append(runs, run)
		} else if !errors.Is(err, ErrNoRun) {
			s.Warn(err)
		}
	}
	slices.SortFunc(runs, func(a, b Run) int {
		return cmp.Or(a.StartedAt.Compare(b.StartedAt), cmp.Compare(a.ID, b.ID))
	})
	return runs, nil
}

// SaveCoverage replaces the list of the points that a run covers.
func (s *Store) SaveCoverage(runID string, points []Covered) error {
	return s.Save(runID, coverageFile, points)
}

// Coverage returns what SaveCoverage stored, or nil.
func (s *Store) Coverage(runID string) ([]Covered, error) {
	var points []Covered
	err := s.LoadIfAny(runID, coverageFile, &points)
	return points, err
}

const runFile, coverageFile RunFile = "run.json", "coverage.json"

// Find returns the run with that ID, or the latest run of the experiment with
// that name. No name means the latest run of all.
func (s *Store) Find(name string) (Run, error) {
	all, err := s.Runs()
	if err != nil {
		return Run{}, err
	}
	var names []string
	for _, run := range slices.Backward(all) {
		if name == "" || run.ID == name || run.Experiment == name {
			return run, nil
		}
		names = append(names, run.Experiment, run.ID)
	}
	if name == "" {
		return Run{}, fmt.Errorf("%s holds no runs yet", s.Dir())
	}
	hint := "`infersweep ls` lists them"
	if nearest := suggest.Nearest(name, names); nearest != "" {
		hint = fmt.Sprintf("did you mean %q?", nearest)
	}
	return Run{}, fmt.Errorf("%s has no experiment or run %q; %s", s.Dir(), name, hint)
}

// Going returns the runs that are being worked on, oldest first.
func (s *Store) Going() ([]Run, error) {
	all, err := s.Runs()
	return slices.DeleteFunc(all, func(run Run) bool { return s.State(run) != Running }), err
}

// RunsOf returns an experiment's runs, oldest first.
func (s *Store) RunsOf(experiment string) ([]Run, error) {
	all, err := s.Runs()
	return slices.DeleteFunc(all, func(run Run) bool { return run.Experiment != experiment }), err
}

// Current parts the runs that may hold an experiment's latest rows, oldest first, from the IDs of the others: those
// of other experiments, and those whose every point a later run was to measure again. Such points are replaced.
func (s *Store) Current(experiment string) (current []Run, others, replaced map[string]bool, err error) {
	all, err := s.Runs()
	others, replaced, later := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, run := range slices.Backward(all) {
		if others[run.ID] = run.Experiment != experiment; others[run.ID] {
			continue
		}
		points, _ := s.Coverage(run.ID) // without it, the run is current
		others[run.ID] = len(points) > 0 && run.Kind != KindImport && run.State == results.RunDone && !slices.ContainsFunc(points, func(p Covered) bool { return !later[p.PointID] })
		for _, point := range points {
			replaced[point.PointID] = replaced[point.PointID] || others[run.ID]
			later[point.PointID] = later[point.PointID] || point.RunID == run.ID && run.State == results.RunDone
		}
		if !others[run.ID] {
			current = append(current, run)
		}
	}
	slices.Reverse(current)
	return current, others, replaced, err
}
