"""Finding the study's columns in a header."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.ingest.settings import Column

_LOOKS_LIKE_DATA = re.compile(r"\d+[-/.]\d+[-/.]\d+|\d:\d\d|\d{7}")
_NAMES_SHOWN = 40


@lru_cache(maxsize=65_536)
def plain_name(name: str) -> str:
    """A name without case, accents, spaces or punctuation, which exports change freely."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold())) or name


def locate(header: Sequence[str], column: Column | str) -> tuple[int, ...] | None:
    """The positions of the first of a role's alternatives that the header has."""
    for names in Column.model_validate(column).any:
        found = [_positions(header, name) for name in names]
        if all(found):
            return tuple(positions[0] for positions in found)
    return None


def _positions(header: Sequence[str], name: str) -> list[int]:
    exact = [position for position, heading in enumerate(header) if heading == name]
    return exact or [position for position, heading in enumerate(header) if plain_name(heading) == plain_name(name)]


def require(header: Sequence[str], column: Column | str, where: str, setting: str) -> tuple[int, ...]:
    """Like `locate`, with the standard message for a column that is missing or there twice."""
    column = Column.model_validate(column)
    if positions := locate(header, column):
        for name in (header[position] for position in positions):
            if list(header).count(name) > 1:
                raise StudyError(f'{where}: two columns are called "{name}". Rename the one that {setting} is not.')
        return positions
    absent = dict.fromkeys(name for names in column.any for name in names if not _positions(header, name))
    wanted = " or ".join(f'"{name}"' for name in absent)
    advice = f"Set {setting} in the study file."
    if len(column.any) == 1 and len(absent) < len(column.any[0]):
        advice += " A list joins columns; for other names of one column, write { any = [...] }."
    raise StudyError(f"{where}: no column {wanted}. {_describe(header)} {advice}")


def _describe(header: Sequence[str]) -> str:
    names = [name for name in header if name]
    # A first row of data would put a rider's id in the message.
    if any(_LOOKS_LIKE_DATA.search(name) for name in names):
        return "Its first row holds data, so add a row of column names."
    if not all(name.replace("\n", "").isprintable() for name in names):
        return "It is not a table in a format that can be read."
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return f"It has: {', '.join(name[:60] for name in names[:_NAMES_SHOWN])}{more}."
