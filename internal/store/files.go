package store

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/infersweep/infersweep/internal/base/atomicfile"
	"github.com/infersweep/infersweep/internal/results"
)

// RunFile is a JSON file of a run, whose content belongs to a higher layer.
type RunFile string

// The expanded spec, a sweep's tickets, a search's outcome and a sweep's verdicts.
const (
	JobFile     RunFile = "job.json"
	TodoFile    RunFile = "todo.json"
	OutcomeFile RunFile = "tune.json"
	FinalsFile  RunFile = "confirm.json"
	// ContestsFile lists the earlier runs that confirmed a winner among the rows that this one reuses.
	ContestsFile RunFile = "contests.json"
)

func (s *Store) runDir(runID string) string { return filepath.Join(s.dir, "runs", runID) }

// Path returns where a run's file is.
func (s *Store) Path(runID string, file RunFile) string {
	return filepath.Join(s.runDir(runID), string(file))
}

// Save replaces a run's file.
func (s *Store) Save(runID string, file RunFile, value any) error {
	data, err := json.Marshal(value)
	if file == runFile { // which people read
		data, err = json.MarshalIndent(value, "", " ")
	}
	if err = cmp.Or(checkRunID(runID), err); err != nil {
		return err
	}
	return atomicfile.Write(s.Path(runID, file), data)
}

// Load reads a run's file. If there is none, the error matches fs.ErrNotExist.
func (s *Store) Load(runID string, file RunFile, into any) error {
	if checkRunID(runID) != nil {
		return fs.ErrNotExist
	}
	return readJSON(s.Path(runID, file), into)
}

// LoadIfAny is Load that leaves the value as it is if there is no file.
func (s *Store) LoadIfAny(runID string, file RunFile, into any) error {
	if err := s.Load(runID, file, into); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Discard removes the folder of a run that has stored no row.
func (s *Store) Discard(runID string) error { return os.RemoveAll(s.runDir(runID)) }

// NewRunLog returns a file for the output of a detached run, which KeepRunLog files once the run has an ID.
func (s *Store) NewRunLog() (*os.File, error) { return os.CreateTemp(s.dir, "detached-*.log") }

// KeepRunLog moves that file into its run's folder.
func (s *Store) KeepRunLog(runID string, log *os.File) error {
	return os.Rename(log.Name(), s.Path(runID, "run.log"))
}

// ConfigFile is the name of a trial's engine config.
const ConfigFile = "config.yaml"

// TrialFiles are the paths of one launch, which need not exist yet. Staging holds a point's side files until its row is stored.
type TrialFiles struct{ Dir, Log, Config, Report, Staging, Dataset string }

// Trial returns a trial's paths.
func (s *Store) Trial(runID, trialID string) TrialFiles {
	in := func(name string) string { return filepath.Join(s.runDir(runID), "trials", trialID, name) }
	return TrialFiles{in(""), in("server.log"), in(ConfigFile), in("report.json"), in("staging"), in("staging/dataset.jsonl")}
}

// Of returns the paths of a deployment's process other than the first, whose paths are the trial's own.
func (f TrialFiles) Of(process string) TrialFiles {
	f.Log, f.Config = filepath.Join(f.Dir, process+".log"), filepath.Join(f.Dir, process+".yaml")
	return f
}

// OtherProcesses names those that have a log.
func (f TrialFiles) OtherProcesses() (names []string) {
	entries, _ := os.ReadDir(f.Dir) // no folder means none
	for _, entry := range entries {
		if name, isLog := strings.CutSuffix(entry.Name(), ".log"); isLog && f.Of(name).Log != f.Log {
			names = append(names, name)
		}
	}
	return names
}

// Trials returns the IDs of a run's launches.
func (s *Store) Trials(runID string) (ids []string) {
	folders, _ := os.ReadDir(s.Trial(runID, "").Dir) // no folder means no trials
	for _, folder := range folders {
		ids = append(ids, folder.Name())
	}
	return ids
}

// HostFiles are the folders that record a host's running servers and workers, and the lock on its name.
type HostFiles struct{ Servers, Workers, NameLock string }

// Host returns a host's paths.
func (s *Store) Host(name string) HostFiles {
	in := func(file string) string { return filepath.Join(s.dir, "hosts", url.PathEscape(name), file) }
	return HostFiles{in("servers"), in("workers"), in("name.lock")}
}

// TemporalDir returns the folder that a data directory leaves to its embedded server.
func TemporalDir(dataDir string) string { return filepath.Join(dataDir, "temporal") }

// SidePath returns where a point's file of the table Requests or Telemetry is, if it has one.
func (s *Store) SidePath(table, runID, pointID string) string {
	return filepath.Join(s.dir, table, runID+"."+url.PathEscape(pointID)+".parquet")
}

// StagedPath returns where Publish looks for a table's side file.
func StagedPath(stagingDir, table string) string { return filepath.Join(stagingDir, table+".parquet") }

// ReadSide returns a point's rows of a side table, or nothing for a point without them, such as an imported one.
func ReadSide[T any](s *Store, table string, row results.Row) (rows []T) {
	path, err := s.Within(s.SidePath(table, row.Text(results.RunID), row.Text(results.PointID)))
	if err == nil {
		if rows, err = parquet.ReadFile[T](path); err == nil {
			return rows
		}
	}
	if !errors.Is(err, fs.ErrNotExist) {
		s.Warn(fmt.Errorf("%s of point %s: %w", table, row.Text(results.PointID), err))
	}
	return nil
}

// Within resolves links in a path. What then lies outside the store does not exist.
func (s *Store) Within(path string) (string, error) {
	root, err := filepath.EvalSymlinks(s.dir)
	if err != nil {
		return "", err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", err
	}
	if relative, err := filepath.Rel(root, path); err != nil || !filepath.IsLocal(relative) {
		return "", fs.ErrNotExist
	}
	return path, nil
}

// ReadConfig returns the engine config of a row's trial, or "" if the store has none.
func (s *Store) ReadConfig(row results.Row) string {
	path, _ := s.Within(s.Trial(row.Text(results.RunID), row.Text(results.TrialID)).Config)
	text, _ := os.ReadFile(path)
	return string(text)
}
