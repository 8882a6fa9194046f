"""Overlapping exports count once."""

import numpy as np
import pandas as pd
import pyarrow as pa


def find_repeats(table: pa.Table) -> np.ndarray:
    """True for the rows to drop.

    Of rows that are the same in every cell, as many stay as any one file has, since a group may share a card. Of rows
    with one trip id, the last stays: a later export may correct an earlier one.
    """
    hashes, repeats = table["hash"].to_numpy(), np.zeros(len(table), bool)
    in_order = np.sort(hashes)
    if not len(shared := in_order[1:][in_order[1:] == in_order[:-1]]):
        return repeats
    rows = np.flatnonzero(pd.Series(hashes).isin(shared))
    rows = rows[np.argsort(-table["id"].to_numpy()[rows])]
    copies = pd.DataFrame({"hash": hashes[rows], "sheet": table["sheet"].to_numpy()[rows]})
    copy = copies.groupby(["hash", "sheet"], sort=False).cumcount()
    if "has_id" in table.column_names:
        copy[table["has_id"].to_numpy()[rows]] = 0
    repeats[rows] = copies.assign(copy=copy).duplicated(["hash", "copy"])
    return repeats
