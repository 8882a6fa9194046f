"""Overlapping exports count once."""

import numpy as np
import pandas as pd
import pyarrow as pa

from cityrhythm.tasks.ingest.hashes import mix
from cityrhythm.tasks.ingest.values import codes


def find_repeats(table: pa.Table) -> np.ndarray:
    """True for the rows to drop.

    Of rows that are the same in every cell, as many stay as any one file has, since a group may share a card. Of rows
    with one id, the last stays: a later export may correct an earlier one.
    """
    hashes, repeats = table["hash"].to_numpy(), np.zeros(len(table), bool)
    if not len(rows := _shared(hashes)):
        return repeats
    rows = rows[np.argsort(-table["id"].to_numpy()[rows])]
    copies = pd.DataFrame({"hash": hashes[rows], "sheet": table["sheet"].to_numpy()[rows]})
    copy = copies.groupby(["hash", "sheet"], sort=False).cumcount()
    copy[table["has_id"].to_numpy()[rows]] = 0
    repeats[rows] = copies.assign(copy=copy).duplicated(["hash", "copy"])
    return repeats


def count_lookalikes(table: pa.Table, time: str, station: str) -> int:
    """Rows with the rider, station and time of a row in another file, but not all its other cells."""
    sheets = table["sheet"].to_numpy()
    if not len(sheets) or sheets[0] == sheets[-1]:
        return 0
    stations = codes(table[station].combine_chunks()).astype(np.uint64)
    keys = mix(table[time].to_numpy()) + (stations << np.uint64(16)) + table["slot"].to_numpy()
    rows = _shared(keys)
    rows = rows[~table["has_id"].to_numpy()[rows]]
    alike = table.select(["rider", "sheet", "hash"]).take(rows).to_pandas().assign(key=keys[rows])
    alike = alike.drop_duplicates(["key", "hash"]).drop_duplicates(["key", "rider", "sheet"])
    return int(alike.duplicated(["key", "rider"]).sum())


def _shared(keys: np.ndarray) -> np.ndarray:
    in_order = np.sort(keys)
    twice = in_order[1:][in_order[1:] == in_order[:-1]]
    return np.flatnonzero(pd.Series(keys).isin(twice)) if len(twice) else np.zeros(0, np.int64)
