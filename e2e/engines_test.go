package e2e

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/testenv"
	"github.com/infersweep/infersweep/internal/testenv/product"
)

var buildStandIn = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-C", product.Root(), "-o", "bin/standin", "./internal/testenv/standin").CombinedOutput()
})

// withStandIns gives a folder four fake GPUs, and a PATH that has every stand-in engine,
// the container runtimes named, and no real one of either.
func withStandIns(t *testing.T, runtimes ...string) *product.Folder {
	f := folder(t)
	out, err := buildStandIn()
	require.NoError(t, err, "%s", out)
	f.FakeGPUs("H100 80GB HBM3", "0 1 2 3")
	for _, name := range append(runtimes, "trtllm-serve", "trtllm-bench", "vllm", "python3") {
		require.NoError(t, os.Symlink(filepath.Join(product.Root(), "bin", "standin"), f.Path("fakebin", name)))
	}
	for _, tool := range []string{"cat", "cut", "dirname", "sed"} { // for the fake nvidia-smi
		require.NoError(t, os.Symlink(testenv.Program(t, tool), f.Path("fakebin", tool)))
	}
	f.Env = append(f.Env, "PATH="+f.Path("fakebin"), "CUDA_VISIBLE_DEVICES=0,1,2,3", "STANDIN_STATE="+f.Path("runtime"),
		"HF_HOME="+f.Path("hf"), "HF_HUB_CACHE=")
	return f
}

// byBatchSize returns the stored rows of a spec whose variants differ in max_batch_size and have one point each.
func byBatchSize(t *testing.T, f *product.Folder, count int) map[int]results.Row {
	rows := map[int]results.Row{}
	for _, row := range f.Rows() {
		size, _ := row.Number(results.MaxBatchSize)
		rows[int(size)] = row
	}
	require.Len(t, rows, count)
	return rows
}

func assertStatus(t *testing.T, row results.Row, status, cause string) {
	t.Helper()
	assert.Equal(t, status, row.Text(results.Status), "%s\n%s", row.Text(results.Error), row.Text(results.LogTail))
	assert.Contains(t, row.Text(results.Error), cause)
}

const onePoint = `
workloads: [{isl: 32, osl: 8}]
load: {concurrency: 2, requests: 4, warmup: 1}
`

func TestEngineContract(t *testing.T) {
	const (
		trtllmOOM, trtllmCause = "kv_fraction: 0.99, max_num_tokens: 16384", "could not be created"
		tooLittle              = "kv_fraction: 0.3"
		everyKnob              = "tp: 2, ep: 2, attention_dp: true, moe_backend: cutlass, kv_dtype: fp8, kv_fraction: 0.8, chunked_prefill: true"
	)
	for name, c := range map[string]struct {
		engine, runtime, server string
		unknown, oom, oomCause  string
		// kvTokens is 0 where the simulator works it out.
		kvTokens  int64
		telemetry bool
	}{
		"trtllm":       {oom: trtllmOOM, oomCause: trtllmCause, telemetry: true},
		"trtllm-bench": {oom: trtllmOOM, oomCause: trtllmCause},
		"sim":          {oom: trtllmOOM, oomCause: trtllmCause, telemetry: true},
		"vllm":         {oom: tooLittle, oomCause: "No available memory", kvTokens: 1234560, telemetry: true},
		"sglang":       {oom: tooLittle, oomCause: "Not enough memory", kvTokens: 654321, telemetry: true},
		"docker": {engine: "vllm", runtime: "docker", server: "image: engines/vllm:1",
			oom: tooLittle, oomCause: "No available memory", kvTokens: 1234560, telemetry: true},
		"podman": {engine: "trtllm", runtime: "podman", server: "image: engines/trtllm:1",
			oom: trtllmOOM, oomCause: trtllmCause, telemetry: true},
		"command": {server: `command: [trtllm-serve, "{model}", --host, "{host}", --port, "{port}", --max_batch_size, "{max_batch_size}",
    --max_num_tokens, "{max_num_tokens}", --free_gpu_memory_fraction, "{kv_fraction}"]`,
			unknown: `command: [trtllm-serve, "{model}", --port, "{port}", --no_such_key]`, oom: trtllmOOM, oomCause: "out of memory"},
	} {
		t.Run(name, func(t *testing.T) {
			f := withStandIns(t, strings.Fields(c.runtime)...)
			f.Write("spec.yaml", fmt.Sprintf(`
name: contract
engine: %s
model: demo-moe
server:
  max_num_tokens: 2048
  max_seq_len: 512
  kv_fraction: 0.9
  %s
variants:
  - {max_batch_size: 1, %s}
  - {max_batch_size: 2, %s}
  - {max_batch_size: 3, %s}`, cmp.Or(c.engine, name), c.server, everyKnob, cmp.Or(c.unknown, "native: {no_such_key: 1}"), c.oom)+onePoint)
			f.Run("run", "spec.yaml")
			rows := byBatchSize(t, f, 3)
			good := rows[1]
			assertGoodRow(t, good, map[*results.Column]any{
				results.TP: int64(2), results.EP: int64(2), results.AttentionDP: true, results.MoEBackend: "CUTLASS", results.KVDtype: "fp8",
				results.KVFraction: 0.8, results.ChunkedPrefill: true, results.MaxNumTokens: int64(2048), results.MaxSeqLen: int64(512),
				results.NumGPUs: int64(2), results.Engine: cmp.Or(c.engine, name), results.Source: results.SourceSimulated,
			})
			assert.Equal(t, good.Value(results.OutputTPS).(float64)/2, good.Value(results.OutputTPSPerGPU))
			if c.kvTokens > 0 {
				assert.Equal(t, c.kvTokens, good.Value(results.KVCapacityTokens))
			} else if name != "command" {
				assert.Greater(t, good.Value(results.KVCapacityTokens), int64(100_000), "not the trial cache's")
			}
			if c.telemetry {
				assert.Equal(t, "0", fmt.Sprint(good.Value(results.Preemptions)), "the engine's metrics were switched on and read")
			}
			assert.Equal(t, results.StatusLaunchFailed, rows[2].Text(results.Status))
			assert.Regexp(t, "no.such.key", rows[2].Text(results.Error))
			assertStatus(t, rows[3], results.StatusOOM, c.oomCause)
			assertNothingLeft(t, f)
		})
	}

	t.Run("llamacpp", func(t *testing.T) {
		f := folder(t)
		f.TinyModel()
		f.Write("capped", "#!/bin/sh\nulimit -v 2000000 && exec llama-server \"$@\"\n")
		f.Write("spec.yaml", `
name: contract
engine: llamacpp
model: tiny-moe.gguf
server: {max_num_tokens: 128, max_seq_len: 256, native: {threads: 1, gpu-layers: 0}}
variants:
  - {max_batch_size: 2, kv_dtype: f32}
  - {max_batch_size: 3, native: {no_such_key: 1}}
  - {max_batch_size: 1, max_seq_len: 4000000, executable: ./capped}`+onePoint)
		f.Run("run", "spec.yaml")
		rows := byBatchSize(t, f, 3)
		assertGoodRow(t, rows[2], map[*results.Column]any{
			results.MaxNumTokens: int64(128), results.KVDtype: "f32", results.NumGPUs: int64(0), results.KVCapacityTokens: int64(512),
			results.Source: results.SourceMeasured,
		})
		assertStatus(t, rows[3], results.StatusLaunchFailed, "--no-such-key")
		assertStatus(t, rows[1], results.StatusOOM, "alloc")
		assertNothingLeft(t, f)
	})

	t.Run("endpoint", func(t *testing.T) {
		f := folder(t)
		spec := "name: contract\nengine: endpoint\nmodel: demo-moe\nserver: {url: " + f.Simulator() + "}" + onePoint
		f.Write("spec.yaml", spec)
		f.Run("run", "spec.yaml")
		assertGoodRow(t, f.Rows()[0], map[*results.Column]any{results.NumGPUs: nil, results.KVCapacityTokens: nil})
		out := f.Try("run", "spec.yaml", "--set", "native.no_such_key=1")
		assert.Equal(t, 2, out.Code)
		assert.Contains(t, out.Stderr, "no_such_key")
		assert.Len(t, f.Processes(), 1, "a server that is not ours is left running")
	})
}

func assertGoodRow(t *testing.T, row results.Row, columns map[*results.Column]any) {
	t.Helper()
	require.True(t, row.OK(), "%s\n%s", row.Text(results.Error), row.Text(results.LogTail))
	columns[results.InputTokens], columns[results.OutputTokens] = int64(4*32), int64(4*8)
	for c, wanted := range columns {
		assert.Equal(t, wanted, row.Value(c), c.Name)
	}
	assert.NotEmpty(t, row.Text(results.EngineVersion))
	assert.NotContains(t, row.Text(results.Warnings), "output check")
}

func assertNothingLeft(t *testing.T, f *product.Folder) {
	t.Helper()
	assert.Empty(t, f.Processes())
	containers, _ := os.ReadDir(f.Path("runtime", "containers"))
	assert.Empty(t, containers)
}

func TestEngineAsAnAxisAndWhatEachRowAdmits(t *testing.T) {
	f := withStandIns(t)
	f.Write("short", "#!/bin/sh\nexec trtllm-bench \"$@\" --max_seq_len 36\n")
	f.Write("spec.yaml", `
name: across
model: demo-moe
variants:
  - {max_batch_size: 1, engine: trtllm, moe_backend: TRITON, env: {INFERSWEEP_SIM_GPU: B200}}
  - {max_batch_size: 2, engine: vllm, env: {STANDIN_ANSWER: "!!!!!!!!"}}
  - {max_batch_size: 3, engine: vllm, env: {STANDIN_ANSWER: "!!!!!!!!"}, output_check: false}
  - {engine: sglang, tp: 2, attention_dp: true, native: {max-running-requests: 8}}
  - {max_batch_size: 5, engine: trtllm, tp: 4, ep: 3}
  - {max_batch_size: 6, engine: vllm, tp: 4, ep: 2}
  - {max_batch_size: 7, engine: trtllm-bench, load: {request_rate: 5, requests: 4}}
  - {max_batch_size: 8, engine: trtllm-bench, executable: ./short}`+onePoint)
	f.Run("run", "spec.yaml")
	rows := byBatchSize(t, f, 8)

	assertGoodRow(t, rows[1], map[*results.Column]any{results.MoEBackend: "CUTLASS"})
	assert.Contains(t, rows[1].Text(results.Knobs), `"moe_backend":"CUTLASS","moe_backend_requested":"TRITON"`)
	assert.Contains(t, rows[1].Text(results.Warnings), "ignored moe_backend=TRITON")
	assertStatus(t, rows[2], results.StatusInvalid, `"!!!!!!!!"`)
	assertGoodRow(t, rows[3], map[*results.Column]any{results.Engine: "vllm"})
	assertGoodRow(t, rows[4], map[*results.Column]any{results.Engine: "sglang", results.NumGPUs: int64(2)})
	assert.Contains(t, rows[4].Text(results.Command), "--max-running-requests 8")
	assertStatus(t, rows[5], results.StatusSkipped, "ep")
	assertStatus(t, rows[6], results.StatusSkipped, "ep cannot be 2")
	assertStatus(t, rows[7], results.StatusSkipped, "not a rate")
	assertStatus(t, rows[8], results.StatusInvalid, "cut short: 16 of 32 tokens")
	assertNothingLeft(t, f)
}

func TestTrtllmErrorShapesReachTheRow(t *testing.T) {
	f := folder(t)
	// An endpoint's limits are unknown, so nothing is skipped beforehand.
	f.Write("spec.yaml", "name: x\nengine: endpoint\nmodel: demo-moe\nserver: {url: "+f.Simulator("--max_num_tokens", "64")+`}
workloads: [{isl: 32, osl: 8, extra: {no_such_field: 1}}, {isl: 100, osl: 8}]
load: {concurrency: 1, requests: 2, warmup: 0}`)
	assert.Equal(t, 1, f.Try("run", "spec.yaml").Code)
	causes := map[any]string{}
	for _, row := range f.Rows() {
		causes[row.Value(results.ISL)] = row.Text(results.Error)
	}
	assert.Contains(t, causes[int64(32)], "no_such_field")
	assert.Contains(t, causes[int64(100)], "should not exceed max_num_tokens (64)")
}

func TestARecipeComesOutAsItWentIn(t *testing.T) {
	f := folder(t)
	const recipe = `{"backend": "pytorch", "tensor_parallel_size": 4, "pipeline_parallel_size": 2, "moe_expert_parallel_size": 2,
"enable_attention_dp": false, "max_num_tokens": 4160, "env_overrides": {"TRTLLM_ENABLE_PDL": 1}, "moe_config": {"backend": "CUTLASS"},
"cuda_graph_config": {"batch_sizes": [1, 48], "enable_padding": true},
"kv_cache_config": {"dtype": "auto", "enable_block_reuse": false, "free_gpu_memory_fraction": 0.7}`
	f.Write("recipe.yaml", recipe+"}")
	f.Write("spec.yaml", "name: x\nengine: trtllm\nmodel: demo-moe\nserver: {config_file: recipe.yaml}"+onePoint)
	var got struct {
		Variants []struct {
			Knobs, Config map[string]any
			NumGPUs       int `json:"num_gpus"`
		}
	}
	f.JSON(&got, "plan", "spec.yaml")
	require.Len(t, got.Variants, 1)
	variant := got.Variants[0]
	assert.Equal(t, decodeObject(t, []byte(recipe+`, "enable_iter_perf_stats": true}`)), variant.Config)
	assert.Equal(t, 8, variant.NumGPUs)
	assert.Subset(t, variant.Knobs, map[string]any{"tp": 4.0, "pp": 2.0, "ep": 2.0, "kv_fraction": 0.7, "moe_backend": "CUTLASS", "max_num_tokens": 4160.0})
}
