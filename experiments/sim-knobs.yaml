# SIMULATED: the four headline knobs on a small made-up model, with no GPU. The
# largest KV fraction runs out of memory once the token budget is large too.
name: sim-knobs
engine: sim
model: demo-moe
grid:
  max_batch_size: [4, 64]
  max_num_tokens: [1024, 8192]
  kv_fraction: [0.8, 0.99]
  moe_backend: [CUTLASS, TRITON]
workloads:
  - {isl: 256, osl: 32}
load:
  concurrency: [1, 8, 32]
  requests: "${max(5, 3 * concurrency)}"
  warmup: 2
slo: {ttft_p50_ms: 100, tpot_p50_ms: 10}
