# From a public report: gpt-oss-120b on 4 x H100 gave 112.6 tokens/s for one
# user. Those settings are built for throughput: under attention DP a lone request
# has one GPU do all its attention. This traces the curve from 1 user to 1,024,
# with attention DP and without.
name: gpt-oss-h100
engine: trtllm
model: openai/gpt-oss-120b
gpu: H100
server:
  tp: 4
  max_batch_size: 256
  max_num_tokens: 32768
  max_seq_len: 128000
  kv_fraction: 0.9
  chunked_prefill: true
  moe_backend: TRITON       # the backend for MXFP4 on Hopper
  native: {stream_interval: 10, num_postprocess_workers: 4, trust_remote_code: true}
  env: {TRTLLM_ENABLE_PDL: "1"}
baseline: {attention_dp: true, ep: 4}   # the reported settings
variants:
  - {name: tensor-parallel, ep: 1}
  - {name: expert-parallel, ep: 4}
  - {name: attention-dp, ep: 4, attention_dp: true}
grid:
  native.cuda_graph_config.enable_padding: [true]
  native.cuda_graph_config.max_batch_size: [256]
workloads:
  # Completions, not chat: forcing a length past the end of a turn can trip the chat parser.
  - {isl: 1000, osl: 1000}
load:
  concurrency: [1, 8, 64, 256, 1024]
  requests: "${5 * concurrency}"
  warmup: "${concurrency}"
slo: {tpot_p99_ms: 50}
