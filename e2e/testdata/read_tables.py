"""Reads a data directory as an analyst would, and prints what it found."""

import json

import duckdb
import pandas as pd

results = pd.read_parquet("data/results")
[(joined,)] = duckdb.sql(
    "select count(*) from 'data/results/*.parquet' join 'data/requests/*.parquet' using (run_id, point_id)"
).fetchall()
sizes = sorted({int(size) for size in results["max_batch_size"]})
print(json.dumps({"pandas_rows": len(results), "batch_sizes": sizes, "joined_requests": joined}))
