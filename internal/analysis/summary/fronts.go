package summary

import (
	"cmp"
	"slices"

	"github.com/infersweep/infersweep/internal/analysis/confirm"
	"github.com/infersweep/infersweep/internal/analysis/pareto"
	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/store"
)

// Front is a group and its front. The cells that it singles out have every
// column; the group's others have only those that the analysis needed.
type Front struct {
	pareto.Group
	X, Y *results.Column
	// Total is set when Y fell back to output_tps, because a GPU count is unknown.
	Total   bool
	Optimal []*pareto.CellRows
	// More are the front's other columns, if it has over two. One of two may have a Knee.
	More []*results.Column
	Knee *pareto.CellRows
	// LeftOut are no longer among the group's Cells.
	LeftOut []LeftOut

	// The rest is filled in for a summary only.

	// Best is nil if no cell meets the SLO; Nearest then comes closest, if any has the SLO's columns.
	Best, Nearest *pareto.CellRows
	// Ties cannot be told from Best by their repeats. Close counts the cells that are near it.
	Ties  []*pareto.CellRows
	Close int
	// Verdict is set if the finalists were measured again, and has then chosen Best by Objective.
	// They are Refuted if none still met the SLO.
	Verdict   *confirm.Verdict
	Objective *results.Column
	Refuted   bool
	// HasBaseline is set if the baseline has an ok cell in the group. Baseline is its best under the SLO, or nil.
	HasBaseline bool
	Baseline    *pareto.CellRows

	slo results.SLO
	// unsearched counts the spec's other workloads, if a search was for this one alone.
	unsearched int
	// baselineUnscored is set if the baseline keeps the other limits, and an eval has not judged it.
	baselineUnscored bool
}

// Question asks for fronts. Nil columns stand for the default ones.
type Question struct {
	X, Y *results.Column
	More []*results.Column
	// Grouping's Models are found from the runs.
	Grouping pareto.Grouping
	// GPUPrice, per hour, fills in cost_per_mtok.
	GPUPrice float64
	// SLO and Where filter cells before the front is found.
	SLO   results.SLO
	Where []*pareto.Where
}

// Fronts returns the front of each group that has a cell left after filtering.
func Fronts(st *store.Store, scope Scope, q Question) ([]Front, error) {
	found, err := scope.read(st, q.columns()...)
	if err != nil {
		return nil, err
	}
	if err := q.SLO.CheckParts(found.rows); err != nil {
		return nil, err
	}
	goodputSLO := cmp.Or(q.SLO.PerRequest().String(), latestGoodputSLO(found.rows))
	keepGoodputOf(goodputSLO, found.all())
	q.price(found.all())
	cells := scope.combine(st, found)
	for _, where := range q.Where {
		if err := where.Check(cells); err != nil {
			return nil, err
		}
	}
	for _, where := range q.Where {
		if cells, err = where.Filter(cells); err != nil {
			return nil, err
		}
	}
	cells = slices.DeleteFunc(cells, func(c *pareto.CellRows) bool { return !c.Meets(q.SLO) })
	fronts, err := scope.fronts(st, cells, found.drifts, q)
	if err != nil {
		return nil, err
	}
	for _, f := range fronts {
		for _, cell := range f.Optimal {
			cell.Head().SetBool(results.Knee, cell == f.Knee)
		}
	}
	return fronts, scope.complete(st, Optimal(fronts), goodputSLO)
}

// price needs a real GPU count: a server on the CPU has no GPU-hours to pay for.
func (q Question) price(rows []results.Row) {
	for _, row := range rows {
		gpus, _ := row.Number(results.NumGPUs)
		if tps, _ := row.Number(results.OutputTPS); q.GPUPrice > 0 && gpus > 0 && tps > 0 {
			row.SetNumber(results.CostPerMTok, q.GPUPrice*gpus/(3600*tps)*1e6)
		}
	}
}

// Flagged returns a scope's whole rows, with on_front set.
func Flagged(st *store.Store, scope Scope) ([]results.Row, error) {
	found, err := scope.read(st, results.StoredColumns()...)
	if err != nil {
		return nil, err
	}
	for _, row := range found.rows {
		row.SetBool(results.OnFront, false)
	}
	fronts, err := scope.fronts(st, scope.combine(st, found), found.drifts, Question{})
	for _, cell := range Optimal(fronts) {
		for _, row := range cell.OK {
			row.SetBool(results.OnFront, true)
		}
	}
	return found.rows, err
}

// Optimal returns the cells on all the fronts.
func Optimal(fronts []Front) []*pareto.CellRows {
	var cells []*pareto.CellRows
	for _, f := range fronts {
		cells = append(cells, f.Optimal...)
	}
	return cells
}

func (q Question) columns() []*results.Column {
	columns := []*results.Column{results.Engine, results.Knobs, cmp.Or(q.X, results.UserE2ETPS), cmp.Or(q.Y, results.OutputTPSPerGPU), results.OutputTPS}
	columns = append(columns, results.GoodputSLO, results.StartedAt, results.Repeat, results.Host, results.VariantName, results.Baseline)
	if len(q.SLO) > 0 {
		columns = append(columns, results.OverloadColumns()...)
	}
	columns = append(columns, q.More...)
	for _, name := range q.Grouping.By {
		columns = append(columns, results.Lookup(name))
	}
	for name := range q.SLO {
		columns = append(columns, results.Lookup(name))
	}
	for _, where := range q.Where {
		columns = append(columns, where.Columns...)
	}
	return columns
}

func (s Scope) fronts(st *store.Store, cells []*pareto.CellRows, drifts map[string]drift, q Question) ([]Front, error) {
	var err error
	q.Grouping.Models, err = s.modelAxes(st, cells)
	var fronts []Front
	for _, group := range pareto.Groups(cells, q.Grouping) {
		f := Front{Group: group, X: cmp.Or(q.X, results.UserE2ETPS)}
		f.leaveOut(st, s, drifts, q.Grouping.Mix)
		f.Y = cmp.Or(q.Y, pareto.Throughput(f.Cells))
		f.Total = q.Y == nil && f.Y == results.OutputTPS
		f.More, f.Optimal = q.More, pareto.Front(f.Cells, append([]*results.Column{f.Y, f.X}, q.More...)...)
		if len(f.More) == 0 {
			f.Knee = pareto.Knee(f.Optimal, f.X, f.Y)
		}
		fronts = append(fronts, f)
	}
	return fronts, err
}
