"""Checks that pandas, Polars and DuckDB agree on the stored tables and on every export."""

import csv
import datetime

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.ipc

duckdb.execute("set TimeZone = 'UTC'")
from_file, from_stream = pa.ipc.open_file("out.arrow").read_all(), pa.ipc.open_stream("out.arrows").read_all()


def by_pandas(frame):
    return pa.Table.from_pandas(frame)


def by_duckdb(source):
    return pa.table(duckdb.sql(f"select * from {source}"))


typed = {"dtype_backend": "pyarrow"}
stored = {
    "pandas": by_pandas(pd.read_parquet("data/results", **typed)),
    "polars": pl.read_parquet("data/results/*.parquet").to_arrow(),
    "duckdb": by_duckdb("'data/results/*.parquet'"),
}
exported = {
    "pandas parquet": by_pandas(pd.read_parquet("out.parquet", **typed)),
    "pandas arrow": by_pandas(pd.read_feather("out.arrow", **typed)),
    "pandas csv": by_pandas(pd.read_csv("out.csv", engine="pyarrow", **typed)),
    "polars parquet": pl.read_parquet("out.parquet").to_arrow(),
    "polars arrow": pl.read_ipc("out.arrow").to_arrow(),
    "polars stream": pl.read_ipc_stream("out.arrows").to_arrow(),
    "polars csv": pl.read_csv("out.csv", try_parse_dates=True).to_arrow(),
    "duckdb parquet": by_duckdb("'out.parquet'"),
    "duckdb arrow": by_duckdb("from_file"),
    "duckdb stream": by_duckdb("from_stream"),
    "duckdb csv": by_duckdb("'out.csv'"),
}

expected = stored["pandas"].sort_by("point_id")
for name, table in (stored | exported).items():
    table = table.sort_by("point_id")
    for column in ("started_at", "output_tps", "requests_ok", "kv_fraction", "status"):
        assert table[column].to_pylist() == expected[column].to_pylist(), (name, column)
    assert table["started_at"][0].as_py().utcoffset() == datetime.timedelta(0), name
    assert pa.types.is_int64(table["requests_ok"].type) and table["requests_ok"].null_count == 2, name
    if name in exported:
        assert pa.types.is_int64(table["knob.native.stream_interval"].type), name
        assert pa.types.is_float64(table["knob.kv_fraction"].type), name
        assert pa.types.is_boolean(table["knob.chunked_prefill"].type), name
        assert True in table["on_front"].to_pylist() and False in table["on_front"].to_pylist(), name

for table in ("requests", "telemetry"):
    counts = {len(pd.read_parquet(f"data/{table}")), len(pl.read_parquet(f"data/{table}/*.parquet"))}
    assert counts == {len(by_duckdb(f"'data/{table}/*.parquet'"))} != {0}, table

with open("out.csv", newline="") as file:
    assert {row["experiment"] for row in csv.DictReader(file)} == {"'=1+1"}
