# From a public report: Qwen3-30B-A3B-FP8 on one H800 gave 2,653 tokens/s and a
# mean TTFT of 411 s. All 10,000 requests were sent at once, so that TTFT is time in
# the queue. Why each step was slow is not known: this tests the cost of streaming
# every token, and the size of the KV cache, at bounded concurrency.
name: qwen3-h800
engine: trtllm
model: Qwen/Qwen3-30B-A3B-FP8
gpu: H800
server:
  max_batch_size: 1024
  native:
    cuda_graph_config: {enable_padding: true, max_batch_size: 1024}
baseline:                   # the reported settings and load
  load: {request_rate: inf, requests: 10000}
variants:
  - {name: every-token, native.stream_interval: 1}
  - {name: batched-stream, native.stream_interval: 10, native.num_postprocess_workers: 4}
grid:
  kv_dtype: [auto, fp8]
workloads:
  # The report's mean lengths. With its dataset on disk, use {dataset: sharegpt, path: FILE}.
  - {isl: 221, osl: 203}
load:
  concurrency: [32, 256, 1024]
slo: {ttft_p99_ms: 2000, tpot_p99_ms: 100}
