package compare

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/infersweep/infersweep/internal/analysis/pareto"
	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/results"
)

var metrics = []*results.Column{results.OutputTPS, results.TTFT.P99}

func cell(run, id string, throughputs ...float64) *pareto.CellRows {
	c := &pareto.CellRows{OK: results.NewRows(len(throughputs), append([]*results.Column{results.RunID, results.CellID, results.PointID, results.Knobs}, metrics...))}
	for i, row := range c.OK {
		row.SetText(results.RunID, run)
		row.SetText(results.CellID, id)
		row.SetText(results.Knobs, `{"id":"`+id+`"}`)
		row.SetText(results.PointID, fmt.Sprint(id, i))
		row.SetNumber(results.OutputTPS, throughputs[i])
		row.SetNumber(results.TTFT.P99, 1e4/(throughputs[i]+1))
	}
	return c
}

func one(a, b *pareto.CellRows) Comparison {
	return Cells([]*pareto.CellRows{a}, []*pareto.CellRows{b}, metrics)
}

func TestVerdicts(t *testing.T) {
	before := cell("a", "x", 100, 101, 99)
	for wanted, after := range map[string]*pareto.CellRows{
		Worse:    cell("b", "x", 80, 81, 79),
		Better:   cell("b", "x", 120, 121, 119),
		NoChange: cell("b", "x", 101, 100, 100),
		TooFew:   cell("b", "x", 50),
		SameRows: before,
		NowFails: {Failed: cell("b", "x", 1).OK},
	} {
		assert.Equal(t, map[string]int{wanted: 2}, one(before, after).Verdicts(), "both directions")
	}
	assert.Equal(t, map[string]int{TooFew: 2}, one(before, cell("b", "x", 60, 140)).Verdicts())
	assert.Equal(t, 1, one(before, cell("b", "x", 0, 0)).Regressions(50))

	assert.Equal(t, []int{0, 1}, []int{one(before, cell("b", "x", 80)).Regressions(5), one(before, cell("b", "x", 20)).Regressions(5)})

	slower := one(before, cell("b", "x", 80, 81, 79))
	assert.InDelta(t, -20, *slower.Matches[0].Differences[0].ChangePct, 0.01)
	assert.Equal(t, []int{1, 0}, []int{slower.Regressions(10), slower.Regressions(30)})
}

func TestBuildsMatchAndOtherSettingsDoNot(t *testing.T) {
	with := func(id, knobs string) *pareto.CellRows {
		c := cell(id, id, 1)
		c.OK[0].SetText(results.Knobs, knobs)
		return c
	}
	c := Cells(
		[]*pareto.CellRows{with("1", `{"tp":2,"image":"v1"}`), with("2", `{"tp":4,"image":"v1"}`)},
		[]*pareto.CellRows{with("3", `{"tp":2,"image":"v2"}`), with("4", `{"tp":8,"image":"v2"}`)}, metrics)
	require.Len(t, c.Matches, 1)
	assert.Equal(t, "3", c.Matches[0].B.Text(results.CellID))
	assert.Equal(t, []string{"2", "4"}, []string{c.OnlyA[0].Text(results.CellID), c.OnlyB[0].Text(results.CellID)})
}

// tripRate is the share of seeded sweeps of 48 cells, with 5 repeats and 2% noise, that
// trip a gate when one cell's throughput is scaled. Its two metrics vary independently.
func tripRate(scale, gate float64) float64 {
	const sweeps, cells = 400, 48
	random, trips := rand.New(rand.NewPCG(8, 4)), 0
	side := func(run string, scale float64) (all []*pareto.CellRows) {
		for i := range cells {
			all = append(all, cell(run, fmt.Sprint(i), make([]float64, 5)...))
			for _, row := range all[i].OK {
				row.SetNumber(results.OutputTPS, 1000*scale*(1+0.02*random.NormFloat64()))
				row.SetNumber(results.TTFT.P99, 50*(1+0.02*random.NormFloat64()))
			}
			scale = 1
		}
		return all
	}
	for range sweeps {
		trips += min(1, Cells(side("a", 1), side("b", scale), metrics).Regressions(gate))
	}
	return float64(trips) / sweeps
}

func TestTheGateIsQuietOnNoiseAndTripsOnOneSlowCell(t *testing.T) {
	falseAlarms, power := tripRate(1, 0), tripRate(0.9, 5)
	t.Logf("false alarms %.1f%%, power %.1f%%", 100*falseAlarms, 100*power)
	assert.LessOrEqual(t, falseAlarms, 0.05)
	assert.GreaterOrEqual(t, power, 0.9)
}

func TestTooFewRepeatsAreJudgedOnlyWhereTheyDecide(t *testing.T) {
	before := cell("a", "x", 100, 101, 99)
	single := one(before, cell("b", "x", 70))
	assert.Equal(t, Gap{results.OutputTPS.Name, 1, []string{TooFew}}, single.Gaps(5)[0])
	assert.Empty(t, single.Gaps(60), "a loss of that size needs no repeats")

	wide := one(before, cell("b", "x", 104, 115, 127))
	require.Equal(t, map[string]int{TooFew: 2}, wide.Verdicts())
	assert.Len(t, wide.Gaps(1), 2)
	assert.Empty(t, wide.Gaps(20), "the interval rules that loss out")
}

func TestAcrossAKnob(t *testing.T) {
	old, changed := cell("a", "x", 100, 101, 99), cell("b", "y", 80, 81, 79)
	a := []*pareto.CellRows{old}
	apart := Cells(a, []*pareto.CellRows{changed}, metrics)
	assert.Empty(t, apart.Matches)
	assert.Equal(t, []string{"id"}, apart.Obstacles())
	for _, b := range [][]*pareto.CellRows{{changed}, {old, changed}} {
		c := Cells(a, b, metrics, "id")
		assert.Equal(t, 1, c.Regressions(5))
		assert.Equal(t, []string{"id"}, c.Matches[0].Changed)
	}
	assert.Empty(t, Cells(a, []*pareto.CellRows{changed, cell("b", "z", 1)}, metrics, "id").Matches, "it picks neither of two")
}

func TestScoresAreJudgedByTheirOwnIntervals(t *testing.T) {
	scored := func(run, definition string, right, asked int) []*pareto.CellRows {
		c := cell(run, "x", 100, 100, 100)
		for _, row := range c.OK {
			row.SetScores(map[string]results.Score{"q": {Value: new(float64(right) / float64(asked)), Interval: stats.ShareInterval(right, asked), Definition: definition, RunID: run}})
		}
		return []*pareto.CellRows{c}
	}
	before := scored("a", "1", 900, 1000)
	for wanted, after := range map[string][]*pareto.CellRows{
		Worse: scored("b", "1", 800, 1000), NoChange: scored("b", "1", 890, 1000), TooFewItems: scored("b", "1", 8, 10),
		DifferentEvals: scored("b", "2", 800, 1000), SameRows: before,
	} {
		assert.Equal(t, map[string]int{wanted: 1}, Cells(before, after, []*results.Column{results.EvalColumn("q")}).Verdicts())
	}
}

func TestRepeatsThatFailAreNotPassedOver(t *testing.T) {
	before, after := cell("a", "x", 100, 101, 99), cell("b", "x", 100, 101)
	after.Failed = cell("b", "x", 1).OK
	assert.Zero(t, one(before, after).Regressions(5))
	assert.Contains(t, one(before, after).Notes[0], "more repeats failed in B")
	after.Failed = cell("b", "x", 1, 1).OK
	assert.Equal(t, 1, one(before, after).Regressions(5))
}

func TestArrivalsThatAreSpacedOtherwiseDoNotMatch(t *testing.T) {
	before, after := cell("a", "x", 100), cell("b", "x", 100)
	after.OK[0].SetText(results.CellID, "y")
	require.Len(t, one(before, after).Matches, 1)
	after.OK[0].SetText(results.Arrivals, "constant")
	assert.Empty(t, one(before, after).Matches)
}

func TestRowsThatDidNotHoldAreNotPassed(t *testing.T) {
	before, same, slower := cell("a", "x", 100, 101, 99), cell("b", "x", 101, 100, 100), cell("b", "x", 80, 81, 79)
	same.Rounds, slower.Rounds = cell("b", "x", 50, 51), cell("b", "x", 50, 51)
	assert.Equal(t, map[string]int{Drifted: 2}, one(before, same).Verdicts())
	assert.Len(t, one(before, same).Gaps(10), 2)
	assert.Equal(t, 1, one(before, slower).Regressions(10))
	same.Rounds = cell("b", "x", 98, 99)
	assert.Equal(t, map[string]int{NoChange: 2}, one(before, same).Verdicts())
}
