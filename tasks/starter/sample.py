"""The first rows of the user's tables, and what each column looks like."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.files import SourceFile
from cityrhythm.tasks.ingest.formats import open_sheets
from cityrhythm.tasks.ingest.settings import FileFormat
from cityrhythm.tasks.ingest.tables import normalise_ids, parse_degrees, read_text_table
from cityrhythm.tasks.ingest.values import NO_VALUE
from cityrhythm.tasks.starter import words
from cityrhythm.tasks.starter.words import Words

SAMPLE_ROWS = 5_000
MOST = 0.9


@dataclass(frozen=True)
class Table:
    """`sheet` is given where the file holds several tables."""

    file: SourceFile
    sheet: str | None = None

    @property
    def name(self) -> str:
        return f"{self.file.name}/{self.sheet}" if self.sheet else self.file.name

    def read(self, max_rows: int = SAMPLE_ROWS) -> pd.DataFrame:
        cells = read_text_table(self.file, sheet=self.sheet, max_rows=max_rows)
        return cells.loc[:, ~cells.columns.duplicated()]


@dataclass(frozen=True, eq=False)
class Field:
    """A column of a sample."""

    name: str
    text: pd.Series

    @cached_property
    def words(self) -> list[str]:
        return words.words_in(self.name)

    def says(self, *vocabularies: Words) -> bool:
        return any(vocabulary.fullmatch(word) for vocabulary in vocabularies for word in self.words)

    @cached_property
    def side(self) -> int:
        """-1 if the name speaks of a trip's start, 1 of its end, and 0 of both or neither."""
        return self.says(words.END) - self.says(words.START)

    @property
    def is_id(self) -> bool:
        return "id" in (*self.words[:1], *self.words[-1:])

    @cached_property
    def filled(self) -> pd.Series:
        return self.text[~self.text.isin(NO_VALUE)]

    @cached_property
    def ids(self) -> pd.Series:
        return normalise_ids(self.filled).dropna()

    @cached_property
    def distinct(self) -> set[str]:
        return set(self.ids.unique())

    @cached_property
    def numbers(self) -> pd.Series:
        """Right but for thousands marks, which make a number smaller."""
        return parse_degrees(self.filled.str.replace(r"[.,](\d{3})([.,])", r"\1\2", regex=True)).dropna()

    @property
    def is_numeric(self) -> bool:
        return _most(len(self.numbers), len(self.filled))

    @cached_property
    def is_whole(self) -> bool:
        whole = self.filled.str.fullmatch(r"-?\d+([.,]0+)?|\d{1,3}(\D\d{3})+")
        return self.is_numeric and _most(whole.sum(), len(whole))

    @property
    def is_unique(self) -> bool:
        return len(self.distinct) >= MOST * len(self.text)

    def covers(self, ids: set[str]) -> float:
        """The share of `ids` that this column holds."""
        return len(self.distinct & ids) / max(len(ids), 1)


@dataclass(frozen=True)
class Sample:
    """Rows of tables that share a header."""

    tables: tuple[Table, ...]
    cells: pd.DataFrame

    @cached_property
    def fields(self) -> list[Field]:
        return [Field(str(name), text) for name, text in self.cells.items()]

    @property
    def header(self) -> list[str]:
        return list(self.cells.columns)

    @property
    def name(self) -> str:
        others = len(self.tables) - 1
        return self.tables[0].name + (f" and {others:,} more" if others else "")


def _most(n: int, among: int) -> bool:
    """One odd cell is allowed even in a short column."""
    return n > among / 2 and n >= min(MOST * among, among - 1)


def take_samples(files: Iterable[SourceFile], unused: list[str]) -> list[Sample]:
    """One sample for each header, from the first and last table that have it. Unreadable files go in `unused`."""
    by_header: dict[tuple[str, ...], list[Table]] = {}
    for file in files:
        try:
            for table, header in list(_tables_in(file)):
                by_header.setdefault(header, []).append(table)
        except StudyError as error:
            unused.append(str(error))
    samples = []
    for tables in by_header.values():
        try:
            rows = [table.read() for table in dict.fromkeys([tables[0], tables[-1]])]
            samples.append(Sample(tuple(tables), pd.concat(rows, ignore_index=True)))
        except StudyError as error:
            unused.append(str(error))
    return samples


def _tables_in(file: SourceFile) -> Iterator[tuple[Table, tuple[str, ...]]]:
    with open_sheets(file, (), FileFormat()) as sheets:
        headers = {sheet.name: tuple(sheet.header) for sheet in sheets if sheet.header and sheet.has_rows}
    if not headers:
        raise StudyError(f"{file.name}: the table is empty.")
    if len(set(headers.values())) == 1:
        yield Table(file), next(iter(headers.values()))
    else:
        yield from ((Table(file, name.removeprefix(f"{file.name}/")), header) for name, header in headers.items())


def first_saying(fields: Iterable[Field], *vocabularies: Words) -> Field | None:
    return next((field for field in fields if field.says(*vocabularies)), None)


def names(fields: Sequence[Field]) -> str | list[str]:
    """A role's columns, as the study file spells them."""
    return fields[0].name if len(fields) == 1 else [field.name for field in fields]


def coordinates_in(fields: Sequence[Field]) -> dict[str, Field]:
    """Both of latitude and longitude, or neither."""

    def degrees(vocabulary: Words, most: int) -> Field | None:
        named = (field for field in fields if field.says(vocabulary) and field.is_numeric)
        return next((f for f in named if f.numbers.abs().median() <= most and (f.numbers % 1).any()), None)

    latitude = degrees(words.LATITUDE, 90) or degrees(words.Y, 90)
    longitude = degrees(words.LONGITUDE, 180) or degrees(words.X, 180)
    return {"latitude": latitude, "longitude": longitude} if latitude and longitude else {}


def telling_apart(keys: Sequence[Field], candidates: Sequence[Field]) -> list[Field]:
    """The candidates that explain why rows repeat their `keys`, most telling first."""

    def repeats(more: Sequence[Field]) -> int:
        return int(pd.concat([field.text for field in (*keys, *more)], axis=1, ignore_index=True).duplicated().sum())

    chosen: list[Field] = []
    while candidates and (left := repeats(chosen)):
        best = min(candidates, key=lambda field: (repeats([*chosen, field]), len(field.distinct)))
        if repeats([*chosen, best]) >= MOST * left:
            break
        chosen.append(best)
    return chosen
