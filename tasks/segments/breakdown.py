"""Segments by the columns that a study carries along, with no group under the public minimum."""

import numpy as np
import pandas as pd
import pyarrow as pa

from cityrhythm.tasks.settings import SMALLEST_PUBLIC_GROUP

BLANK = "(blank)"
OTHER = "(other)"
AND_OTHERS = "(and a few others)"
_MAX_VALUES = 20
_COUNTS = ["n_riders", "n_trips"]
_COLUMNS = {
    "column": "str",
    "segment": "int64",
    "value": "str",
    "n_riders": "int64",
    "rider_share": "float64",
    "n_trips": "int64",
    "trip_share": "float64",
}


def count_usual_values(carried: pa.Table, riders: pd.DataFrame) -> pd.DataFrame:
    """Riders and their trips by segment and by the value that most of their trips carry.

    `carried` has each trip's rider and value. `riders` has `segment` and `n_trips`, and is indexed by rider.
    """
    pairs = carried.rename_columns(["rider", "value"]).group_by(["rider", "value"], use_threads=False)
    uses = pairs.aggregate([([], "count_all")]).to_pandas().fillna({"value": BLANK})
    usual = uses.sort_values(["count_all", "value"], ascending=[False, True]).drop_duplicates("rider")
    groups = usual.join(riders, on="rider", how="inner").groupby(["segment", "value"], as_index=False)
    return groups.agg(n_riders=("n_trips", "size"), n_trips=("n_trips", "sum"))


def breakdown_table(counts: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """From each column's `count_usual_values` of all parts."""
    rows = []
    for column, parts in counts.items():
        for segment, cells in parts.groupby("segment"):
            shown = _pool_small(cells.groupby("value")[_COUNTS].sum())
            shares = shown / shown.sum()
            shown = shown.assign(rider_share=shares["n_riders"], trip_share=shares["n_trips"])
            rows += shown.reset_index(names="value").assign(column=column, segment=segment).to_dict("records")
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)


def _pool_small(cells: pd.DataFrame) -> pd.DataFrame:
    cells = cells.sort_values("n_riders", ascending=False, kind="stable")
    sizes = cells["n_riders"].to_numpy()
    n_shown = int(np.count_nonzero(sizes[:_MAX_VALUES] >= SMALLEST_PUBLIC_GROUP))
    pooled = OTHER
    if 0 < sizes[n_shown:].sum() < SMALLEST_PUBLIC_GROUP:
        if not n_shown:
            return cells[:0]
        n_shown -= 1
        pooled = f"{cells.index[n_shown]} {AND_OTHERS}"
    return cells.groupby(cells.index.where(np.arange(len(cells)) < n_shown, pooled), sort=False).sum()
