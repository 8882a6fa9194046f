"""A table inside a file, whatever the format: its header, and its rows as text."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cityrhythm.tasks.ingest.columns import locate
from cityrhythm.tasks.ingest.settings import Column
from cityrhythm.tasks.ingest.values import mask, trim

HEAD_ROWS = 60
BATCH_ROWS = 500_000

_TOTAL = re.compile(r"((grand )?totale?s?|sum|summe|gesamt|合计|总计)\W*", re.IGNORECASE)


@dataclass(frozen=True)
class Batch:
    """Consecutive rows, blank ones too. `broken` marks those that do not fit the header."""

    cells: list[pa.Array]
    broken: np.ndarray

    def __len__(self) -> int:
        return len(self.broken)

    def in_slices(self, n_rows: int) -> Iterator[Batch]:
        for first in range(0, len(self), n_rows):
            yield Batch([cells[first : first + n_rows] for cells in self.cells], self.broken[first : first + n_rows])


@dataclass(frozen=True)
class Sheet:
    """`first_row` is the number that a spreadsheet shows beside the first row of data. `typed` cells were numbers."""

    name: str
    header: list[str]
    first_row: int
    has_rows: bool
    typed: bool
    batches: Callable[[], Iterator[Batch]]


def tidy_header(names: Sequence[str]) -> list[str]:
    cleaned = trim(pa.array(names, pa.string())).to_pylist()
    return [unicodedata.normalize("NFC", " ".join(name.split())) for name in cleaned]


def find_header(head: Sequence[Sequence[str]], expected: Sequence[Column]) -> tuple[int, tuple[int, ...]]:
    """Which of the first rows is the header, and a score to compare ways of splitting them by.

    It is the row with most of the expected names. Failing that, it is the first that is about as full as the table.
    """
    filled = [sum(bool(cell.strip()) for cell in row) for row in head]
    typical = int(np.median([count for count in filled if count] or [0]))
    best, best_score = 0, (-1, -1)
    for position, row in enumerate(head):
        found = sum(locate(row, column) is not None for column in expected) if filled[position] else 0
        score = (found, int(filled[position] > 0 and filled[position] >= max(0.8 * typical, min(typical, 2))))
        if score > best_score:
            best, best_score = position, score
        if best_score == (len(expected), 1):
            break
    fitting = sum(len(row) == len(head[best]) > 1 for row in head[best:])
    return best, (best_score[0], fitting, filled[best] if head else 0)


def rows_of_data(batch: Batch, header: Sequence[str]) -> np.ndarray:
    """False for blank rows and for the header again, as where exports were pasted together."""
    blank, heading = ~batch.broken, np.ones(len(batch), bool)
    for cells, name in zip(batch.cells, header, strict=True):
        if blank.any():
            blank &= pc.binary_length(cells).to_numpy() == 0
        if heading.any():
            heading &= mask(pc.equal(cells, name))
    return ~(blank | heading)


def is_total(batch: Batch, row: int) -> bool:
    first = next(filter(None, (cells[row].as_py() for cells in batch.cells)), "")
    return bool(_TOTAL.fullmatch(first))


def is_remark(batch: Batch, row: int) -> bool:
    """A total, or words alone on a line, as exports put below a table."""
    first, *others = [text for cells in batch.cells if (text := cells[row].as_py())] or [""]
    return is_total(batch, row) or (not others and " " in first and not first[0].isdigit())
