"""Valid rows between reading and merging, stored so that a job reads only its own riders or locations.

Every rider or location falls in one of 65,536 slots. A pile is an Arrow file sorted by slot, in small batches.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa

from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.urls import is_remote

N_SLOTS = 2**16
_BATCH_ROWS = 4096


@dataclass(frozen=True)
class Pile:
    """`sheet` and `source` number its table and its section of the study. Its rows' ids count from `first_id`."""

    folder: Folder
    name: str
    sheet: int
    source: int
    first_id: int


def slots_of(hashes: np.ndarray) -> np.ndarray:
    return (hashes >> np.uint64(48)).astype(np.uint16)


def share_slots(n_shares: int) -> list[range]:
    return [range(N_SLOTS * share // n_shares, N_SLOTS * (share + 1) // n_shares) for share in range(n_shares)]


def write_pile(folder: Folder, name: str, table: pa.Table, kept: np.ndarray) -> None:
    """Store the kept rows of a table that has the columns `slot` and `row`."""
    rows = np.flatnonzero(kept)
    slots = table["slot"].to_numpy()[rows]
    order = slots.argsort(kind="stable")
    table = table.take(rows[order]).replace_schema_metadata({"firsts": slots[order[::_BATCH_ROWS]].tobytes().hex()})
    with folder.open(name, "wb") as file, pa.ipc.new_file(file, table.schema) as writer:
        writer.write_table(table, _BATCH_ROWS)


def read_piles(piles: Sequence[Pile], shares: Sequence[range]) -> Iterator[pa.Table | None]:
    """For each of these adjoining shares of slots: its rows in the piles' order, with `id`, `sheet` and `source`."""
    cuts = [shares[0].start, *(slots.stop for slots in shares)]
    pieces = [_read_pile(pile, cuts) for pile in piles]
    for share in range(len(shares)):
        found = [(pile, tables[share]) for pile, tables in zip(piles, pieces, strict=True) if len(tables[share])]
        yield _in_one_chunk(found) if found else None


def _in_one_chunk(found: Sequence[tuple[Pile, pa.Table]]) -> pa.Table:
    whole = pa.concat_tables([table for _, table in found], promote_options="default").combine_chunks()
    about = np.array([(pile.first_id, pile.sheet, pile.source) for pile, _ in found]).T
    first_id, sheet, source = (np.repeat(values, [len(table) for _, table in found]) for values in about)
    added = {
        "id": first_id + whole["row"].to_numpy(),
        "sheet": sheet.astype(np.int32),
        "source": source.astype(np.int16),
    }
    return pa.table({name: whole[name] for name in whole.column_names if name != "row"} | added)


def _read_pile(pile: Pile, cuts: Sequence[int]) -> list[pa.Table]:
    folder = pile.folder
    # Arrow reads its own files several times faster than Python's, which tells with a pile for each day of a year.
    with folder.open(pile.name) if is_remote(folder.url) else pa.memory_map(folder.path(pile.name)) as file:
        reader = pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(use_threads=False))
        firsts = np.frombuffer(bytes.fromhex(reader.schema.metadata[b"firsts"].decode()), np.uint16)
        first, after = np.searchsorted(firsts, [cuts[0], cuts[-1]])
        table = pa.Table.from_batches(map(reader.get_batch, range(max(first - 1, 0), after)), reader.schema)
    return [table[first:after] for first, after in pairwise(np.searchsorted(table["slot"].to_numpy(), cuts))]
