"""Local time and UTC, both as microseconds since 1970."""

from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

SECOND = 1_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86_400 * SECOND
NO_TIME = np.iinfo(np.int64).min
NO_OFFSET = np.iinfo(np.int32).min

_QUARTER = 15 * MINUTE  # Clocks change on the quarter hour.
_KNOWN_QUARTERS = (-70 * 35_064, 230 * 35_064)


class Instants(NamedTuple):
    """`utc` goes by the offset before any clock change, and `utc + shift` by the one after.

    So `shift` is positive in the hour that is repeated, negative in the one that is skipped, and otherwise 0.
    """

    utc: np.ndarray
    shift: np.ndarray


def to_utc(written: np.ndarray, offset_seconds: np.ndarray, zone: str) -> Instants:
    """Times with NO_OFFSET are in `zone`."""
    code, quarters = _quarters(written)
    before, after = _offsets(quarters - DAY, zone), _offsets(quarters + DAY, zone)
    fits_before, fits_after = (_offsets(quarters - offset, zone) == offset for offset in (before, after))
    offset = np.where(fits_after & ~fits_before, after, before)[code]
    shift = np.where(fits_before == fits_after, before - after, 0)[code]
    if (given := offset_seconds != NO_OFFSET).any():
        offset[given], shift[given] = offset_seconds[given].astype(np.int64) * SECOND, 0
    absent = written == NO_TIME
    offset[absent], shift[absent] = 0, 0
    return Instants(written - offset, shift)


def to_local(utc: np.ndarray, zone: str) -> np.ndarray:
    code, quarters = _quarters(utc)
    return np.where(utc == NO_TIME, NO_TIME, utc + _offsets(quarters, zone)[code])


def midnight(day: int, zone: str) -> int:
    """When a local day begins, in UTC."""
    return int(to_utc(np.array([day * DAY]), np.array([NO_OFFSET]), zone).utc[0])


def day_number(day: date) -> int:
    return (day - date(1970, 1, 1)).days


def as_date(day: int) -> date:
    return date.fromordinal(date(1970, 1, 1).toordinal() + day)


def settle_clock_change(start: Instants, end: Instants) -> tuple[np.ndarray, np.ndarray]:
    """Where a clock change gives a trip's ends two readings, take the shortest trip that does not run backwards."""
    rows = np.flatnonzero(((start.shift != 0) | (end.shift != 0)) & (start.utc != NO_TIME) & (end.utc != NO_TIME))
    starts = start.utc[rows] + np.outer([0, 0, 1, 1], start.shift[rows])
    ends = end.utc[rows] + np.outer([0, 1, 0, 1], end.shift[rows])
    best = np.where(ends >= starts, ends - starts, np.inf).argmin(axis=0), np.arange(len(rows))
    start.utc[rows], end.utc[rows] = starts[best], ends[best]
    return start.utc, end.utc


def _quarters(times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    code, distinct = pd.factorize(times // _QUARTER)
    return code, distinct.clip(*_KNOWN_QUARTERS) * _QUARTER


def _offsets(utc: np.ndarray, zone: str) -> np.ndarray:
    instants = pd.DatetimeIndex(utc.view("M8[us]"), tz="UTC")
    return instants.tz_convert(zone).tz_localize(None).to_numpy().view(np.int64) - utc
