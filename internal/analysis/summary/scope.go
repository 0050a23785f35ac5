package summary

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/infersweep/infersweep/internal/analysis/pareto"
	"github.com/infersweep/infersweep/internal/analysis/scores"
	"github.com/infersweep/infersweep/internal/experiment/job"
	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/store"
)

// Scope says which rows to analyse: with a RunID, that run's own and those it
// reuses; else each point's latest, in one experiment or, if none is named, in all.
type Scope struct {
	Experiment, RunID string
	// EngineVersion, if set, keeps only the rows of that version, however old.
	EngineVersion string
	// EveryGPU keeps a point's latest row on each GPU type.
	EveryGPU bool
}

// ScopeOf returns the scope that a name stands for, given the run that Store.Find found for it.
func ScopeOf(name string, run store.Run) Scope {
	if name == run.Experiment && name != run.ID {
		return Scope{Experiment: name}
	}
	return Scope{Experiment: run.Experiment, RunID: run.ID}
}

// Rows reads the scope's rows, with pareto.Identity and the given columns.
func (s Scope) Rows(st *store.Store, columns ...*results.Column) ([]results.Row, error) {
	found, err := s.read(st, columns...)
	return found.rows, err
}

// reading is a scope's rows, and what other rows say of them.
type reading struct {
	rows []results.Row
	// rounds are those of earlier runs, which measured again the rows that a run reuses.
	rounds []results.Row
	// drifts has the runs whose replaced rows disagree with their replacements.
	drifts map[string]drift
}

func (r reading) all() []results.Row { return slices.Concat(r.rows, r.rounds) }

func (s Scope) read(st *store.Store, columns ...*results.Column) (reading, error) {
	wanted := slices.Concat(pareto.Identity, scores.Columns, []*results.Column{results.Repeat, results.OutputTPS})
	for _, c := range columns {
		if c != nil {
			wanted = append(wanted, c.Source())
		}
	}
	q := store.Query{Experiment: s.Experiment, Columns: slices.DeleteFunc(results.StoredColumns(), func(c *results.Column) bool {
		return !slices.Contains(wanted, c)
	})}
	if s.RunID != "" {
		rows, err := runRows(st, s.RunID, q)
		scores.OfRun(s.RunID, scores.Records(st, s.RunID), rows)
		rounds, roundsErr := earlierRounds(st, s.RunID, rows, q)
		return reading{rows: rows, rounds: rounds}, cmp.Or(err, roundsErr)
	}
	rows, err := s.recentRows(st, q)
	if s.EngineVersion != "" {
		rows = slices.DeleteFunc(rows, func(row results.Row) bool { return row.Text(results.EngineVersion) != s.EngineVersion })
	}
	var latest, current []results.Row
	for _, rows := range s.apart(rows) {
		newest := pareto.Latest(rows)
		latest, current = append(latest, newest...), append(current, withoutOldRepeats(st, pareto.CurrentBuild(newest))...)
	}
	return reading{rows: current, drifts: driftsAmong(rows, latest)}, cmp.Or(err, scores.Latest(st, current))
}

// apart parts the rows into those that may replace each other.
func (s Scope) apart(rows []results.Row) (parts [][]results.Row) {
	if !s.EveryGPU {
		return [][]results.Row{rows}
	}
	byGPU := map[string][]results.Row{}
	for _, row := range rows {
		byGPU[row.Text(results.GPU)] = append(byGPU[row.Text(results.GPU)], row)
	}
	for _, gpu := range slices.Sorted(maps.Keys(byGPU)) {
		parts = append(parts, byGPU[gpu])
	}
	return parts
}

// recentRows spares reading the runs that later ones replaced, unless a replacement is gone or was skipped.
func (s Scope) recentRows(st *store.Store, q store.Query) ([]results.Row, error) {
	if s.Experiment == "" || s.EngineVersion != "" || s.EveryGPU {
		return st.Read(q)
	}
	_, others, replaced, err := st.Current(s.Experiment)
	recent := q
	recent.NotRunIDs = others
	rows, readErr := st.Read(recent)
	for _, row := range rows {
		replaced[row.Text(results.PointID)] = replaced[row.Text(results.PointID)] && row.Text(results.Status) == results.StatusSkipped
	}
	if slices.Contains(slices.Collect(maps.Values(replaced)), true) {
		return st.Read(q)
	}
	return rows, cmp.Or(err, readErr)
}

// runRows returns rows in the order of the run's plan, whatever order they were measured in.
func runRows(st *store.Store, runID string, q store.Query) ([]results.Row, error) {
	coverage, err := st.Coverage(runID)
	if err != nil {
		return nil, err
	}
	places := make(map[store.Covered]int, len(coverage))
	q.RunIDs = store.Only(runID)
	for i, point := range coverage {
		places[point], q.RunIDs[point.RunID] = i, true
	}
	rows, err := st.Read(q)
	planned := make([][]results.Row, len(coverage))
	var unplanned []results.Row
	for _, row := range rows {
		if i, covered := places[store.KeyOf(row)]; covered {
			planned[i] = append(planned[i], row)
		} else if row.Text(results.RunID) == runID {
			unplanned = append(unplanned, row)
		}
	}
	return pareto.Latest(append(slices.Concat(planned...), unplanned...)), err
}

// complete fills in the columns that were not read. It matches rows by key, so
// rows stored in the meantime change nothing.
func (s Scope) complete(st *store.Store, cells []*pareto.CellRows, goodputSLO string) error {
	partial := map[store.Covered]results.Row{}
	q := store.Query{RunIDs: map[string]bool{}, CellIDs: map[string]bool{}}
	for _, cell := range cells {
		for _, row := range slices.Concat(cell.OK, cell.Failed) {
			partial[store.KeyOf(row)], q.RunIDs[row.Text(results.RunID)], q.CellIDs[row.Text(results.CellID)] = row, true, true
		}
	}
	rows, err := st.Read(q)
	for _, full := range rows {
		if row, wanted := partial[store.KeyOf(full)]; wanted {
			full.KeepGoodputOf(goodputSLO)
			full.SetScores(nil) // the row has the scope's
			row.Merge(full)
		}
	}
	return err
}

// modelAxes asks the plan which models an experiment sweeps, since a model that
// was merely changed between runs is no axis.
func (s Scope) modelAxes(st *store.Store, cells []*pareto.CellRows) (pareto.ModelAxes, error) {
	first, mixed := map[string]string{}, map[string]bool{}
	for _, cell := range cells {
		experiment, model := cell.Text(results.Experiment), cell.Text(results.Model)
		if seen, ok := first[experiment]; !ok {
			first[experiment] = model
		} else if seen != model {
			mixed[experiment] = true
		}
	}
	if len(mixed) == 0 {
		return nil, nil
	}
	all, err := st.Runs()
	axes := pareto.ModelAxes{}
	for _, run := range slices.Backward(all) {
		if !mixed[run.Experiment] || (s.RunID != "" && s.RunID != run.ID) {
			continue
		}
		if models := jobOf(st, run.ID).Models(); len(models) > 1 {
			axes[run.Experiment], mixed[run.Experiment] = models, false
		}
	}
	return axes, err
}

// jobOf returns an empty job for a run without one: the rows are the record, and stand alone.
func jobOf(st *store.Store, runID string) *job.Job {
	planned, err := job.Load(st, runID)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		st.Warn(err)
	}
	return planned
}
