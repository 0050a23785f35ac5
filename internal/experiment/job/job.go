// Package job is an expanded spec as a run stores it. Workflows pass only indexes into it.
package job

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/infersweep/infersweep/internal/base/version"
	"github.com/infersweep/infersweep/internal/experiment/grid"
	"github.com/infersweep/infersweep/internal/experiment/spec"
	"github.com/infersweep/infersweep/internal/fleet"
	"github.com/infersweep/infersweep/internal/load/evals"
	"github.com/infersweep/infersweep/internal/load/measure"
	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/search"
	"github.com/infersweep/infersweep/internal/store"
)

// Job is an expanded spec. It never changes during a run, so workers may cache it.
type Job struct {
	RunID      string         `json:"-"`
	Experiment string         `json:"experiment"`
	GPU        string         `json:"gpu"`
	Repeats    int            `json:"repeats"`
	SLO        results.SLO    `json:"slo"`
	Timeouts   spec.Timeouts  `json:"timeouts"`
	Variants   []grid.Variant `json:"variants"`
	// Confirm is the rounds in which the finalists are measured again. For a search, 0 means the usual number.
	Confirm int          `json:"confirm,omitempty"`
	Evals   []evals.Spec `json:"evals,omitempty"`
	// Search is nil for a sweep.
	Search *Search `json:"search,omitempty"`
}

// Search is what makes a job a search rather than a sweep.
type Search struct {
	Objective string      `json:"objective"`
	Front     bool        `json:"front"`
	Seed      uint64      `json:"seed"`
	Budget    spec.Budget `json:"budget"`
	// Listed has the cells that a sweep of the spec would measure, each with the planner's estimate if there is one.
	Listed map[string]*search.Prior `json:"listed"`
}

// New returns the job of a run that has no ID yet.
func New(s *spec.Spec, p *grid.Plan) *Job {
	j := &Job{Experiment: s.Name, GPU: s.GPU, Repeats: s.Repeats, SLO: s.SLO, Timeouts: s.Timeouts, Variants: p.Variants, Confirm: s.Confirm}
	for _, e := range s.Evals {
		j.Evals = append(j.Evals, e.Spec)
	}
	return j
}

// Load reads a run's job.
func Load(st *store.Store, runID string) (*Job, error) {
	j := &Job{RunID: runID}
	return j, st.Load(runID, store.JobFile, j)
}

// Save writes the job into its run's folder.
func (j *Job) Save(st *store.Store) error { return st.Save(j.RunID, store.JobFile, j) }

// SameAs reports whether a stored run has this very job. A search's estimates may differ, as they are only advice.
func (j *Job) SameAs(st *store.Store, runID string) bool {
	var ours, theirs Job
	text, err := json.Marshal(j)
	if cmp.Or(err, json.Unmarshal(text, &ours), st.Load(runID, store.JobFile, &theirs)) != nil {
		return false
	}
	if ours.Search != nil && theirs.Search != nil {
		ours.Search.Listed = theirs.Search.Listed
	}
	for i := range min(len(ours.Variants), len(theirs.Variants)) {
		ours.Variants[i].Name = theirs.Variants[i].Name // an older job has the name only within its label
	}
	return reflect.DeepEqual(ours, theirs)
}

// Models returns the models of the job's variants.
func (j *Job) Models() (models []string) {
	for _, v := range j.Variants {
		if model := v.Server.Settings.Text("model"); !slices.Contains(models, model) {
			models = append(models, model)
		}
	}
	return models
}

// Swept returns the settings in which the job's variants differ.
func (j *Job) Swept() (names []string) {
	swept := map[string]bool{}
	for _, v := range j.Variants {
		for _, name := range j.Variants[0].Server.Settings.Differences(v.Server.Settings) {
			swept[name] = true
		}
	}
	return slices.Sorted(maps.Keys(swept))
}

// Record returns what is known of a variant's eval before it is run.
func (j *Job) Record(v grid.Variant, e evals.Spec) evals.Record {
	return evals.Record{
		Name: e.Name, Score: results.Score{Definition: e.ID(), RunID: j.RunID},
		VariantID: v.ID, IsBaseline: v.Baseline, Anonymous: v.Server.Anonymous(), Timeout: e.Timeout,
	}
}

// Point returns the measurement of one repeat of a cell.
func (j *Job) Point(cell grid.Cell, repeat int) measure.Point {
	return measure.Point{
		RunID:    j.RunID,
		PointID:  grid.PointID(cell.ID, repeat),
		Workload: cell.Workload,
		Load:     cell.Load,
		SLO:      j.SLO,
		Timeouts: measure.Timeouts{Stall: j.Timeouts.Stall, Point: j.Timeouts.Point, Request: j.Timeouts.Request},
	}
}

// Row returns what is known of a point before it is measured.
func (j *Job) Row(v grid.Variant, cell grid.Cell, repeat int, install fleet.Install) (results.Row, error) {
	row, err := v.Server.Describe(install)
	if err != nil {
		return row, err
	}
	point := j.Point(cell, repeat)
	row.Merge(measure.Describe(point))
	row.SetText(results.Experiment, j.Experiment)
	row.SetText(results.RunID, j.RunID)
	row.SetText(results.VariantID, v.ID)
	name(row, v)
	row.SetText(results.CellID, cell.ID)
	row.SetText(results.PointID, point.PointID)
	row.SetInt(results.Repeat, repeat)
	row.SetText(results.Harness, results.OwnHarness)
	row.SetText(results.HarnessVersion, version.String())
	if v.Server.Engine().Traits().Offline {
		row.SetText(results.Harness, v.Server.EngineName())
		row.SetText(results.HarnessVersion, install.Version)
	}
	row.SetText(results.GPU, v.Server.GPUType(install, j.GPU, ""))
	return row, nil
}

// Confirms reports whether the job measures its finalists again.
func (j *Job) Confirms() bool { return j.Confirm > 0 || j.Search != nil }
