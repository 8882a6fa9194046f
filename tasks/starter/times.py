"""The columns that say when."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.ingest.times.order import DayOrder, settle
from cityrhythm.tasks.ingest.times.parse import TimeReader, Times
from cityrhythm.tasks.ingest.times.zones import DAY, HOUR, MINUTE, NO_OFFSET, NO_TIME, SECOND
from cityrhythm.tasks.starter import words
from cityrhythm.tasks.starter.sample import MOST, Field, Sample, first_saying

_COLUMNS_SEARCHED = 100
_YEARS = np.array(["1990", "2100"], "M8[us]").view(np.int64)
_LATEST_START_OF_DAY = 8


@dataclass(frozen=True, eq=False)
class When:
    """One column, or several that make a time together."""

    fields: tuple[Field, ...]

    @cached_property
    def _read(self) -> tuple[Times, DayOrder]:
        order = DayOrder()
        columns = [pa.array(field.text.tolist(), pa.string()) for field in self.fields]
        return TimeReader("UTC", order).read(columns), order

    @property
    def times(self) -> Times:
        return self._read[0]

    @cached_property
    def seconds(self) -> pd.Series:
        """As written, and missing where unreadable."""
        written = pd.Series(self.times.written())
        return (written // SECOND).where(written.between(*_YEARS))

    @property
    def side(self) -> int:
        return self.fields[-1].side or self.fields[0].side

    @property
    def has_clock(self) -> bool:
        return bool((self.times.clock > 0).any())

    @property
    def has_offsets(self) -> bool:
        return bool((self.times.offset_seconds != NO_OFFSET).any())

    @property
    def is_regular(self) -> bool:
        """Whether the times are those of bins, and not of events."""
        clocks = self.times.clock[self.times.day != NO_TIME].clip(0)
        return bool(np.isin(clocks % (5 * MINUTE), (0, 5 * MINUTE - SECOND)).mean() >= MOST)

    @property
    def repeats(self) -> bool:
        """Whether rows share their times, as those of several locations do."""
        return bool(self.seconds.dropna().duplicated().mean() > 1 - MOST)

    @property
    def order_is_open(self) -> bool:
        try:
            settle(self._read[1].votes, [], "", "")
        except StudyError:
            return True
        return False

    @property
    def day_starts_at(self) -> int:
        """The hour at which each date's rows begin, if they run on past midnight, and otherwise 0."""
        rows = pd.DataFrame({"day": self.times.day, "clock": self.times.clock})
        rows = rows[(rows != NO_TIME).all(axis=1)].drop_duplicates()
        if len(self.fields) == 1 or rows.empty:
            return 0
        first = int(rows.groupby("day")["clock"].first().mode()[0])
        steps = ((rows["clock"] - first) % DAY).groupby(rows["day"]).diff().dropna()
        wraps = (rows.groupby("day")["clock"].last() < first).mean() > 0.5 and (steps > 0).mean() > 0.98
        return first // HOUR if wraps and first <= _LATEST_START_OF_DAY * HOUR else 0


def find_times(sample: Sample) -> list[When]:
    """Every time in a row, the likeliest to be its own first."""
    fields = [field for field in sample.fields[:_COLUMNS_SEARCHED] if len(field.filled)]
    fields = [field for field in fields if not field.says(words.NOT_WHEN)]
    dated = [when for field in fields if _is_dated(when := When((field,)))] or _date_in_parts(fields)
    dates = [when for when in dated if not when.has_clock]
    taken = {field for when in dated for field in when.fields}
    minute = first_saying((f for f in fields if len(f.words) == 1 and f.is_whole and f not in taken), words.MINUTE)
    found = [when for when in dated if when.has_clock]
    for clock in (field for field in fields if dates and field not in taken and _is_clock(field)):
        date = max(dates, key=lambda date: (date.side == clock.side, date.seconds.nunique()))
        found.append(When((*date.fields, clock, *([minute] if minute and clock.is_whole else []))))
    found = [when for when in found if when.seconds.notna().any()] + dates
    return sorted(found, key=lambda when: when.fields[0].says(words.BOOKKEEPING))


def start_and_end(times: Sequence[When], longest_hours: float) -> tuple[When, When | None]:
    """The values say which is which, since a check-out begins a bike ride but ends a train ride."""
    first = min(times, key=lambda when: (not when.has_clock, when.side != -1))
    for other in sorted(times, key=lambda when: -when.side):
        gaps = (other.seconds - first.seconds).dropna()
        is_named = other.side != first.side or "stop" in other.fields[-1].words
        is_stamp = other.fields[0].says(words.BOOKKEEPING) and not is_named
        if other.has_clock != first.has_clock or is_stamp or not gaps.any():
            continue
        # A clock time that borrows its date is earlier than the start when it is past midnight.
        in_order = max((gaps >= 0).mean(), (gaps <= 0).mean()) >= (0.75 if is_named else MOST)
        if in_order and 0 < gaps.abs().median() <= longest_hours * 3600:
            return (first, other) if gaps.median() > 0 else (other, first)
    return first, None


def has_times_for_names(sample: Sample) -> bool:
    """As when the first row is data, which may hold a rider's id."""
    header = pd.Series(sample.header, dtype="str")
    stamps = When((Field("", header[header.str.contains(r"^\d{10}$|^\d{13}$|\d\D+\d+\D+\d")]),))
    return bool(header.str.match(r"\d\d?:\d\d").any() or (len(stamps.fields[0].text) and stamps.seconds.notna().any()))


def _is_dated(when: When) -> bool:
    [field] = when.fields
    # Ids and counts can pass for days since 1900 or seconds since 1970.
    is_named = field.says(words.TIME) or (field.side and not field.says(words.STATION, words.COUNT))
    if field.is_numeric and (not is_named or field.says(words.IDENTIFIER, words.RIDER)):
        return False
    if field.is_numeric and not field.says(words.TIME) and field.numbers.median() < 1e8:
        return False
    return bool(when.seconds.notna().sum() >= 0.7 * len(field.filled))


def _is_clock(field: Field) -> bool:
    if field.is_numeric:
        low, high = field.numbers.min(), field.numbers.max()
        is_hhmm = field.is_whole and high <= 240000 and (field.numbers % 100 < 60).all()
        is_named = field.says(words.HOUR) and not field.says(words.COUNT, words.STATION)
        return bool(is_named and low >= 0 and (is_hhmm or high <= 1))
    times = TimeReader("UTC", DayOrder()).read([pa.array(field.filled.tolist(), pa.string())], clock_alone=True)
    return bool(
        (times.clock != NO_TIME).mean() >= 0.7 or (field.says(words.HOUR) and field.filled.str.match(r"\d").all())
    )


def _date_in_parts(fields: Sequence[Field]) -> list[When]:
    whole = [field for field in fields if field.is_whole and "week" not in field.words and len(field.words) <= 3]
    parts = [part for name in (words.YEAR, words.MONTH, words.DAY) if (part := first_saying(whole, name))]
    return [when] if len(set(parts)) == 3 and (when := When(tuple(parts))).seconds.notna().any() else []
