"""Small tables in any format, as pandas text: station lists, networks, POIs, and the head of a large file."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.files import SourceFile
from cityrhythm.tasks.ingest import values
from cityrhythm.tasks.ingest.columns import locate, require
from cityrhythm.tasks.ingest.formats import open_sheets
from cityrhythm.tasks.ingest.settings import Column, FileFormat
from cityrhythm.tasks.ingest.sheets import Sheet, is_total, rows_of_data


def read_text_table(
    file: SourceFile,
    expected: Sequence[Column | str] = (),
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    max_rows: int | None = None,
    only_expected: bool = False,
) -> pd.DataFrame:
    """Trimmed text, with "" in empty cells, indexed by the row numbers that a spreadsheet shows.

    `expected` names help to find the header, and the table among several; they are not required. `sheet` names a
    worksheet or a member of a zip. `only_expected` drops the other columns, to save memory.
    """
    columns = [Column.model_validate(column) for column in expected]
    best, most_found = None, -1
    with open_sheets(file, columns, FileFormat(encoding=encoding, sheet=sheet)) as sheets:
        for candidate in sheets:
            found = [positions for column in columns if (positions := locate(candidate.header, column))]
            if candidate.has_rows and len(found) > most_found:
                kept = (
                    {position for positions in found for position in positions}
                    if only_expected and len(found) == len(columns)
                    else None
                )
                best, most_found = _frame(candidate, kept, max_rows), len(found)
            if most_found == len(columns):
                break
    if best is None or best.empty:
        raise StudyError(
            f'{file.name}: "{sheet}" is absent or empty.' if sheet else f"{file.name}: the table is empty."
        )
    return best


def _frame(sheet: Sheet, kept: set[int] | None, max_rows: int | None) -> pd.DataFrame:
    positions = [position for position, name in enumerate(sheet.header) if name and (not kept or position in kept)]
    frames, first_row, ends_in_total = [], sheet.first_row, False
    for batch in sheet.batches():
        rows = np.flatnonzero(rows_of_data(batch, sheet.header))[:max_rows]
        if len(broken := rows[batch.broken[rows]]) and max_rows is None:
            raise StudyError(
                f"{sheet.name}: row {first_row + broken[0]} has more cells than the header, or a quote left open. "
                "Put quotes around text that holds the separator."
            )
        cells = {position: batch.cells[position].take(rows).to_pandas() for position in positions}
        frames.append(pd.DataFrame(cells, index=range(len(rows))).set_axis(pd.Index(first_row + rows, name="row")))
        first_row += len(batch)
        ends_in_total = is_total(batch, rows[-1]) if len(rows) else ends_in_total
        if max_rows is not None and sum(map(len, frames)) >= max_rows:
            break
    if not frames:
        return pd.DataFrame()
    table = pd.concat(frames).set_axis([sheet.header[position] for position in positions], axis="columns")
    return table.iloc[: len(table) - ends_in_total].iloc[:max_rows]


def has_column(table: pd.DataFrame, column: Column | str) -> bool:
    return locate(list(table.columns), column) is not None


def get_column(table: pd.DataFrame, column: Column | str, where: str, setting: str) -> pd.Series:
    """A column by a name in any case or spacing. `where` is the file's name, and `setting` the key to correct."""
    first, *others = (table.iloc[:, position] for position in require(list(table.columns), column, where, setting))
    return first.str.cat(others, sep=values.JOINER) if others else first


def _arrow(text: Iterable[str]) -> pa.Array:
    array = pa.array(text if isinstance(text, pd.Series) else list(text), pa.string(), from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def normalise_ids(text: pd.Series, aliases: Mapping[str, str] | None = None) -> pd.Series:
    """Ids as the canonical tables spell them, and missing where blank. `aliases` is `study.stations.aliases`."""
    ids = values.on_distinct(lambda cells: values.clean_ids(cells, aliases), _arrow(text))
    return pd.Series(ids.to_pandas().array, index=text.index, name=text.name, dtype="str")


def parse_numbers(text: pd.Series, where: str, setting: str = "decimal", decimal: str | None = None) -> pd.Series:
    """Floats, NaN where there is no number. If the values leave the decimal mark in doubt, `setting` is named."""
    cells = _arrow(text)
    numbers = values.to_numbers(cells, decimal or values.decimal_mark(cells, where, setting))
    return pd.Series(numbers, index=text.index, name=text.name)


def parse_degrees(text: pd.Series) -> pd.Series:
    """Coordinates, or any numbers too small for a thousands mark. NaN where there is no number."""
    return pd.Series(values.to_degrees(_arrow(text)), index=text.index, name=text.name)
