"""What `infersweep pareto` does, in pandas: reads only the columns needed, and prints the front's size."""

import pandas as pd

GROUP = ["workload", "gpu", "harness", "source", "model"]
AXES = ["output_tps_per_gpu", "user_e2e_tps"]


def main() -> None:
    wanted = ["experiment", "point_id", "cell_id", "started_at", "status", "knobs", *GROUP, *AXES]
    rows = pd.read_parquet("data/results", columns=wanted)
    rows = rows.sort_values("started_at").drop_duplicates(["experiment", "point_id"], keep="last")
    cells = rows[rows.status == "ok"].groupby([*GROUP, "cell_id"])[AXES].median().sort_values(AXES, ascending=False)
    fastest_so_far = cells.user_e2e_tps.groupby(GROUP).cummax().groupby(GROUP).shift(fill_value=0)
    print((cells.user_e2e_tps > fastest_so_far).sum())


main()
