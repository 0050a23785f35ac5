"""Reads a results folder, empty at first, until it has seen it grow a number of times.

Before each read it prints a line and waits for one, which lets the writer append meanwhile.
"""

import sys

import duckdb
import pandas as pd  # type: ignore[import-untyped, unused-ignore]

TYPES = {
    "point_id": "VARCHAR",
    "concurrency": "BIGINT",
    "output_tps": "DOUBLE",
    "attention_dp": "BOOLEAN",
    "started_at": "TIMESTAMP WITH TIME ZONE",
}


def check(table: pd.DataFrame) -> int:
    table = table.sort_values("concurrency")
    numbers = range(len(table))
    assert list(table.point_id) == [f"p{n}" for n in numbers]
    assert list(table.output_tps) == [n + 0.5 for n in numbers]
    assert list(table.attention_dp) == [False for _ in numbers]
    assert (table.started_at == pd.Timestamp("2025-03-04T05:06:07.123456Z")).all()
    assert (table.log_tail == "bad \ufffd byte").all()
    unset = table[["error", "num_gpus", "goodput_rps", "chunked_prefill"]]
    assert unset.isna().all(axis=None)
    assert table.columns[0] == "schema_version"
    return len(table)


def main(folder: str, growths: int) -> None:
    def query() -> duckdb.DuckDBPyRelation:
        return duckdb.read_parquet(f"{folder}/*.parquet")

    types = dict(zip(query().columns, map(str, query().types), strict=True))
    assert TYPES.items() <= types.items(), types
    assert check(pd.read_parquet(folder)) == check(query().df()) == 0
    seen = 0
    while growths:
        print(flush=True)
        sys.stdin.readline()
        count = check(query().df() if growths % 4 else pd.read_parquet(folder))
        assert count >= seen
        growths -= count > seen
        seen = count


main(sys.argv[1], int(sys.argv[2]))
