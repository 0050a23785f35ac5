package pareto

import (
	"slices"

	"github.com/infersweep/infersweep/internal/results"
)

// Key is what the cells of one front share.
type Key struct {
	Workload, GPU, Harness, Source string
	// Model is empty where the cells span the model axis of Experiment, which is empty otherwise.
	Model, Experiment string
}

// Group is cells that may be compared.
type Group struct {
	Key
	Cells []*Cell
}

// ModelAxes holds, for each experiment that sweeps over models, those models.
type ModelAxes map[string][]string

// Groups sorts the cells that have an ok row into groups, ordered by where their
// workloads first appear.
func Groups(cells []*Cell, axes ModelAxes) []Group {
	var groups []Group
	places, workloads := map[Key]int{}, map[string]int{}
	for _, cell := range cells {
		key := keyOf(cell, axes)
		if _, seen := workloads[key.Workload]; !seen {
			workloads[key.Workload] = len(workloads)
		}
		if len(cell.OK) == 0 {
			continue
		}
		i, seen := places[key]
		if !seen {
			i, places[key] = len(groups), len(groups)
			groups = append(groups, Group{Key: key})
		}
		groups[i].Cells = append(groups[i].Cells, cell)
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return workloads[a.Workload] - workloads[b.Workload] })
	return groups
}

func keyOf(cell *Cell, axes ModelAxes) Key {
	key := Key{
		Workload: cell.Text(results.Workload), GPU: cell.Text(results.GPU), Harness: cell.Text(results.Harness),
		Source: cell.Text(results.Source), Model: cell.Text(results.Model),
	}
	if experiment := cell.Text(results.Experiment); slices.Contains(axes[experiment], key.Model) {
		key.Model, key.Experiment = "", experiment
	}
	return key
}

// Throughput returns output_tps_per_gpu, or output_tps if any cell's GPU count is unknown.
func Throughput(cells []*Cell) *results.Column {
	for _, cell := range cells {
		if _, known := cell.Number(results.NumGPUs); !known {
			return results.OutputTPS
		}
	}
	return results.OutputTPSPerGPU
}
