"""Sorting and writing tables of coded text and times."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.ingest.times.zones import NO_TIME, SECOND
from cityrhythm.tasks.ingest.values import codes


def ranked(text: pa.ChunkedArray | pa.Array) -> pa.DictionaryArray:
    """Coded so that the codes sort as the text does. The dictionary holds only what occurs."""
    coded = (text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text).dictionary_encode()
    used = np.flatnonzero(np.bincount(codes(coded) + 1, minlength=1)[1:])
    order = used[pc.sort_indices(coded.dictionary.take(used)).to_numpy()]
    rank = np.zeros(len(coded.dictionary), np.int32)
    rank[order] = np.arange(len(order))
    return pa.DictionaryArray.from_arrays(pa.array(rank).take(coded.indices), coded.dictionary.take(order), safe=False)


def order_by(group: np.ndarray, time: np.ndarray, then: Sequence[np.ndarray]) -> np.ndarray:
    """`np.lexsort` by group, time and then the rest, several times faster: only the ties are sorted in full."""
    key = (group.astype(np.int64) << 33) + time // SECOND
    order = key.argsort()
    key = key[order]
    same = key[1:] == key[:-1]
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same)) if len(key) else order
    rows = order[tied]
    order[tied] = rows[np.lexsort([*(values[rows] for values in reversed(then)), time[rows], key[tied]])]
    return order


def run_starts(*keys: np.ndarray) -> np.ndarray:
    """True for each row of sorted keys that differs from the one before."""
    starts = np.zeros(len(keys[0]), bool)
    starts[:1] = True
    for key in keys:
        starts[1:] |= key[1:] != key[:-1]
    return starts


def timestamps(times: np.ndarray, kind: pa.DataType) -> pa.Array:
    absent = times == NO_TIME
    return pa.array(times, mask=absent if absent.any() else None).view(kind)


def write_part(out: Folder, name: str, table: pa.Table) -> None:
    """Coded text is written as it is, which is quick, and reads back as plain text."""
    times = {field.name: "DELTA_BINARY_PACKED" for field in table.schema if pa.types.is_timestamp(field.type)}
    coded = [name for name in table.column_names if name not in times]
    with out.open(name, "wb") as file:
        pq.write_table(
            table, file, store_schema=False, write_statistics=False, use_dictionary=coded, column_encoding=times
        )
