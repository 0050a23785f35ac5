name: tune
engine: sim
model: demo-moe
grid: {max_batch_size: [1, 8]}
workloads: [{isl: 16, osl: 8}]
load: {concurrency: 8, requests: 8, warmup: 0}
