package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/infersweep/infersweep/internal/results"
)

func TestEachFailureIsARowAndTheSweepGoesOn(t *testing.T) {
	f := folder(t)
	f.Write("spec.yaml", `
name: failures
engine: sim
model: demo-moe
variants:
  - {max_batch_size: 1, native: {no_such_key: 1}}
  - {max_batch_size: 2, env: {INFERSWEEP_SIM_FAULT: hang_on_launch}}
  - {max_batch_size: 3, env: {INFERSWEEP_SIM_FAULT: crash_after_requests=6}}
  - {max_batch_size: 4, env: {INFERSWEEP_SIM_FAULT: stall_after_requests=6}}
  - {max_batch_size: 5}
workloads: [{isl: 32, osl: 8}]
load: {concurrency: [1, 2, 3], requests: 4, warmup: 0}
timeouts: {launch: 5s, stall: 3s}
`)
	f.Run("run", "spec.yaml")
	statuses, causes, trials := map[any][]string{}, map[any]string{}, map[any]map[string]bool{}
	for _, row := range f.Rows() {
		variant := int(row.Value(results.MaxBatchSize).(int64))
		statuses[variant] = append(statuses[variant], row.Text(results.Status))
		if trials[variant] == nil {
			trials[variant] = map[string]bool{}
		}
		trials[variant][row.Text(results.TrialID)] = true
		if !row.OK() {
			causes[variant] = row.Text(results.Error)
			assert.Contains(t, row.Text(results.LogTail), "[TRT-LLM]")
		}
	}
	assert.Equal(t, map[any][]string{
		1: {"launch_failed", "launch_failed", "launch_failed"},
		2: {"timeout", "timeout", "timeout"},
		3: {"ok", "crashed", "ok"},
		4: {"ok", "timeout", "ok"},
		5: {"ok", "ok", "ok"},
	}, statuses)
	assert.Contains(t, causes[1], "no_such_key")
	assert.Contains(t, causes[2], "not ready after 5s")
	assert.Equal(t, []int{2, 2, 1}, []int{len(trials[3]), len(trials[4]), len(trials[5])}, "a fresh launch follows a crash or a stall")
	assert.Empty(t, f.Processes())

	launches := f.Launches()
	f.Run("run", "spec.yaml")
	assert.Equal(t, launches, f.Launches(), "failures are results")
	f.Run("run", "spec.yaml", "--set", "timeouts.launch=1ms")
	assert.Equal(t, launches+2, f.Launches(), "but a timeout is tried again under other limits")
}

func TestRetryFailedAndNoPointOK(t *testing.T) {
	f := folder(t)
	f.StandIn("serve", "[ -e fixed ] || { echo 'RuntimeError: no luck'; exit 3; }")
	f.Write("spec.yaml", "name: x\nengine: trtllm\nmodel: demo-moe\nserver: {executable: ./serve}"+quickLoad)
	out := f.Try("run", "spec.yaml")
	assert.Equal(t, 1, out.Code)
	assert.Contains(t, out.Stdout, "no luck")
	f.Write("fixed", "")
	assert.Equal(t, 1, f.Try("run", "spec.yaml").Code)
	var got summary
	f.JSON(&got, "run", "spec.yaml", "--retry-failed")
	assert.Equal(t, map[string]int{"ok": 2}, got.Counts)
}

func TestARunWhoseLaunchesAllFailAlikeStopsEarly(t *testing.T) {
	f := folder(t)
	f.StandIn("serve", `[ -e fixed ] || { echo "ImportError: libcuda.so.1 in process $$"; exit 1; }`)
	f.Write("spec.yaml", `
name: x
engine: trtllm
model: demo-moe
server: {executable: ./serve}
grid: {max_batch_size: [1, 2], max_num_tokens: [512, 1024], kv_fraction: [0.5, 0.6], max_seq_len: [512, 1024]}
workloads: [{isl: 32, osl: 8}]
load: {concurrency: 1, requests: 1, warmup: 0}
`)
	out := f.Try("run", "spec.yaml")
	assert.Equal(t, 1, out.Code)
	assert.Regexp(t, "stopped early.*libcuda", out.Stderr)
	assert.Less(t, f.Launches(), 9)

	f.Write("fixed", "")
	var got summary
	f.JSON(&got, "run", "spec.yaml", "--set", "max_seq_len=512", "--set", "kv_fraction=0.5")
	assert.Equal(t, map[string]int{"ok": 4}, got.Counts, "those failures were not the variants' own")
}

func TestBadInputWritesNothing(t *testing.T) {
	f := folder(t)
	f.StandIn("serve", "")
	head := "name: x\nengine: trtllm\n"
	for spec, wanted := range map[string][]string{
		head + "model: m\nserver: {executable: ./absent}" + quickLoad:                                {"absent does not exist"},
		head + "model: ./absent\nserver: {executable: ./serve}" + quickLoad:                          {"absent cannot be read"},
		head + "model: m\nserver: {executable: ./serve, secret_env: [NOT_SET_ANYWHERE]}" + quickLoad: {"NOT_SET_ANYWHERE"},
		head + "model: m\ngrid:\n  max_batchsize: [1]\n  kv_fraction: [7]\n  tp: []" + quickLoad: {
			"spec.yaml:5", "max_batch_size", "spec.yaml:6", "spec.yaml:7",
		},
	} {
		f.Write("spec.yaml", spec)
		out := f.Try("run", "spec.yaml")
		require.Equal(t, 2, out.Code, out.Stderr)
		for _, text := range wanted {
			assert.Contains(t, out.Stderr, text)
		}
		assert.Equal(t, 1, strings.Count(out.Stderr, "infersweep:"))
		assert.NoDirExists(t, f.Path("data"))
	}
	assert.Equal(t, 2, f.Try("run").Code)
	assert.Equal(t, 2, f.Try("run", "spec.yaml", "--no-such-flag").Code)
	assert.Equal(t, 2, f.Try("bench", "--model", "m").Code)
}
