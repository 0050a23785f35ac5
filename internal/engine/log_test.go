package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/infersweep/infersweep/internal/results"
)

func TestKVCapacity(t *testing.T) {
	for _, c := range []struct {
		engine, log string
		tokens      any
	}{
		{"trtllm", "Allocated 0.1 GiB for max tokens in paged KV cache (8224).\nAllocated 40 GiB for max tokens in paged KV cache (612352).", int64(612352)},
		{"vllm", "INFO GPU KV cache size: 1,234,567 tokens", int64(1234567)},
		{"sglang", "max_total_num_tokens=9000, chunked_prefill_size=8192", int64(9000)},
		{"llamacpp", "llama_context: n_ctx         = 4096\nllama_context: n_ctx_seq     = 1024", int64(4096)},
		{"llamacpp", "initializing slots, n_slots = 2\nnew slot, n_ctx = 256\nnew slot, n_ctx = 256", int64(512)},
		{"llamacpp", "using n_parallel = 4 and kv_unified = true\nn_slots = 4\nnew slot, n_ctx = 512", int64(512)},
		{"vllm", "nothing of the kind", nil},
		{"command", "KV cache size: 5 tokens", nil},
	} {
		row, err := serverOf(t, c.engine, "").ReadLog(c.log)
		require.NoError(t, err)
		assert.Equal(t, c.tokens, row.Value(results.KVCapacityTokens), c.log)
	}
}

func TestARowClaimsOnlyWhatTheEngineUsed(t *testing.T) {
	const fallback, chunked = "[W] TRTLLMGenFusedMoE only supports fp8_block_scales. Using CutlassFusedMoE instead.", "Chunked prefill is enabled with"
	for _, c := range [][4]string{
		{"trtllm", "moe_backend: TRTLLM", fallback, `{"moe_backend":"CUTLASS","moe_backend_requested":"TRTLLM"}`},
		{"trtllm", "moe_backend: TRTLLM", "", `{"moe_backend":"TRTLLM"}`},
		{"trtllm", "moe_backend: CUTLASS", fallback, `{"moe_backend":"CUTLASS"}`},
		{"vllm", "chunked_prefill: false", chunked, `{"chunked_prefill":true,"chunked_prefill_requested":false}`},
	} {
		row, err := serverOf(t, c[0], c[1]).ReadLog(c[2])
		require.NoError(t, err)
		assert.JSONEq(t, c[3], row.Text(results.Knobs))
	}
}

func TestExplain(t *testing.T) {
	for _, c := range []struct {
		engine, log string
		wanted      Failure
	}{
		{"trtllm", "torch.OutOfMemoryError: CUDA out of memory\nThe following component could not be created: KV cache\nRuntimeError: worker died",
			Failure{"The following component could not be created: KV cache (lower kv_fraction)", true, "KV cache"}},
		{"trtllm", "1 validation error for MoeConfig\nbakend\n  Extra inputs are not permitted\nError: exit",
			Failure{Cause: "1 validation error for MoeConfig bakend Extra inputs are not permitted"}},
		{"vllm", "ValueError: No available memory for the cache blocks.\nRuntimeError: Engine core initialization failed.",
			Failure{Cause: "ValueError: No available memory for the cache blocks.", OutOfMemory: true}},
		{"vllm", "ValueError: Free memory on device is less than desired GPU memory utilization\nRuntimeError: Engine core initialization failed.",
			Failure{Cause: "ValueError: Free memory on device is less than desired GPU memory utilization"}},
		{"sglang", "torch.OutOfMemoryError: CUDA out of memory.\nException: Capture cuda graph failed",
			Failure{Cause: "torch.OutOfMemoryError: CUDA out of memory.", OutOfMemory: true}},
		{"sglang", "loading weights", Failure{}},
	} {
		assert.Equal(t, c.wanted, serverOf(t, c.engine, "").Explain(c.log))
	}
}
