enable_iter_perf_stats: true
max_batch_size: 8
