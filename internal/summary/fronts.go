package summary

import (
	"cmp"
	"slices"

	"github.com/infersweep/infersweep/internal/pareto"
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
	Optimal []*pareto.Cell

	// The rest is filled in for a summary only.

	// Best is nil if no cell meets the SLO; Nearest then comes closest, if any has the SLO's columns.
	Best, Nearest *pareto.Cell
	// HasBaseline is set if the baseline has an ok cell in the group. Baseline is its best under the SLO, or nil.
	HasBaseline bool
	Baseline    *pareto.Cell
}

// Question asks for fronts. Nil columns stand for the default ones.
type Question struct {
	X, Y *results.Column
	// SLO and Where filter cells before the front is found.
	SLO   results.SLO
	Where []*pareto.Where
}

// Fronts returns the front of each group that has a cell left after filtering.
func Fronts(st *store.Store, scope Scope, q Question) ([]Front, error) {
	rows, err := scope.Rows(st, q.columns()...)
	if err != nil {
		return nil, err
	}
	goodputSLO := cmp.Or(q.SLO.PerRequest().String(), latestGoodputSLO(rows))
	keepGoodputOf(goodputSLO, rows)
	cells := pareto.Cells(rows)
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
	cells = slices.DeleteFunc(cells, func(c *pareto.Cell) bool { return !c.Meets(q.SLO) })
	fronts, err := scope.fronts(st, cells, q)
	if err != nil {
		return nil, err
	}
	return fronts, scope.complete(st, Optimal(fronts), goodputSLO)
}

// Optimal returns the cells on all the fronts.
func Optimal(fronts []Front) []*pareto.Cell {
	var cells []*pareto.Cell
	for _, f := range fronts {
		cells = append(cells, f.Optimal...)
	}
	return cells
}

func (q Question) columns() []*results.Column {
	columns := []*results.Column{results.Engine, results.Knobs, cmp.Or(q.X, results.UserE2ETPS), cmp.Or(q.Y, results.OutputTPSPerGPU), results.OutputTPS}
	columns = append(columns, results.GoodputSLO, results.StartedAt)
	for name := range q.SLO {
		columns = append(columns, results.Lookup(name))
	}
	for _, where := range q.Where {
		columns = append(columns, where.Columns...)
	}
	return columns
}

func (s Scope) fronts(st *store.Store, cells []*pareto.Cell, q Question) ([]Front, error) {
	axes, err := s.modelAxes(st, cells)
	var fronts []Front
	for _, group := range pareto.Groups(cells, axes) {
		f := Front{Group: group, X: cmp.Or(q.X, results.UserE2ETPS), Y: cmp.Or(q.Y, pareto.Throughput(group.Cells))}
		f.Total = q.Y == nil && f.Y == results.OutputTPS
		f.Optimal = pareto.Front(group.Cells, f.Y, f.X)
		fronts = append(fronts, f)
	}
	return fronts, err
}
