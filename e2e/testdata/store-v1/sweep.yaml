name: sweep
engine: sim
model: demo-moe
variants:
  - {max_batch_size: 4, kv_fraction: 0.8}
  - {max_batch_size: 1, native: {no_such_key: 1}}
workloads: [{isl: 32, osl: 8}]
load: {concurrency: [1, 4], requests: 4, warmup: 0}
