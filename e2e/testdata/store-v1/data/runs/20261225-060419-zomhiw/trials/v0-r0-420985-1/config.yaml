enable_iter_perf_stats: true
kv_cache_config:
  free_gpu_memory_fraction: 0.8
max_batch_size: 4
