"""Dates and clock times from text, with array arithmetic on the digits of each shape."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.ingest.times.order import DayOrder
from cityrhythm.tasks.ingest.times.shapes import Shape, read_shape, zone_names
from cityrhythm.tasks.ingest.times.zones import DAY, HOUR, NO_OFFSET, NO_TIME, SECOND
from cityrhythm.tasks.ingest.values import clean_ids, mask, on_distinct, raw_text, to_degrees

_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_MONTH_STARTS = np.arange("0000-01", "10000-02", dtype="M8[M]").astype("M8[D]").astype(np.int32)
_NUMBER = re.compile(r"(0+)(?:[.,]0*)?")
_SPREADSHEET_EPOCH = -25_569
_EPOCH_UNITS = {9: SECOND, 10: SECOND, 13: 1000, 16: 1, 19: 0.001}
_MOST_OFFSETS = 3
_LONGEST_SERVICE_DAY_HOURS = 47


@dataclass
class Times:
    """As written: `day` is midnight in microseconds, and `clock` runs from there. Either may be NO_TIME.

    `minutes` is the length of a range such as 6:00-6:59, and otherwise 0.
    """

    day: np.ndarray
    clock: np.ndarray
    offset_seconds: np.ndarray
    minutes: np.ndarray

    @classmethod
    def unread(cls, n: int) -> Times:
        return cls(np.full(n, NO_TIME), np.full(n, NO_TIME), np.full(n, NO_OFFSET, np.int32), np.zeros(n, np.int16))

    def put(self, rows: np.ndarray | slice, times: Times) -> None:
        for field in fields(self):
            getattr(self, field.name)[rows] = getattr(times, field.name)

    def written(self, day_starts_at: int = 0) -> np.ndarray:
        """Day and clock together. Clock times before the start of the service day belong to the next date."""
        written = self.day + np.maximum(self.clock, 0)
        if day_starts_at:
            written += DAY * (
                (self.clock >= 0) & (self.clock < day_starts_at * HOUR) & (self.offset_seconds == NO_OFFSET)
            )
        written[self.day == NO_TIME] = NO_TIME
        return written


@dataclass(frozen=True)
class TimeReader:
    zone: str
    order: DayOrder
    time_format: str | None = None

    def read(self, columns: Sequence[pa.Array], clock_alone: bool = False) -> Times:
        """One column; a date and a time; or these in parts, as year, month, day, hour and minute."""
        if self.time_format:
            return self._by_format(columns, self.time_format)
        if len(columns) == 1:
            return self._column(columns[0], clock_alone)
        in_parts = len(columns) > 2 and mask(pc.match_substring_regex(columns[0], r"^\d{4}(\.0)?$")).mean() > 0.5
        n_dates = 3 if in_parts else 1
        times = self._column(_join(columns[:n_dates], "-"), False)
        if len(columns) == n_dates:
            return times
        text = _join(columns[n_dates:], ":")
        clocks = self._column(_pad_clocks(text), True, own_column=True)
        clocks.day = np.where(clocks.clock == NO_TIME, NO_TIME, times.day)
        return clocks

    def _column(self, text: pa.Array, clock_alone: bool, own_column: bool = False) -> Times:
        times = self._shapes(text, clock_alone, own_column, ranges=False)
        # What follows the dash in 6:00-7:00 changes with the hour, as no offset does.
        offsets = pd.unique(times.offset_seconds[(times.offset_seconds != NO_OFFSET) & (times.offset_seconds <= 0)])
        if len(offsets) > _MOST_OFFSETS and np.ptp(offsets) > 6 * 3600:
            return self._shapes(text, clock_alone, own_column, ranges=True)
        return times

    def _shapes(self, text: pa.Array, clock_alone: bool, own_column: bool, ranges: bool) -> Times:
        times = Times.unread(len(text))
        for pattern, rows in _by_shape(text):
            # A clock time with seconds and then a dash has an offset; in a column of its own, any other is a range.
            is_range = ranges or (own_column and not re.search(r":00:00(\.0+)?-00(:?00)?$", pattern))
            shape = read_shape(pattern, clock_alone, is_range) or read_shape(pattern, clock_alone, True)
            number = _NUMBER.fullmatch(pattern)
            if shape or number:
                cells = text if isinstance(rows, slice) else text.take(rows)
                if shape:
                    times.put(rows, self._fields(cells, shape))
                elif number and not own_column:
                    times.put(rows, self._numbers(cells, len(number[1])))
        return times

    def _fields(self, text: pa.Array, shape: Shape) -> Times:
        characters = np.ascontiguousarray(raw_text(text)[1].reshape(len(text), -1).T)
        number = {name: _number(characters, span) for name, span in shape.digits.items()}
        times, valid = Times.unread(len(text)), np.ones(len(text), bool)
        if "year" in number:
            times.day = self._days(number, shape)
            valid &= times.day != NO_TIME
        if "hour" in number:
            minute, second = number.get("minute", 0), number.get("seconds", 0)
            hour = _hours(number["hour"], shape.words.get("half"))
            valid &= (hour <= _LONGEST_SERVICE_DAY_HOURS) & (minute < 60) & (second <= 60)
            if "to_hour" in number:
                hour, times.minutes = _range(hour, minute, number, shape)
            times.clock = (hour * 3600 + minute * 60 + second).astype(np.int64) * SECOND
            if "fraction" in number:
                times.clock += number["fraction"] * 10 ** (6 - len(shape.digits["fraction"]))
        if "sign" in shape.words:
            seconds = number["zone_hour"] * 3600 + number.get("zone_minute", 0) * 60
            times.offset_seconds = seconds if shape.words["sign"] == "+" else -seconds
        elif shape.words.get("zone") in zone_names(self.zone):
            times.offset_seconds[:] = zone_names(self.zone)[shape.words["zone"]]
        elif shape.words.get("zone") not in (None, "uhr", "hrs"):
            valid[:] = False
        times.day[~valid] = times.clock[~valid] = NO_TIME
        return times

    def _days(self, number: dict[str, np.ndarray], shape: Shape) -> np.ndarray:
        year = number["year"]
        if len(shape.digits["year"]) == 2:
            year = year + np.where(year < 70, 2000, 1900)
        if shape.style:
            day, month = number["first"], number["second"]
            if not self.order.day_first(shape.style, day, month):
                day, month = month, day
        else:
            day, month = number["day"], number["month"] if "month" in number else np.array(shape.month)
        months = year * 12 + month.clip(1, 12) - 1
        days = _MONTH_STARTS[months] + (day - 1)
        valid = (month >= 1) & (month <= 12) & (day >= 1) & (days < _MONTH_STARTS[months + 1])
        return np.where(valid, days.astype(np.int64) * DAY, NO_TIME)

    def _numbers(self, text: pa.Array, n_digits: int) -> Times:
        """Time since 1970 in UTC, or a spreadsheet's local days since 1900."""
        times = Times.unread(len(text))
        if n_digits in (8, 12, 14) and not (whole := clean_ids(text)).equals(text):  # 20240102.0
            return self._column(whole, False)
        if n_digits != 5 and n_digits not in _EPOCH_UNITS:
            return times
        numbers = pc.replace_substring(text, ",", ".").cast(pa.float64()).to_numpy()
        if n_digits == 10 and numbers.min() > 1.99e9:  # 2024010208 is an hour, or else a second in 2034.
            hours = self._column(pc.binary_join_element_wise(clean_ids(text), "00", ""), False)
            if (hours.day != NO_TIME).mean() > 0.9:
                return hours
        if n_digits == 5:
            instants = np.round((numbers + _SPREADSHEET_EPOCH) * 86_400).astype(np.int64) * SECOND
        else:
            instants = np.round(numbers * _EPOCH_UNITS[n_digits]).astype(np.int64)
            times.offset_seconds[:] = 0
        times.clock = instants % DAY
        times.day = instants - times.clock
        return times

    def _by_format(self, columns: Sequence[pa.Array], time_format: str) -> Times:
        coded = pc.binary_join_element_wise(*columns, " ").dictionary_encode()
        has_offset = "%z" in time_format.lower()
        try:
            parsed = pd.to_datetime(coded.dictionary.to_pandas(), format=time_format, errors="coerce", utc=has_offset)
        except (ValueError, re.error) as error:
            raise StudyError(f'time_format: "{time_format}" is not a format: {error}.') from None
        instants = parsed.dt.tz_localize(None).to_numpy("M8[us]").view(np.int64)[coded.indices.to_numpy()]
        times, read = Times.unread(len(instants)), instants != NO_TIME
        times.day[read] = instants[read] // DAY * DAY
        if re.search("%[HIXc]", time_format):
            times.clock[read] = instants[read] % DAY
        times.offset_seconds[:] = 0 if has_offset else NO_OFFSET
        # Parquet and workbooks hold real dates, which arrive here as ISO text whatever the format.
        iso = np.flatnonzero(~read & mask(pc.match_substring_regex(columns[0], r"^\d{4}-\d\d-\d\d")))
        if len(iso):
            times.put(iso, TimeReader(self.zone, self.order).read([column.take(iso) for column in columns]))
        return times


def _by_shape(text: pa.Array) -> Iterator[tuple[str, np.ndarray | slice]]:
    offsets, characters = raw_text(text)
    zeroed = characters.tobytes().translate(_DIGITS_TO_ZERO)
    first = zeroed[: offsets[1]] if len(text) else b""
    if first and zeroed == first * len(text) and (np.diff(offsets) == len(first)).all():
        yield first.decode(), slice(None)
        return
    coded = pa.StringArray.from_buffers(len(text), pa.py_buffer(offsets), pa.py_buffer(zeroed)).dictionary_encode()
    code = coded.indices.to_numpy()
    order = code.astype(np.min_scalar_type(len(coded.dictionary))).argsort(kind="stable")
    ends = np.bincount(code).cumsum()
    # The commonest shape comes first, so that it is the one to suggest the order of day and month.
    for shape in np.argsort(-np.diff(ends, prepend=0), kind="stable"):
        yield coded.dictionary[shape].as_py(), order[ends[shape - 1] if shape else 0 : ends[shape]]


def _number(characters: np.ndarray, span: range) -> np.ndarray:
    number = characters[span[0]].astype(np.int32)
    for position in span[1:]:
        number *= 10
        number += characters[position]
    return number - ord("0") * int("1" * len(span))


def _hours(hour: np.ndarray, half: str | None) -> np.ndarray:
    return np.where(hour > 12, hour, hour % 12 + 12 * (half == "p")) if half else hour


def _range(
    hour: np.ndarray, minute: np.ndarray | int, number: dict[str, np.ndarray], shape: Shape
) -> tuple[np.ndarray, np.ndarray]:
    """The first hour and the length of a range. One that ends at :59 takes in that minute."""
    until = _hours(number["to_hour"], shape.words.get("to_half")) * 60 + number.get("to_minute", 0)
    if "to_half" in shape.words and "half" not in shape.words:  # 1-2 PM, and 11-12 PM
        hour = (until - (until - hour * 60 - minute) % 720) % 1440 // 60
    until += until % 5 == 4
    return hour, ((until - hour * 60 - minute - 1) % 1440 + 1).astype(np.int16)


def _join(parts: Sequence[pa.Array], separator: str) -> pa.Array:
    if len(parts) == 1:
        return parts[0]
    padded = (on_distinct(lambda cells: pc.utf8_lpad(clean_ids(cells), 2, "0"), part) for part in parts)
    return pc.binary_join_element_wise(*padded, separator).fill_null("")


def _pad_clocks(text: pa.Array) -> pa.Array:
    """Clock times that a spreadsheet took for numbers: 8.0, 830 for 08:30, and 0.354 of a day."""

    def pad(cells: pa.Array) -> pa.Array:
        numbers = to_degrees(cells)
        if mask(pc.match_substring_regex(cells, r"^0[.,]\d{3}")).any() and np.nanmax(numbers) <= 1:
            seconds = pa.array(np.round(numbers * DAY / SECOND) % (DAY // SECOND), from_pandas=True)
            return seconds.cast(pa.int32()).cast(pa.time32("s")).cast(pa.string()).fill_null("")
        cells = clean_ids(cells).fill_null("")
        bare = pc.ascii_is_decimal(cells)
        width = pc.max(pc.binary_length(cells.filter(bare))).as_py() or 0
        return pc.if_else(bare, pc.utf8_lpad(cells, width + width % 2, "0"), cells)

    return on_distinct(pad, text)
