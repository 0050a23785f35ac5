# SIMULATED, no GPU needed: the trap of deepseek-r1-h200.yaml in small. With a token
# budget equal to the prompt, each GPU serves one request at a time; a few tokens
# more let the batch fill.
name: sim-token-budget
engine: sim
model: deepseek-ai/DeepSeek-R1
gpu: H200
server: {tp: 8, ep: 8, attention_dp: true, max_batch_size: 8, kv_fraction: 0.8}
grid:
  max_num_tokens: [128, 131, 135]   # batches of 1, 4 and 8 per GPU
workloads:
  - {isl: 128, osl: 32}
load: {concurrency: 64, requests: 64, warmup: 0}
