"""Opening a file as one or more sheets. The format is known by the content, never by the name."""

import bz2
import codecs
import errno
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator, Sequence
from compression import zstd
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from itertools import chain, islice
from pathlib import PurePosixPath
from typing import IO, Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.files import SourceFile
from cityrhythm.tasks.ingest import delimited, limits
from cityrhythm.tasks.ingest.delimited import Span
from cityrhythm.tasks.ingest.settings import Column, FileFormat
from cityrhythm.tasks.ingest.sheets import BATCH_ROWS, HEAD_ROWS, Batch, Sheet, find_header, tidy_header
from cityrhythm.tasks.ingest.values import mask, trim

_PARQUET, _ZIP, _XLS = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh9": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
    codecs.BOM_UTF32_LE: lambda stream: pa.transcoding_input_stream(pa.PythonFile(stream, "r"), "utf-32", "utf-8"),
    codecs.BOM_UTF16_LE: lambda stream: pa.transcoding_input_stream(pa.PythonFile(stream, "r"), "utf-16", "utf-8"),
    codecs.BOM_UTF16_BE: lambda stream: pa.transcoding_input_stream(pa.PythonFile(stream, "r"), "utf-16", "utf-8"),
}
_DAMAGE = (
    EOFError,
    UnicodeError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
    pa.ArrowInvalid,
    CalamineError,
)
_OF_THE_FILE = (None, errno.EINVAL)  # A damaged zip makes its reader seek before the start.
_NOT_TABLES = {".pdf", ".md", ".html", ".json", ".xml", ".doc", ".docx", ".png", ".jpg"}
_MAX_NESTING = 4
_BATCH_CELLS = 4_000_000


class _Unpacked(io.RawIOBase):
    """A stream that refuses to unpack past the limits."""

    def __init__(self, stream: Any, request: _Request) -> None:
        self.stream, self.request = stream, request

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.stream.read(len(buffer))
        self.request.spend(len(data))
        buffer[: len(data)] = data
        return len(data)


@dataclass
class _Request:
    file: SourceFile
    expected: Sequence[Column]
    options: FileFormat
    spans: Sequence[Span] | None
    unpacked_bytes: int = 0

    def spend(self, n_bytes: int) -> None:
        self.unpacked_bytes += n_bytes
        if self.unpacked_bytes > limits.FREE_UNPACKED_BYTES:
            self.allow(self.unpacked_bytes)

    def allow(self, n_bytes: int, most: int = limits.MAX_UNPACKED_BYTES) -> None:
        if n_bytes > min(most, max(limits.FREE_UNPACKED_BYTES, limits.MAX_PACKING_RATIO * self.file.size_bytes)):
            raise StudyError(
                f"{self.file.name}: it unpacks to more than {most >> 30} GB or {limits.MAX_PACKING_RATIO} times its "
                "size, which is the limit. Unpack it, or save it as CSV."
            )

    def wants(self, member: str) -> bool:
        return self.options.sheet in (None, member, PurePosixPath(member).name)


@contextmanager
def open_sheets(
    file: SourceFile, expected: Sequence[Column], options: FileFormat, spans: Sequence[Span] | None = None
) -> Generator[Iterator[Sheet]]:
    """A file's sheets, each to be read before the next. `expected` columns help to find a header below a title."""
    try:
        with file.folder.open(file.filename) as stream:
            yield _sheets(stream, file.name, _Request(file, expected, options, spans))
    except (*_DAMAGE, OSError) as error:
        if isinstance(error, PermissionError):
            raise StudyError(f"{file.name}: no permission to read it.") from None
        # The system's own faults, such as a full disk or a lost connection, are not the file's.
        if isinstance(error, ConnectionError | TimeoutError) or getattr(error, "errno", None) not in _OF_THE_FILE:
            raise
        if "Cell limit exceeded" in str(error):
            raise StudyError(
                f"{file.name}: a worksheet spans too many cells. Clear stray ones, or save it as CSV."
            ) from None
        raise StudyError(f"{file.name}: the file is damaged, locked or cut short. Export or fetch it again.") from None


def split(file: SourceFile) -> list[list[Span]] | list[None]:
    """Shares of a file that workers can read apart: blocks of plain text, or row groups of Parquet."""
    with file.folder.open(file.filename) as stream:
        start = _peek(stream)
        if start.startswith(_PARQUET):
            with open_sheets(file, (), FileFormat()):
                metadata = pq.read_metadata(stream)
            sizes = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
            shares = np.cumsum([0, *sizes])[:-1] // BATCH_ROWS
            return [[(int(group), 1) for group in np.flatnonzero(shares == share)] for share in np.unique(shares)] or [
                None
            ]
        if start.startswith((_ZIP, _XLS, *_UNPACKERS)):
            return [None]
        lengths = [len(block) for block in delimited.blocks(stream, file.name)]
    spans = [(sum(lengths[:position]), length) for position, length in enumerate(lengths)]
    return [spans[:2], *([span] for span in spans[2:])]


def _peek(stream: IO[bytes]) -> bytes:
    if not stream.seekable():
        return cast(io.BufferedReader, stream).peek(8)
    start = stream.read(8)
    stream.seek(0)
    return start


def _sheets(stream: IO[bytes], name: str, request: _Request, depth: int = 0) -> Iterator[Sheet]:
    if depth > _MAX_NESTING:
        raise StudyError(f"{name}: it is packed more than {_MAX_NESTING} times over. Unpack it.")
    start = _peek(stream)
    if start.startswith((_PARQUET, _ZIP, _XLS)) and depth:
        stream = io.BytesIO(stream.read(limits.MAX_WORKBOOK_BYTES + 1))  # These formats are read from the end.
        request.allow(len(stream.getbuffer()), limits.MAX_WORKBOOK_BYTES)
    if start.startswith(_PARQUET):
        yield _parquet(stream, name, request.spans)
    elif start.startswith(_XLS):
        yield from _workbook(stream, name, request)
    elif start.startswith(_ZIP):
        yield from _archive(stream, name, request, depth)
    elif unpack := next((unpack for magic, unpack in _UNPACKERS.items() if start.startswith(magic)), None):
        yield from _sheets(io.BufferedReader(_Unpacked(unpack(stream), request)), name, request, depth + 1)
    else:
        yield delimited.open_delimited(stream, name, request.expected, request.options.encoding, request.spans)


def _archive(stream: IO[bytes], name: str, request: _Request, depth: int) -> Iterator[Sheet]:
    with zipfile.ZipFile(stream) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            request.allow(size, limits.MAX_WORKBOOK_BYTES)
            stream.seek(0)
            yield from _workbook(stream, name, request)
            return
        request.allow(size)
        for member in sorted(archive.infolist(), key=lambda member: member.filename):
            path = PurePosixPath(member.filename)
            aside = member.is_dir() or is_clutter(path.name) or path.suffix.lower() in _NOT_TABLES
            if aside or not request.wants(member.filename):
                continue
            try:
                content = archive.open(member)
            except RuntimeError, NotImplementedError:
                raise StudyError(f"{name}: it has a password or an unusual compression. Unpack it first.") from None
            with content:
                unpacked = io.BufferedReader(_Unpacked(content, request))
                yield from _sheets(unpacked, f"{name}/{member.filename}", request, depth + 1)


def is_clutter(filename: str) -> bool:
    """What macOS and Excel leave beside a file."""
    return filename.startswith((".", "~$"))


def _parquet(stream: IO[bytes], name: str, spans: Sequence[Span] | None) -> Sheet:
    file = pq.ParquetFile(stream)
    names = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]
    names = [name for name in names if not name.startswith("__index_level_")]

    def batches() -> Iterator[Batch]:
        groups = [group for group, _ in spans] if spans else None
        size = min(BATCH_ROWS, _BATCH_CELLS // max(len(names), 1))
        for batch in file.iter_batches(size, groups, names, use_threads=False):
            yield Batch([_as_text(column) for column in batch.columns], np.zeros(len(batch), bool))

    return Sheet(name, tidy_header(names), 1, file.metadata.num_rows > 0, True, batches)


def _as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_binary(column.type) or pa.types.is_fixed_size_binary(column.type) or column.type == pa.uuid():
        return pa.array([_cell_text(value) for value in column.to_pylist()], pa.string())
    if pa.types.is_timestamp(column.type) and column.type.tz:
        in_utc = column.cast(pa.timestamp(column.type.unit)).cast(pa.string())
        return pc.binary_join_element_wise(in_utc, "Z", "").fill_null("")
    text = column.cast(pa.string())
    if pa.types.is_float64(column.type):  # Long whole numbers would get an exponent.
        long = mask(pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**53)))
        text = pc.if_else(long, pc.if_else(long, column, 0).cast(pa.int64()).cast(pa.string()), text)
    return trim(text.fill_null(""))


def _workbook(stream: IO[bytes], name: str, request: _Request) -> Iterator[Sheet]:
    workbook = CalamineWorkbook.from_filelike(stream)
    for title in filter(request.wants, workbook.sheet_names):
        sheet = workbook.get_sheet_by_name(title, load_merged_cells=False)
        if sheet.start is not None:
            yield _worksheet(sheet, f"{name}/{title}" if len(workbook.sheet_names) > 1 else name, request.expected)


def _worksheet(sheet: CalamineSheet, name: str, expected: Sequence[Column]) -> Sheet:
    rows = ([_cell_text(cell) for cell in row] for row in sheet.iter_rows())
    head = list(islice(rows, HEAD_ROWS))
    position, _ = find_header(head, expected)
    header, below = tidy_header(head[position]), head[position + 1 :]

    def batches() -> Iterator[Batch]:
        remaining = chain(below, rows)
        while some := list(islice(remaining, _BATCH_CELLS // 4 // len(header) + 1)):
            cells = [trim(pa.array(column, pa.string())) for column in zip(*some, strict=True)]
            yield Batch(cells, np.zeros(len(some), bool))

    return Sheet(name, header, position + 2, any(map(any, below)), True, batches)


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return "" if cell is None else str(cell)
