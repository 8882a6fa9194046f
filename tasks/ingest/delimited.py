"""Delimited text, in blocks that end where a row ends, so that each can be parsed alone."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from charset_normalizer import from_bytes
from pyarrow import csv as arrow_csv

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.ingest.limits import MAX_LINE_BYTES
from cityrhythm.tasks.ingest.settings import Column
from cityrhythm.tasks.ingest.sheets import HEAD_ROWS, Batch, Sheet, find_header, tidy_header
from cityrhythm.tasks.ingest.values import mask, trim

BLOCK_BYTES = 32 * 2**20
type Span = tuple[int, int]

_DELIMITERS = ",;\t|"
_LINES_IN_A_CELL = 200
_ANOTHER_SCRIPT = re.compile(rb"[\xa1-\xff]{4}")  # No Western word has four accents in a row.


@dataclass(frozen=True)
class Dialect:
    """`spaced` is for `a, "b, c"`, which only the slower parser reads."""

    delimiter: str
    n_columns: int
    n_fields: int
    spaced: bool


def blocks(stream: IO[bytes], name: str) -> Iterator[bytes]:
    """The stream in pieces of whole rows. The first is small, for those who need only the head."""
    rest, size = b"", min(2 * MAX_LINE_BYTES, BLOCK_BYTES)
    while fresh := stream.read(size):
        block = rest + fresh
        end, size = len(block) if len(fresh) < size else _last_row_end(block), BLOCK_BYTES
        if len(block) - end > MAX_LINE_BYTES:
            raise StudyError(f"{name}: a line is longer than {MAX_LINE_BYTES >> 20} MB, so this is not a table.")
        rest = block[end:]
        if end:
            yield block[:end]
    if rest:
        yield rest


def _last_row_end(block: bytes) -> int:
    newline = b"\n" if b"\n" in block else b"\r"
    last = end = block.rfind(newline, 0, len(block) - (newline == b"\r")) + 1
    quotes = block.count(b'"', 0, end) if b'"' in block else 0
    for _ in range(_LINES_IN_A_CELL):
        if not end or last - end > MAX_LINE_BYTES // 2:
            break
        if quotes % 2 == 0:
            return end
        before = block.rfind(newline, 0, end - 1) + 1
        quotes, end = quotes - block.count(b'"', before, end), before
    return last  # The odd quote is a stray one.


def to_utf8(block: bytes, name: str, encoding: str | None) -> bytes:
    """`encoding` is that of text that is not UTF-8, so that one series may hold both."""
    if block.isascii():
        return block
    candidates = ["utf_8", *([encoding] if encoding else ["cp1252", "latin_1"])]
    matches = from_bytes(block, cp_isolation=candidates, threshold=np.inf, preemptive_behaviour=False)
    if not matches:
        raise StudyError(f"{name}: the text is not in {encoding or 'UTF-8'}. Check `encoding` in the study file.")
    match = min(matches, key=lambda match: match.encoding != "utf_8")
    if match.encoding != "utf_8" and not encoding and b"\0" not in block and _ANOTHER_SCRIPT.search(block):
        raise StudyError(f'{name}: the text is not in UTF-8. Set `encoding` in the study file, as in "gb18030".')
    return str(match).encode()


def open_delimited(
    stream: IO[bytes], name: str, expected: Sequence[Column], encoding: str | None, spans: Sequence[Span] | None
) -> Sheet:
    """With `spans` (offset and length of blocks), the sheet's batches are those blocks alone."""
    raw = blocks(stream, name)
    first = to_utf8(next(raw, b""), name, encoding).removeprefix(b"\xef\xbb\xbf")
    lines = first.splitlines(keepends=True)[: 5 * HEAD_ROWS]
    present = [delimiter for delimiter in _DELIMITERS if any(delimiter.encode() in line for line in lines)]
    heads = {delimiter: _head(lines, delimiter) for delimiter in present or ","}
    choices = {delimiter: find_header([row for row, _ in head], expected) for delimiter, head in heads.items()}
    delimiter = max(choices, key=lambda candidate: choices[candidate][1])
    position = choices[delimiter][0]
    (names, header_lines), *below = heads[delimiter][position:] or [([], 0)]
    header = tidy_header(names)
    widths = [len(row) for row, _ in below if any(row)]
    body = first[sum(map(len, lines[:header_lines])) :]
    n_fields = max(len(header), int(np.median(widths or [0])), 1)
    spaced = delimiter != "\t" and f'{delimiter} "'.encode() in first
    dialect = Dialect(delimiter, len(header), n_fields, spaced)

    def chosen() -> Iterator[bytes]:
        for offset, length in spans or ():
            stream.seek(offset)
            yield to_utf8(stream.read(length), name, encoding) if offset else body

    def batches() -> Iterator[Batch]:
        texts = chosen() if spans else chain([body], (to_utf8(block, name, encoding) for block in raw))
        return (parse_block(text, dialect) for text in texts if text and header)

    has_rows = bool(body.strip(b" \t\r\n\x1a" + delimiter.encode())) or len(first) > MAX_LINE_BYTES
    return Sheet(name, header if any(header) else [], position + 2, has_rows, False, batches)


def _head(lines: list[bytes], delimiter: str) -> list[tuple[list[str], int]]:
    """The first rows, each with the number of lines up to its end."""
    reader = csv.reader((line.decode() for line in lines), delimiter=delimiter, skipinitialspace=True)
    rows = []
    try:
        for row in islice(reader, HEAD_ROWS):
            rows.append((row, reader.line_num))
    except csv.Error:  # Not this delimiter, or a quote left open, which parsing deals with.
        pass
    return rows


def parse_block(text: bytes, dialect: Dialect) -> Batch:
    batch = _from_rows(_split(text.decode(), dialect), dialect) if dialect.spaced else _parse_with_arrow(text, dialect)
    if b'"' in text and _swallowed_rows(batch, dialect):
        return _from_rows((_split_line(line.decode(), dialect) for line in text.splitlines()), dialect)
    return batch


def _parse_with_arrow(text: bytes, dialect: Dialect) -> Batch:
    ragged: dict[int, str] = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    names = [str(position) for position in range(dialect.n_fields)]
    table = arrow_csv.read_csv(
        pa.BufferReader(text),
        arrow_csv.ReadOptions(use_threads=False, column_names=names, block_size=len(text) + 1),
        arrow_csv.ParseOptions(
            delimiter=dialect.delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    cells = [trim(column.combine_chunks()) for column in table.columns]
    broken = np.zeros(len(table), bool)
    for surplus in cells[dialect.n_columns :]:
        broken |= mask(pc.not_equal(surplus, ""))
    cells = cells[: dialect.n_columns]
    if not ragged:
        return Batch(cells, broken)
    mended = _from_rows((next(_split(line, dialect), []) for line in ragged.values()), dialect)
    is_ragged = np.zeros(len(table) + len(ragged), bool)
    is_ragged[list(ragged)] = True
    order = np.where(is_ragged, len(table) + is_ragged.cumsum(), (~is_ragged).cumsum()) - 1
    cells = [pa.concat_arrays(pair).take(order) for pair in zip(cells, mended.cells, strict=True)]
    return Batch(cells, np.concatenate([broken, mended.broken])[order])


def _split(text: str, dialect: Dialect) -> Iterator[list[str]]:
    try:
        yield from csv.reader(io.StringIO(text, newline=""), delimiter=dialect.delimiter, skipinitialspace=True)
    except csv.Error:  # One enormous cell: `_swallowed_rows` is shown its lines.
        yield [text, *["?"] * dialect.n_columns]


def _split_line(line: str, dialect: Dialect) -> list[str]:
    row = next(_split(line + "\n", dialect), [])
    left_open = bool(row) and row[-1].endswith("\n")
    return [*row, *["?"] * dialect.n_columns] if left_open else row


def _from_rows(rows: Iterable[list[str]], dialect: Dialect) -> Batch:
    """Short rows are padded, since spreadsheets drop empty cells at a row's end."""
    width = dialect.n_columns
    flat, broken = [], []
    for row in rows:
        flat += row[:width] + [""] * (width - len(row))
        broken.append(any(cell.strip() for cell in row[width:]))
    cells = trim(pa.array(flat, pa.string()))
    return Batch(
        [cells.take(np.arange(position, len(cells), width)) for position in range(width)], np.array(broken, bool)
    )


def _swallowed_rows(batch: Batch, dialect: Dialect) -> bool:
    """Whether a quote left open has taken the rows after it into one cell."""
    for cells in batch.cells:
        text = bytes(cells.buffers()[2] or b"")
        if b"\n" not in text and b"\r" not in text:
            continue
        several_lines = cells.filter(pc.match_substring_regex(cells, r"[\r\n]"))
        delimiters = pc.count_substring(several_lines, dialect.delimiter).to_numpy()
        if (delimiters >= max(dialect.n_columns - 1, 2)).any():
            return True
    return False
