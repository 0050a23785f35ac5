package pareto

import (
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/results"
)

// Disagreement is the change in a point's figure that counts as drift.
const Disagreement = 0.1

// SetRounds gives each cell the rounds that are its own.
func SetRounds(cells []*CellRows, rounds []results.Row) {
	key := func(c *CellRows) [2]string { return [2]string{c.Text(results.Experiment), c.Text(results.CellID)} }
	byCell := map[[2]string][]*CellRows{}
	for _, again := range Cells(rounds) {
		byCell[key(again)] = append(byCell[key(again)], again)
	}
	for _, cell := range cells {
		for _, again := range byCell[key(cell)] {
			if len(cell.OK) > 0 && cell.admits(again.Head()) {
				cell.Rounds = again
			}
		}
	}
}

// Upholds reports whether rounds bear a point out: most of them ran, and together they keep the SLO.
func (c *CellRows) Upholds(slo results.SLO) bool { return len(c.OK) > len(c.Failed) && c.Meets(slo) }

// Refuted reports whether the cell's own rows keep the SLO, and its rounds do not.
func (c *CellRows) Refuted(slo results.SLO) bool {
	return c.Rounds != nil && c.keeps(slo) && !c.Rounds.Upholds(slo.WithoutEvals())
}

// Drift returns the cell's throughput in its own rows and in its rounds, if they disagree.
func (c *CellRows) Drift() (before, after float64, drifted bool) {
	if c.Rounds == nil {
		return 0, 0, false
	}
	before, _ = c.Number(results.OutputTPS)
	after, measured := c.Rounds.Number(results.OutputTPS)
	return before, after, measured && before > 0 && math.Abs(after/before-1) > Disagreement
}

// Disputed reports whether the cell's rounds drifted, or half of them failed.
func (c *CellRows) Disputed() bool {
	_, _, drifted := c.Drift()
	return drifted || c.Refuted(nil)
}

// Standing drops, from ranked cells, those that lost their rounds: half of them failed, or a rival's in the same run were ahead by over a share.
func Standing(ranked []*CellRows, throughput *results.Column, share float64) []*CellRows {
	leads := map[string]float64{}
	merit := func(c *CellRows) (runID string, value float64, known bool) {
		if c.Rounds == nil || c.Refuted(nil) {
			return "", 0, false
		}
		value, known = c.Rounds.Number(throughput)
		return c.Rounds.Text(results.RunID), value, known
	}
	for _, c := range ranked {
		if runID, value, known := merit(c); known {
			leads[runID] = max(leads[runID], value)
		}
	}
	return slices.DeleteFunc(slices.Clone(ranked), func(c *CellRows) bool {
		runID, value, known := merit(c)
		return c.Refuted(nil) || known && value < (1-share)*leads[runID]
	})
}
