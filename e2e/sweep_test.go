package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/testenv/product"
)

type summary struct {
	Experiment string
	RunID      string `json:"run_id"`
	Counts     map[string]int
	Best       map[string]any
	Front      []map[string]any
}

func folder(t *testing.T) *product.Folder {
	t.Parallel()
	return product.NewFolder(t)
}

const quickLoad = `
workloads: [{isl: 32, osl: 8}]
load: {concurrency: [1, 2], requests: 4, warmup: 1}
`

const smallSweep = `
name: small
engine: sim
model: demo-moe
grid: {max_batch_size: [1, 8]}
` + quickLoad

func TestHeadlineKnobsThroughTheTrtllmAdapter(t *testing.T) {
	f := folder(t)
	f.StandIn("trtllm-serve", "")
	f.Write("spec.yaml", `
name: knobs
engine: trtllm
model: demo-moe
server: {executable: ./trtllm-serve}
grid:
  max_batch_size: [2, 64]
  max_num_tokens: [1024, 16384]
  kv_fraction: [0.8, 0.99]
  moe_backend: [CUTLASS, TRITON]
workloads: [{isl: 32, osl: 8}]
load: {concurrency: 4, requests: 8, warmup: 1}
slo: {ttft_p50_ms: 60000}
`)
	var got summary
	f.JSON(&got, "run", "spec.yaml")
	assert.Equal(t, map[string]int{"ok": 12, "oom": 4}, got.Counts)
	assert.NotEmpty(t, got.Front)
	assert.Equal(t, map[string]int{"simulated": 16}, f.Count(results.Source))
	for _, row := range f.Rows() {
		config, err := os.ReadFile(f.Path("data", "runs", got.RunID, "trials", row.Text(results.TrialID), "config.yaml"))
		require.NoError(t, err)
		assert.Contains(t, string(config), "backend: "+row.Text(results.MoEBackend))
		if !row.OK() {
			assert.Equal(t, []any{0.99, int64(16384)}, []any{row.Value(results.KVFraction), row.Value(results.MaxNumTokens)})
			assert.Contains(t, row.Text(results.LogTail), "insufficient GPU memory")
			assert.Nil(t, row.Value(results.OutputTPS))
		} else if row.Value(results.OutputTPS).(float64) > got.Best["output_tps"].(float64) {
			t.Errorf("%s beats the best", row.Text(results.Knobs))
		}
	}
	assert.Empty(t, f.Processes())
}

func TestOnlyNewPointsAreMeasured(t *testing.T) {
	f := folder(t)
	f.Write("spec.yaml", smallSweep)
	f.Run("run", "spec.yaml")
	require.Equal(t, []int{2, 4}, []int{f.Launches(), len(f.Rows())})

	var again summary
	f.JSON(&again, "run", "spec.yaml")
	assert.Equal(t, []int{2, 4, 4}, []int{f.Launches(), len(f.Rows()), again.Counts["ok"]}, "an unchanged spec launches nothing")

	f.Write("spec.yaml", strings.Replace(smallSweep, "[1, 8]", "[1, 4, 8]", 1))
	f.JSON(&again, "run", "spec.yaml")
	assert.Equal(t, []int{3, 6, 6}, []int{f.Launches(), len(f.Rows()), again.Counts["ok"]})

	f.Run("run", "spec.yaml", "--fresh", "--set", "max_batch_size=4")
	assert.Equal(t, []int{4, 8}, []int{f.Launches(), len(f.Rows())}, "--fresh keeps the old rows")
}

func TestAnotherEngineBuildOrGPUIsMeasuredAgain(t *testing.T) {
	f := folder(t)
	f.StandIn("serve", "")
	f.Write("spec.yaml", "name: x\nengine: trtllm\nmodel: demo-moe\nserver: {executable: ./serve}"+quickLoad)
	f.Run("run", "spec.yaml", "--set", "repeats=2")
	f.StandIn("serve", "# upgraded")
	var upgraded, experiment summary
	f.JSON(&upgraded, "run", "spec.yaml")
	assert.Equal(t, 3, f.Launches())
	f.JSON(&experiment, "show", "x")
	assert.Equal(t, upgraded.Front, experiment.Front, "the old build's second repeat is superseded too")
	f.Run("run", "spec.yaml", "--set", "gpu=H200")
	assert.Equal(t, 4, f.Launches())
}

func TestAnEngineThatChangesDuringARunIsNotMistakenForTheOldOne(t *testing.T) {
	f := folder(t)
	f.StandIn("serve", `grep -q '^# upgraded' serve || echo '# upgraded' >> serve`)
	f.Write("spec.yaml", "name: x\nengine: trtllm\nmodel: demo-moe\nrepeats: 2\nserver: {executable: ./serve}"+quickLoad)
	assert.Contains(t, f.Run("run", "spec.yaml").Stdout, "changed during the run")
	assert.Len(t, f.Count(results.EngineFingerprint), 2)
}

func TestRealLlamaCpp(t *testing.T) {
	f := folder(t)
	f.TinyModel()
	f.Write("spec.yaml", `
name: llama
engine: llamacpp
model: tiny-moe.gguf
server: {max_seq_len: 256, native: {threads: 1}}
variants:
  - {max_batch_size: 1}
  - {max_batch_size: 2}
  - {max_batch_size: 2, native: {no-such-flag: 1}}
`+quickLoad)
	out := f.Run("run", "spec.yaml")
	assert.Contains(t, out.Stdout, "llama-server --model")
	assert.Equal(t, map[string]int{"ok": 4, "launch_failed": 2}, f.Count(results.Status))
	assert.Equal(t, map[string]int{"measured": 6}, f.Count(results.Source))
	for _, row := range f.Rows() {
		assert.NotEmpty(t, row.Text(results.EngineVersion))
		if row.OK() {
			assert.Equal(t, []any{int64(4 * 32), int64(4 * 8)}, []any{row.Value(results.InputTokens), row.Value(results.OutputTokens)})
		} else {
			assert.Contains(t, row.Text(results.Error), "--no-such-flag")
		}
	}
}

func TestCommandEndpointAndBench(t *testing.T) {
	f := folder(t)
	f.StandIn("my server", "")
	f.Write("command.yaml", `
name: command
engine: command
model: demo-moe; touch pwned
server: {command: [./my server, "{model}", --host, "{host}", --port, "{port}", --max_batch_size, "{max_batch_size}"], max_batch_size: 3}
`+quickLoad)
	f.Run("run", "command.yaml")
	assert.NoFileExists(t, f.Path("pwned"))

	url := f.Simulator()
	f.Write("endpoint.yaml", "name: endpoint\nengine: endpoint\nmodel: demo-moe\nserver: {url: "+url+"}"+quickLoad)
	var got summary
	f.JSON(&got, "run", "endpoint.yaml")
	assert.Nil(t, got.Best["output_tps_per_gpu"], "the GPU count is unknown")

	var row map[string]any
	f.JSON(&row, "bench", "--url", url, "--model", "demo-moe", "--isl", "20", "--osl", "5",
		"--concurrency", "2", "--requests", "6", "--warmup", "0", "--num-gpus", "2")
	assert.Equal(t, []any{120.0, 30.0}, []any{row["input_tokens"], row["output_tokens"]})
	assert.Equal(t, row["output_tps"].(float64)/2, row["output_tps_per_gpu"])
	assert.Equal(t, map[string]int{"ok": 5}, f.Count(results.Status))
	assert.Equal(t, map[string]int{"simulated": 5}, f.Count(results.Source))
}

func TestExternalTemporal(t *testing.T) {
	f := folder(t)
	f.Write("spec.yaml", smallSweep)
	server := f.Temporal()
	var got summary
	f.JSON(&got, "run", "spec.yaml", "--temporal", server.Address)
	assert.Equal(t, 4, got.Counts["ok"])
	assert.Contains(t, server.CLI("workflow", "describe", "-w", "run-"+got.RunID).Stdout, "COMPLETED")
	assert.NoDirExists(t, f.Path("data", "temporal"))
}
