"""Prints a point's measurements, computed from a folder of request files and a TTFT limit."""

import json
import sys

import pandas as pd  # type: ignore[import-untyped,unused-ignore]

requests = pd.read_parquet(sys.argv[1])
ok = requests[requests.ok]
assert requests[~requests.ok][["ttft_ms", "output_tokens"]].isna().all(axis=None)
assert ok.error.isna().all()
assert (ok.itl_ms.map(len) == ok.chunks - 1).all()

seconds = requests.ended_s.max() - requests.sent_s.min()
latencies = {
    "ttft": 1000 * (ok.first_token_s - ok.sent_s),
    "tpot": 1000 * (ok.last_token_s - ok.first_token_s) / (ok.output_tokens - 1),
    "itl": ok.itl_ms.explode().astype(float),
    "e2e": 1000 * (ok.last_token_s - ok.sent_s),
}
row = {
    "requests_ok": len(ok),
    "requests_failed": len(requests) - len(ok),
    "duration_s": seconds,
    "input_tokens": ok.input_tokens.sum(),
    "output_tokens": ok.output_tokens.sum(),
    "request_rps": len(ok) / seconds,
    "output_tps": ok.output_tokens.sum() / seconds,
    "total_tps": (ok.input_tokens + ok.output_tokens).sum() / seconds,
    "user_tps": 1000 / ok.tpot_ms.mean(),
    "user_e2e_tps": 1000 * ok.output_tokens.mean() / ok.e2e_ms.mean(),
    "goodput_rps": (ok.ttft_ms <= float(sys.argv[2])).sum() / seconds,
}
for name, values in latencies.items():
    row[f"{name}_mean_ms"] = values.mean()
    for p in (50, 90, 95, 99):
        row[f"{name}_p{p}_ms"] = values.quantile(p / 100)
print(json.dumps({name: float(value) for name, value in row.items()}))
