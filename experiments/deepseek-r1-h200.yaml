# From a public report: DeepSeek-R1 on 8 x H200 gave 296 tokens/s where about
# 10,000 was published. The token budget was the length of a prompt, so one
# decoding request left no room for the next prompt on its GPU. `infersweep plan`
# shows that without a GPU; a run finds a budget and KV fraction that fit together.
name: deepseek-r1-h200
engine: trtllm-bench
model: deepseek-ai/DeepSeek-R1
gpu: H200
server:
  tp: 8
  ep: 8
  attention_dp: true
  max_batch_size: 128       # per GPU, so 1,024 in all
grid:
  max_num_tokens: [1127, 1151, 2048]   # 1151 holds a prompt beside 127 decodes
  kv_fraction: [0.7, 0.8]              # short of memory? Lower this, not the budget
baseline:                   # the reported settings
  max_num_tokens: 1024
  kv_fraction: 0.7
  load: {concurrency: 1024, requests: 128, warmup: 0}
workloads:
  - {isl: 1024, osl: 2048}
load: {concurrency: 1024, requests: 5120, warmup: 0}
