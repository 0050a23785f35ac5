package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/infersweep/infersweep/internal/loadgen"
	"github.com/infersweep/infersweep/internal/spec"
	"github.com/infersweep/infersweep/internal/workload"
)

// pointValues are the names whose values differ between the points of a launch.
var pointValues = []string{"isl", "osl", "seed", "concurrency", "requests", "warmup"}

func isPointValue(name string) bool { return slices.Contains(pointValues, name) }

// loads prefers the variant's own, then the workload's.
func (x *expander) loads(v spec.Variant, w spec.Workload) []spec.LoadBlock {
	switch {
	case v.Loads != nil:
		return v.Loads
	case w.Loads != nil:
		return w.Loads
	}
	return x.spec.Loads
}

// cells returns a candidate's cells, still without IDs, and the conditions that removed any.
func (x *expander) cells(s *server, c candidate) (cells []Cell, failed []string) {
	for _, w := range x.spec.Workloads {
		for _, block := range x.loads(c.Variant, w) {
			for options := range cross(block) {
				if x.gaveUp() {
					return cells, nil
				}
				point := pointScope(s, w.Spec, options)
				if condition := x.firstUnmet(point, c); condition != nil {
					if !slices.Contains(failed, condition.Source) {
						failed = append(failed, condition.Source)
					}
					continue
				}
				cells = append(cells, Cell{Workload: w.Spec, Load: x.load(point)})
			}
		}
	}
	return cells, failed
}

func pointScope(s *server, w workload.Spec, options [][]spec.Setting) *scope {
	point := &scope{bindings: make(map[string]*binding, len(options)), outer: func(name string) (any, error) {
		value := 0
		switch name {
		case "isl":
			value = w.ISL
		case "osl":
			value = w.OSL
		case "seed":
			return int(w.Seed), nil
		default:
			return s.lookup(name)
		}
		if value == 0 {
			return nil, spec.ErrReported
		}
		return value, nil
	}}
	for _, option := range options {
		point.bindings[option[0].Name] = &binding{Setting: option[0], coerce: spec.LoadKey(option[0].Name).Coerce}
	}
	return point
}

// firstUnmet stops at the first condition that fails, so that one may guard the next.
func (x *expander) firstUnmet(point *scope, c candidate) *spec.Expr {
	if c.baseline {
		return nil
	}
	for _, condition := range x.spec.Where {
		result, err := condition.Eval(point.lookup)
		met, isBool := result.(bool)
		if err == nil && !isBool {
			err = fmt.Errorf("`%s` must be true or false, not %v", condition.Source, result)
		}
		if err != nil {
			x.report(locate(condition.Pos, "where:", err))
		} else if !met {
			return condition
		}
	}
	return nil
}

func (x *expander) load(point *scope) loadgen.Load {
	count := func(name string) int {
		value, err := point.lookup(name)
		x.report(err)
		n, _ := value.(int)
		return n
	}
	load := loadgen.Load{Concurrency: count("concurrency"), Requests: count("requests"), Warmup: count("warmup")}
	if load.Requests < load.Concurrency {
		x.note("%s: %d requests never reach a concurrency of %d", point.bindings["requests"].Pos, load.Requests, load.Concurrency)
	}
	return load
}

// ordered sorts cells by workload, then by rising load, and removes duplicates.
func (x *expander) ordered(cells []Cell) []Cell {
	slices.SortFunc(cells, func(a, b Cell) int {
		return cmp.Or(
			cmp.Compare(x.workloadRank[a.Workload.Label()], x.workloadRank[b.Workload.Label()]),
			cmp.Compare(a.Load.Concurrency, b.Load.Concurrency),
			cmp.Compare(a.Load.Requests, b.Load.Requests),
			cmp.Compare(a.Load.Warmup, b.Load.Warmup),
			cmp.Compare(a.ID, b.ID))
	})
	return slices.CompactFunc(cells, func(a, b Cell) bool { return a.ID == b.ID })
}

// report records an error that has been located, and says whether there was one.
func (x *expander) report(err error) bool {
	if problem, ok := errors.AsType[located](err); ok {
		x.failures++
		x.problems.Add(problem.pos, "%v", problem.error)
	}
	return err != nil
}
