"""Ids and numbers from the text of cells. Each rule runs once for each distinct value."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cityrhythm.tasks.errors import StudyError

JOINER = " | "
_PADDING = " \t\r\n\0\x1a\u00a0\u2007\u200b\u202f\u3000\ufeff"
# "NA" and "None" are absent from the first list, since they are some stations' codes and names.
_NO_ID = ("", "NULL", "null", "NaN", "nan", "\\N", "N/A", "n/a", "#N/A", "<NA>")
NO_VALUE = (*_NO_ID, "NA", "na", "None", "NaT", "-", "--", "–", "—", ".", "..", "?")

_DRESSED_ID = r"""^(?:(-?\d+)[.,]0+|="(.*)"|'(\d+))$"""
_POINT_IS_DECIMAL = r"^[-+]?(\d*\.(\d{1,2}|\d{4,})|(0|\d{4,})?\.\d+|\d{1,3}(,\d{3})+\.\d+|\d{1,3}(,\d{3}){2,})$"
_COMMA_IS_DECIMAL = _POINT_IS_DECIMAL.replace(r"\.", "@").replace("(,", r"(\.").replace("@", ",")
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$"


def trim(text: pa.Array) -> pa.Array:
    return pc.utf8_trim(text, _PADDING)


def raw_text(text: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Where each value starts, from 0, and the bytes of them all."""
    _, starts, data = text.buffers()
    offsets = np.frombuffer(starts, np.int32)[text.offset : text.offset + len(text) + 1]
    return offsets - offsets[0], np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]


def on_distinct(function: Callable[[pa.Array], pa.Array], text: pa.Array) -> pa.Array:
    coded = text.dictionary_encode()
    return function(coded.dictionary).take(coded.indices)


def mask(truth: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """A NumPy mask in which null is false."""
    return truth.fill_null(False).to_numpy(zero_copy_only=False)


def among(text: pa.Array, values: Iterable[str]) -> np.ndarray:
    return mask(pc.is_in(text, pa.array(list(values), text.type)))


def blank_where(condition: np.ndarray, values: pa.Array) -> pa.Array:
    return pc.if_else(condition, pa.scalar(None, values.type), values) if condition.any() else values


def _replace_among(likely: np.ndarray, text: pa.Array, pattern: str, replacement: str) -> pa.Array:
    """Patterns are slow, so they are tried only where a cheap test says that they may match."""
    if not likely.any():
        return text
    return pc.replace_with_mask(text, likely, pc.replace_substring_regex(text.filter(likely), pattern, replacement))


def clean_ids(text: pa.Array, aliases: Mapping[str, str] | None = None) -> pa.Array:
    """Without what spreadsheets add: `12.0`, ` 12` and `="12"` are `12`; `007` and `5379.10` stay. Blank is null."""
    ids = trim(text)
    if not mask(pc.string_is_ascii(ids)).all():
        ids = pc.replace_substring(pc.utf8_normalize(ids, "NFC"), "\u00a0", " ")
    dressed = mask(pc.ends_with(ids, "0")) | mask(pc.ends_with(ids, '"')) | mask(pc.starts_with(ids, "'"))
    ids = _replace_among(dressed, ids, _DRESSED_ID, r"\1\2\3")
    ids = blank_where(among(ids, _NO_ID), ids)
    if not aliases:
        return ids
    old, new = (clean_ids(pa.array(list(side), ids.type)) for side in (aliases, aliases.values()))
    return pc.coalesce(new.take(pc.index_in(ids, old, skip_nulls=True)), ids)


def recode(function: Callable[[pa.Array], pa.Array], text: pa.Array) -> pa.DictionaryArray:
    """`on_distinct`, with each distinct result held once."""
    coded = text.dictionary_encode()
    if (changed := function(coded.dictionary)).equals(coded.dictionary):
        return coded
    merged = changed.dictionary_encode()
    return pa.DictionaryArray.from_arrays(merged.indices.take(coded.indices), merged.dictionary, safe=False)


def codes(ids: pa.DictionaryArray) -> np.ndarray:
    """Positions in the dictionary, and -1 for null."""
    return ids.indices.fill_null(-1).to_numpy()


def spread(of_distinct: np.ndarray, ids: pa.DictionaryArray) -> np.ndarray:
    """For each row, what was worked out for its value. Null gets zero or false."""
    return np.append(of_distinct, np.zeros(1, of_distinct.dtype))[codes(ids)]


def comparable(text: pa.Array) -> pa.Array:
    """Cells without what saving a file again changes: case, the decimal mark, and zeros at a number's end."""
    cells = clean_ids(blank_where(among(text, NO_VALUE), text))
    cells = pc.replace_substring(pc.utf8_lower(cells), ",", ".")
    return _replace_among(mask(pc.ends_with(cells, "0")), cells, r"^(-?\d+\.\d*[1-9])0+$", r"\1")


def is_rounded(ids: pa.Array) -> np.ndarray:
    """Long numbers that a spreadsheet cut to `1.23457E+15`, which makes many ids one."""
    if ord("+") not in raw_text(ids)[1]:
        return np.zeros(len(ids), bool)
    return mask(pc.match_substring_regex(ids, r"^\d([.,]\d+)?[eE]\+\d+$"))


def is_one_of(text: pa.Array, values: Iterable[str]) -> np.ndarray:
    """Whether cells hold any of the study's values, compared as ids, without case or a final full stop."""

    def key(cells: pa.Array) -> pa.Array:
        plain = pc.utf8_lower(pc.utf8_normalize(clean_ids(cells).fill_null(""), "NFKC"))
        return pc.replace_substring_regex(plain, r"(\pL)\.$", r"\1")

    listed = key(pa.array(list(values), text.type))
    if not len(listed):
        return np.zeros(len(text), bool)
    return mask(on_distinct(lambda cells: pc.is_in(key(cells), listed), text))


def _tidy_numbers(text: pa.Array) -> pa.Array:
    text = pc.replace_substring(pc.utf8_normalize(trim(text), "NFKC"), "−", "-")
    text = pc.replace_substring_regex(text, r"^(?:\(([\d.,' ]+)\)|([\d.,' ]+)-)$", r"-\1\2")  # As in accounts
    return pc.replace_substring_regex(text, r"(\d)[ '’](\d{3})", r"\1\2")


def _as_floats(text: pa.Array) -> pa.Array:
    numbers = blank_where(~mask(pc.match_substring_regex(text, _NUMBER)), text).cast(pa.float64())
    return blank_where(~mask(pc.is_finite(numbers)), numbers)


def decimal_mark(text: pa.Array, where: str, setting: str) -> str:
    """Whether decimals follow a point or a comma. Alone, `1,234` is a thousand and more; `1.234` is refused."""
    text = _tidy_numbers(text.unique())
    point, comma = (mask(pc.match_substring_regex(text, rule)).sum() for rule in (_POINT_IS_DECIMAL, _COMMA_IS_DECIMAL))
    if point or comma:
        return "." if point >= comma else ","
    doubtful = text.filter(pc.match_substring_regex(text, r"^[-+]?\d{1,3}\.\d{3}$"))
    if len(doubtful):
        raise StudyError(
            f'{where}: "{doubtful[0]}" may be a fraction or thousands. '
            f'Set {setting} = "." for a fraction, or "," for thousands.'
        )
    return "."


def to_numbers(text: pa.Array, decimal: str) -> np.ndarray:
    """Floats, with NaN for anything that is not a finite number."""
    group = "," if decimal == "." else "."

    def parse(cells: pa.Array) -> pa.Array:
        cells = _tidy_numbers(cells)
        grouped = pc.match_substring_regex(cells, rf"^[-+]?[1-9]\d{{0,2}}([{group}]\d{{3}})+([{decimal}]\d*)?$")
        cells = pc.if_else(grouped, pc.replace_substring(cells, group, ""), cells)
        cells = blank_where(mask(pc.match_substring(cells, group)), cells)
        return _as_floats(pc.replace_substring(cells, decimal, "."))

    return on_distinct(parse, text).to_numpy(zero_copy_only=False)


def to_degrees(text: pa.Array) -> np.ndarray:
    """Coordinates, in which a comma can only be a decimal mark."""
    degrees = on_distinct(lambda cells: _as_floats(pc.replace_substring(_tidy_numbers(cells), ",", ".")), text)
    return degrees.to_numpy(zero_copy_only=False)
