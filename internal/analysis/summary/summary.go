// Package summary reads stored rows and says what they show: counts, fronts and
// the best point. It reads few columns of all rows, and all columns of few.
package summary

import (
	"slices"

	"github.com/infersweep/infersweep/internal/analysis/confirm"
	"github.com/infersweep/infersweep/internal/analysis/pareto"
	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/store"
)

// Summary is what a run, or an experiment so far, has found.
type Summary struct {
	Experiment string `json:"experiment"`
	RunID      string `json:"run_id"`
	// Counts has the number of points of each status that occurs.
	Counts map[string]int `json:"counts"`
	// Reused counts the points whose rows belong to other runs.
	Reused int         `json:"reused"`
	SLO    results.SLO `json:"slo,omitempty"`
	// Best is that of the first of Fronts, which Doubts says if there are several. Front has the cells of them all, whether they meet the SLO or not.
	Best  *results.Row  `json:"best"`
	Front []results.Row `json:"front"`
	// Bests has one for each of Fronts, nil where no cell meets the SLO. They are Confirmed if each beat its rivals when measured again.
	Bests         []*results.Row  `json:"bests"`
	Confirmed     bool            `json:"confirmed"`
	Confirmations []confirm.Final `json:"confirmations,omitempty"`
	// Doubts say, in sentences, what the fronts left out and why their winners might not be the best.
	Doubts   []string  `json:"doubts"`
	Failures []Failure `json:"failures"`
	Warnings []Warning `json:"warnings"`
	Evals    []Eval    `json:"evals,omitempty"`
	// Swept are the settings in which the run's variants differ, whether or not they were all measured.
	Swept []string `json:"swept,omitempty"`
	// SameServers lists the IDs of variants that the engine turned into one and the same server.
	SameServers [][]string `json:"same_servers,omitempty"`
	// With repeats, Best's throughput has an interval, and may have Ties.
	BestInterval *stats.Interval `json:"best_interval,omitempty"`
	Ties         []results.Row   `json:"ties,omitempty"`
	// Tune is set for a search that has ended. Best is then its winner, as measured again, unless the experiment has rivals that it never saw.
	Tune *confirm.Outcome `json:"tune,omitempty"`

	Fronts []Front            `json:"-"`
	Cells  []*pareto.CellRows `json:"-"`
	// searched is set if Tune speaks for all the fronts.
	searched bool
}

// Failure is the points that failed alike. RunID and TrialID name the log of one, if any has a log.
type Failure struct {
	Status  string `json:"status"`
	Cause   string `json:"cause"`
	Points  int    `json:"points"`
	RunID   string `json:"run_id,omitempty"`
	TrialID string `json:"trial_id,omitempty"`
}

// Warning is a doubt about some ok points.
type Warning struct {
	Text   string `json:"text"`
	Points int    `json:"points"`
}

// OfRun summarises a run's own rows and those it reuses.
func OfRun(st *store.Store, run store.Run) (*Summary, error) {
	return Of(st, Scope{Experiment: run.Experiment, RunID: run.ID}, run)
}

// Of summarises a scope by a run's SLO and baseline. Every cell gets the extra columns.
func Of(st *store.Store, scope Scope, run store.Run, extra ...*results.Column) (*Summary, error) {
	q := Question{SLO: run.SLO}
	columns := []*results.Column{results.VariantID, results.TrialID, results.Error, results.Warnings, results.EffectiveKnobs}
	found, err := scope.read(st, slices.Concat(q.columns(), columns, serverColumns, extra)...)
	if err != nil {
		return nil, err
	}
	goodputSLO := run.SLO.PerRequest().String()
	keepGoodputOf(goodputSLO, found.all())
	s := &Summary{Experiment: run.Experiment, RunID: run.ID, SLO: run.SLO, Cells: scope.combine(st, found)}
	if s.Tune, s.Confirmations, err = confirm.Load(st, run.ID); err != nil {
		return nil, err
	}
	covers := coverage(st)
	isRound := func(row results.Row) bool { return row.Value(results.Repeat) != int64(0) && covers(run.ID, row) }
	for _, cell := range s.Cells {
		if s.Tune != nil && len(cell.OK) > 1 && slices.ContainsFunc(cell.OK, isRound) { // as for the winner, the search's own measurement is left out
			cell.OK = slices.DeleteFunc(cell.OK, func(row results.Row) bool { return row.Value(results.Repeat) == int64(0) })
		}
	}
	s.tally(found.rows)
	job := jobOf(st, run.ID)
	s.findTwins(job)
	s.listEvals(job)
	s.Swept = job.Swept()
	if s.Fronts, err = scope.fronts(st, s.Cells, found.drifts, q); err != nil {
		return nil, err
	}
	s.judgeFronts(scope, job)
	s.inheritVerdicts(st, job)
	if len(s.Fronts) == 1 && run.Kind == store.KindTune {
		s.Fronts[0].unsearched = run.Workloads - 1
	}
	shown := Optimal(s.Fronts)
	for _, f := range s.Fronts {
		shown = append(append(shown, f.Best, f.Nearest, f.Baseline), f.Ties...)
	}
	if err := scope.complete(st, slices.DeleteFunc(shown, func(c *pareto.CellRows) bool { return c == nil }), goodputSLO); err != nil {
		return nil, err
	}
	s.Front = pareto.Rows(Optimal(s.Fronts))
	s.announce()
	return s, nil
}

// tally counts the rows, and lists failures and warnings with the commonest first.
func (s *Summary) tally(rows []results.Row) {
	s.Counts, s.Failures, s.Warnings = map[string]int{}, []Failure{}, []Warning{}
	failures, warnings := map[Failure]int{}, map[Warning]int{}
	for _, row := range rows {
		s.Counts[row.Text(results.Status)]++
		if row.Text(results.RunID) != s.RunID {
			s.Reused++
		}
		if row.OK() {
			for _, text := range row.Warnings() {
				entry(&s.Warnings, warnings, Warning{Text: text}).Points++
			}
			continue
		}
		f := entry(&s.Failures, failures, Failure{Status: row.Text(results.Status), Cause: row.Text(results.Error)})
		f.Points++
		if trial := row.Text(results.TrialID); f.TrialID == "" && trial != "" {
			f.RunID, f.TrialID = row.Text(results.RunID), trial
		}
	}
	slices.SortStableFunc(s.Failures, func(a, b Failure) int { return b.Points - a.Points })
	slices.SortStableFunc(s.Warnings, func(a, b Warning) int { return b.Points - a.Points })
}

// entry returns the list's item that began as key, adding it if it is new.
func entry[T comparable](list *[]T, places map[T]int, key T) *T {
	if _, seen := places[key]; !seen {
		places[key] = len(*list)
		*list = append(*list, key)
	}
	return &(*list)[places[key]]
}
