# SIMULATED, no GPU needed: gpt-oss-120b on 4 x H100, with attention DP and without,
# for one user and for many. EP 3 cannot divide four GPUs, and is skipped.
name: sim-attention-dp
engine: sim
model: openai/gpt-oss-120b
gpu: H100
server:
  tp: 4
  max_batch_size: 128
  native:
    stream_interval: 10
    cuda_graph_config: {enable_padding: true}
grid:
  attention_dp: [false, true]
  ep: [3, 4]
workloads:
  - {isl: 256, osl: 64}
load:
  concurrency: [1, 16, 128]
  requests: "${max(4, 2 * concurrency)}"
  warmup: 1
