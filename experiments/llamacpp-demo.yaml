# Real llama.cpp on the CPU, with a 30 MB mixture-of-experts model of random
# weights. Speed depends on a model's shape and not on its weights, so the
# measurements are real although the text is noise. `make demo` writes the model.
name: llamacpp-demo
engine: llamacpp
model: tiny-moe.gguf
server:
  max_seq_len: 256
  native: {threads: 1}      # leaves a core for the load generator
grid:
  max_batch_size: [1, 4, 8]   # slots
  max_num_tokens: [32, 512]   # tokens per step
workloads:
  - {isl: 48, osl: 24}
load:
  concurrency: [1, 4, 8]
  requests: "${max(6, 2 * concurrency)}"
  warmup: 2
slo: {ttft_p50_ms: 250, tpot_p50_ms: 15}
