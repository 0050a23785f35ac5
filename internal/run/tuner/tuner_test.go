package tuner_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/infersweep/infersweep/internal/analysis/pareto"
	"github.com/infersweep/infersweep/internal/analysis/summary"
	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/store"
	"github.com/infersweep/infersweep/internal/testenv/dryrun"
	"github.com/infersweep/infersweep/internal/testenv/pools"
)

const (
	head  = "name: x\nengine: sim\nmodel: m\nworkloads: [{isl: 8, osl: 8}]\nload: {concurrency: 4}\n"
	twins = head + "confirm: 3\nbaseline: {env.V: a}\ngrid: {env.V: [b]}\n"
)

// labOf measures what speed says, with 1% of noise.
func labOf(t *testing.T, speed func(lab *dryrun.Lab, row results.Row) float64) (lab *dryrun.Lab) {
	random := rand.New(rand.NewPCG(1, 2))
	lab = dryrun.New(t, func(row results.Row) { dryrun.Serve(row, speed(lab, row)*(1+0.01*random.NormFloat64())) })
	return lab
}

func is(row results.Row, variant string) bool {
	return strings.Contains(row.Text(results.Knobs), `"`+variant+`"`)
}

func either(condition bool, then, otherwise float64) float64 {
	if condition {
		return then
	}
	return otherwise
}

func gain(s *summary.Summary) string {
	return s.Fronts[0].Gain(func(*pareto.CellRows) string { return "" })
}

func bothCommands(t *testing.T, test func(t *testing.T, play func(*dryrun.Lab, string, ...string) *summary.Summary)) {
	t.Run("run", func(t *testing.T) { test(t, (*dryrun.Lab).Sweep) })
	t.Run("tune", func(t *testing.T) { test(t, (*dryrun.Lab).Search) })
}

func TestTwinsShowNoGainWheneverTheHostSlows(t *testing.T) {
	bothCommands(t, func(t *testing.T, play func(*dryrun.Lab, string, ...string) *summary.Summary) {
		for slowAfter := 1; slowAfter < 8; slowAfter++ {
			s := play(labOf(t, func(lab *dryrun.Lab, _ results.Row) float64 { return either(lab.Launches > slowAfter, 70, 100) }), twins)
			assert.False(t, s.Confirmed, slowAfter)
			assert.Regexp(t, "^(No detectable gain|Nothing that was tried beat)", gain(s), slowAfter)
			assert.Contains(t, strings.Join(s.Doubts, " "), "Not confirmed")
		}
	})
}

func TestATrueGainIsConfirmedInRotatingRoundsOnOneHost(t *testing.T) {
	bothCommands(t, func(t *testing.T, play func(*dryrun.Lab, string, ...string) *summary.Summary) {
		var order, hosts []string
		lab := labOf(t, func(_ *dryrun.Lab, row results.Row) float64 {
			if row.Value(results.Repeat) != int64(0) {
				order, hosts = append(order, map[bool]string{true: "a", false: "b"}[is(row, "a")]), append(hosts, row.Text(results.Host))
			}
			return either(is(row, "b"), 110, 100) * either(row.Text(results.Host) == "slow", 0.8, 1)
		})
		lab.Hosts = []string{"fast", "slow"}
		s := play(lab, twins)
		assert.True(t, s.Confirmed)
		assert.True(t, is(*s.Best, "b"), "though its first launch, on the slow host, was the worse")
		assert.InDelta(t, 1.1, *s.Fronts[0].Verdict.Ratio, 0.03)
		assert.Equal(t, "abbaab", strings.Join(order, ""))
		assert.Len(t, slices.Compact(hosts), 1)
		assert.Contains(t, strings.Join(s.Doubts, " "), "different hosts (fast, slow)")

		launches := lab.Launches
		assert.True(t, play(lab, twins).Confirmed)
		assert.Equal(t, launches, lab.Launches, "the rounds are reused too")
	})
}

func TestDriftIsReportedAndOldRowsAreNotRankedAgainstNew(t *testing.T) {
	const five = head + "grid: {env.V: [a, b, c, d, e]}\n"
	speed := 100.0
	lab := labOf(t, func(_ *dryrun.Lab, row results.Row) float64 { return speed * either(is(row, "c"), 1.2, 1) })
	lab.Sweep(five)
	speed = 60
	s := lab.Sweep(five, "confirm=3")
	assert.True(t, is(*s.Best, "c"))
	assert.Contains(t, strings.Join(s.Doubts, " "), "Drift")
	require.Len(t, s.Front, 1)
	assert.True(t, is(s.Front[0], "c"), "its slow new rows do not push it behind the others' fast old ones")
}

func TestAWinnerThatBreaksTheSLOWhenMeasuredAgainGivesWay(t *testing.T) {
	bothCommands(t, func(t *testing.T, play func(*dryrun.Lab, string, ...string) *summary.Summary) {
		lab := labOf(t, func(_ *dryrun.Lab, row results.Row) float64 {
			return either(is(row, "b"), either(row.Value(results.Repeat) == int64(0), 200, 50), 100)
		})
		assert.True(t, is(*play(lab, twins+"slo: {tpot_mean_ms: 50}").Best, "a"))
	})
}

func TestAnUnconfirmedWinnerSaysWhatItRestsOn(t *testing.T) {
	s := labOf(t, func(_ *dryrun.Lab, row results.Row) float64 { return either(is(row, "d"), 50, 100) }).Sweep(head + "grid: {env.V: [a, b, c, d]}")
	assert.False(t, s.Confirmed)
	assert.Contains(t, s.Doubts[0], "rests on one launch, with 2 other cells within 5% of it")
}

func byBatch(_ *dryrun.Lab, row results.Row) float64 {
	batch, _ := row.Number(results.Lookup("max_batch_size"))
	users, _ := row.Number(results.Concurrency)
	return 50 * min(batch, users)
}

func TestASmallSpaceIsSimplyMeasured(t *testing.T) {
	s := labOf(t, byBatch).Search(head + "baseline: {max_batch_size: 2}\ngrid: {max_batch_size: [4]}")
	assert.Equal(t, int64(4), s.Best.Value(results.Lookup("max_batch_size")))
	assert.InDelta(t, 2, *s.Tune.Ratio, 0.1)
	assert.Equal(t, 2, s.Tune.Launches-s.Tune.ConfirmLaunches)
	assert.Nil(t, s.Tune.Untried)
}

func TestASearchTriesWhatRelievesTheLimitAndNamesWhatItLeft(t *testing.T) {
	s := labOf(t, byBatch).Search(head + "baseline: {max_batch_size: 2, env.V: a}\ngrid: {max_batch_size: [1, 2, 4], env.V: [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p]}")
	assert.Equal(t, int64(4), s.Best.Value(results.Lookup("max_batch_size")))
	require.NotNil(t, s.Tune.Untried)
	assert.Contains(t, summary.Untried(s.Tune), "Not tried")
}

func TestASearchMatchesThePoolsWithinItsGPUs(t *testing.T) {
	lab := dryrun.New(t, func(row results.Row) {
		count := func(c *results.Column) int { n, _ := row.Number(c); return int(n) }
		pools.Servers{Read: 0.18, Step: 0.008, Each: 1e-4}.Serve(row, count(results.PrefillGPUs), count(results.DecodeGPUs), count(results.Concurrency))
	})
	s := lab.Search(`name: x
engine: sim
model: m
workloads: [{isl: 4000, osl: 500}]
load: {concurrency: {from: 16, to: 512, factor: 2}}
grid: {prefill.replicas: [1, 2, 3, 4], decode.replicas: [1, 2, 3, 4]}
baseline: {prefill.replicas: 4, decode.replicas: 4}
slo: {tpot_mean_ms: 16, ttft_mean_ms: 1500}
tune: {budget: {gpus: 5}}`)
	assert.Equal(t, []any{int64(2), int64(1)}, []any{s.Best.Value(results.PrefillGPUs), s.Best.Value(results.DecodeGPUs)})
	assert.True(t, s.Tune.Winner.Confirmed)
	assert.LessOrEqual(t, s.Tune.Launches-s.Tune.ConfirmLaunches, 5, "of the ten that fit")
	assert.Contains(t, summary.Untried(s.Tune), "Left out for needing more than the budget of 5 GPUs: 6 variants, including the baseline.")
}

func TestASearchStopsWhenEveryLaunchTimesOut(t *testing.T) {
	lab := dryrun.New(t, func(row results.Row) { row.Fail(results.StatusTimeout, "not ready") })
	s := lab.Search(head + "grid: {max_batch_size: [4, 8, 16, 32], kv_fraction: [0.5, 0.6, 0.7]}")
	assert.Equal(t, 3, lab.Launches)
	assert.Equal(t, "launches that all failed alike", s.Tune.Stopped)
}

func TestAnOlderBuildIsLeftOffTheFront(t *testing.T) {
	lab := labOf(t, func(lab *dryrun.Lab, _ results.Row) float64 { return either(lab.Build == "1.0", 200, 100) })
	lab.Sweep(head + "grid: {env.V: [a, b]}")
	lab.Build = "2.0"
	s := lab.Experiment(lab.Sweep(head + "grid: {env.V: [a]}"))
	assert.Equal(t, "2.0", s.Best.Text(results.EngineVersion))
	assert.Contains(t, s.Doubts[0], "Left out: 1 cell, as they were measured on an older build (sim 1.0)")
}

func TestAnExperimentFallsBackOnAnOlderRowWhenItsReplacementIsGone(t *testing.T) {
	lab := labOf(t, func(lab *dryrun.Lab, _ results.Row) float64 { return 100 })
	lab.Sweep(head)
	lab.Build = "2.0"
	latest := lab.Sweep(head)
	assert.Equal(t, latest.RunID, lab.Experiment(latest).Best.Text(results.RunID))
	files, _ := filepath.Glob(filepath.Join(lab.Store.Dir(), store.ResultFiles(latest.RunID)))
	require.NoError(t, os.Remove(files[0]))
	assert.Equal(t, "1.0", lab.Experiment(latest).Best.Text(results.EngineVersion))
}

func TestAVerdictDoesNotSpeakForCellsThatItsRunNeverSaw(t *testing.T) {
	const spec = head + "confirm: 3\nbaseline: {env.V: a}\ngrid: {env.V: [b, c]}\n"
	bothCommands(t, func(t *testing.T, play func(*dryrun.Lab, string, ...string) *summary.Summary) {
		lab := labOf(t, func(_ *dryrun.Lab, row results.Row) float64 {
			return either(is(row, "c"), 400, either(is(row, "b"), 200, 100))
		})
		lab.Sweep(spec, "confirm=0", "repeats=2")
		narrow := play(lab, spec, "grid={env.V: [b]}")
		require.True(t, narrow.Confirmed)
		whole := lab.Experiment(narrow)
		assert.True(t, is(*whole.Best, "c"))
		assert.EqualValues(t, 2, whole.Best.Value(results.NRepeats))
		assert.False(t, whole.Confirmed)
	})
}

func TestDriftedRoundsCountWhereALaterRunTakesThemAsRepeats(t *testing.T) {
	lab := labOf(t, func(_ *dryrun.Lab, row results.Row) float64 {
		return either(row.Value(results.Repeat) == int64(0), 100, 50)
	})
	first := lab.Sweep(twins)
	assert.InEpsilon(t, 100, first.Front[0].Value(results.OutputTPS), 0.05)
	cells, err := summary.Scope{Experiment: "x"}.Cells(lab.Store)
	require.NoError(t, err)
	assert.Len(t, cells[0].OK, 1, "as compare reads them")
	assert.InEpsilon(t, 50, lab.Sweep(twins, "confirm=0", "repeats=3").Best.Value(results.OutputTPS), 0.05)
}

// luckyAtFirst has variant b do 200 on its first launch and then what later says, where 0 is a crash. The baseline does 100.
func luckyAtFirst(t *testing.T, later float64) *dryrun.Lab {
	return dryrun.New(t, func(row results.Row) {
		if speed := either(is(row, "b"), either(row.Value(results.Repeat) == int64(0), 200, later), 100); speed > 0 {
			dryrun.Serve(row, speed)
		} else {
			row.Fail(results.StatusCrashed, "it died")
		}
	})
}

func TestARunThatReusesTheRowsKeepsTheirVerdict(t *testing.T) {
	for later, doubt := range map[float64]string{50: "Drift", 0: "1 cell failed in half of the launches"} {
		lab := luckyAtFirst(t, later)
		lab.Sweep(twins)
		launches := lab.Launches
		plain := lab.Sweep(twins, "confirm=0")
		assert.Equal(t, launches, lab.Launches)
		for _, s := range []*summary.Summary{plain, lab.Experiment(plain)} {
			assert.True(t, is(*s.Best, "a"))
			assert.True(t, s.Confirmed)
			assert.Contains(t, strings.Join(s.Doubts, " "), doubt)
			assert.NotContains(t, s.Fronts[0].Proof(), "SLO", "there is none")
		}
		assert.False(t, lab.Sweep(twins, "confirm=0", "grid={env.V: [b, c]}").Confirmed, "c had no part in it")
	}
}

func TestARefutedPointMeetsNoSLOThatItsRoundsBreak(t *testing.T) {
	bothCommands(t, func(t *testing.T, play func(*dryrun.Lab, string, ...string) *summary.Summary) {
		lab := luckyAtFirst(t, 50)
		first := play(lab, twins)
		onlyB := lab.Sweep(twins, "confirm=0", "slo={tpot_mean_ms: 30}")
		assert.Nil(t, onlyB.Best)
		assert.True(t, onlyB.Fronts[0].Refuted)
		assert.Contains(t, strings.Join(onlyB.Doubts, " "), "1 cell no longer met the SLO")

		for _, scope := range []summary.Scope{{Experiment: "x"}, {Experiment: "x", RunID: first.RunID}, {Experiment: "x", RunID: onlyB.RunID}} {
			fronts, err := summary.Fronts(lab.Store, scope, summary.Question{SLO: results.SLO{"tpot_mean_ms": 50}})
			require.NoError(t, err)
			require.Len(t, fronts[0].Optimal, 1)
			assert.True(t, is(fronts[0].Optimal[0].Head(), "a"))

			fronts, err = summary.Fronts(lab.Store, scope, summary.Question{})
			require.NoError(t, err)
			assert.Contains(t, strings.Join(fronts[0].Caveats(), " "), "by up to -75.0%")
		}
	})
}

func TestASearchSaysThatItLeftTheOtherWorkloads(t *testing.T) {
	s := labOf(t, byBatch).Search(head+"grid: {max_batch_size: [2, 4]}", "workloads=[{isl: 8, osl: 8}, {isl: 64, osl: 8}]")
	assert.Contains(t, strings.Join(s.Doubts, " "), "says nothing of the spec's 1 other workload")
}

func TestACellThatLostItsRoundsDoesNotWinAnotherRun(t *testing.T) {
	bothCommands(t, func(t *testing.T, play func(*dryrun.Lab, string, ...string) *summary.Summary) {
		for _, later := range []float64{50, 0} {
			lab := luckyAtFirst(t, later)
			play(lab, twins)
			wider := lab.Sweep(twins, "confirm=0", "grid={env.V: [b, c]}")
			assert.False(t, is(*wider.Best, "b"), later)
			assert.False(t, is(*lab.Experiment(wider).Best, "b"), later)
		}
	})
}

func TestRoundsThatWereNeverJudgedStillCount(t *testing.T) {
	lab := luckyAtFirst(t, 50)
	require.NoError(t, os.Remove(lab.Store.Path(lab.Sweep(twins).RunID, store.FinalsFile)))
	plain := lab.Sweep(twins, "confirm=0")
	assert.True(t, is(*plain.Best, "a"))
	assert.False(t, plain.Confirmed)
}

func TestRoundsThatJustBreakALimitAreNotOutvotedByTheFirstRows(t *testing.T) {
	lab := dryrun.New(t, func(row results.Row) {
		repeat, _ := row.Number(results.Repeat)
		dryrun.Serve(row, either(repeat < 3, 100, 95))
	})
	lab.Sweep(head+"repeats: 3\nconfirm: 2", "slo={output_tps: {min: 98}}")
	fronts, err := summary.Fronts(lab.Store, summary.Scope{Experiment: "x"}, summary.Question{SLO: results.SLO{"output_tps": 98}})
	require.NoError(t, err)
	assert.Empty(t, fronts)
}
