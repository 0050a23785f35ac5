enable_iter_perf_stats: true
max_batch_size: 1
no_such_key: 1
