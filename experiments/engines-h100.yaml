# One model and load on three engines. kv_fraction means something different in
# each, so each has its own; compare the KV tokens that `infersweep plan` estimates.
name: engines-h100
model: Qwen/Qwen3-30B-A3B-FP8
gpu: H100
server:
  max_seq_len: 4096
  max_num_tokens: 8192
  chunked_prefill: true     # on by default in vLLM and SGLang only
variants:
  - engine: trtllm
    kv_fraction: 0.9        # of what the weights and activations leave
    native.cuda_graph_config: {enable_padding: true, max_batch_size: 256}
  - engine: vllm
    kv_fraction: 0.92       # of the GPU, for weights, activations and KV
  - engine: sglang
    kv_fraction: 0.88       # of the GPU, for weights and KV
grid:
  max_batch_size: [64, 256]
workloads:
  - {isl: 1024, osl: 256}
load:
  concurrency: [1, 16, 64, 256]
slo: {ttft_p99_ms: 2000, tpot_p99_ms: 50}
