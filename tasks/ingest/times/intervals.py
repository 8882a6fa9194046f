"""How long the periods of a table of counts are, and which end of them its times mark."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.ingest.settings import CountSource
from cityrhythm.tasks.ingest.times.zones import DAY, MINUTE

DAILY = 1440
_COMMON_SHARE = 0.1
_ENOUGH_GAPS = 6


@dataclass(frozen=True)
class Clocks:
    """A table's distinct local times in minutes, and whether any was written as 0:00 or as 24:00."""

    minutes: np.ndarray
    has_0: bool
    has_24: bool

    @classmethod
    def of(cls, local: np.ndarray, clock: np.ndarray) -> Clocks:
        return cls(pd.unique(local // MINUTE), bool((clock == 0).any()), bool((clock == DAY).any()))

    @classmethod
    def together(cls, parts: Sequence[Clocks]) -> Clocks:
        minutes = np.unique(np.concatenate([part.minutes for part in parts]))
        return cls(minutes, any(part.has_0 for part in parts), any(part.has_24 for part in parts))


class Interval(NamedTuple):
    """For the rows of a table that do not state their own length. `is_given` if the study sets it."""

    minutes: int
    marks_end: bool
    is_given: bool


def find_interval(own: Clocks, whole: Clocks, source: CountSource, where: str) -> Interval:
    """A table with few times goes by all the source's tables together, `whole`."""
    clocks = own if len(own.minutes) > _ENOUGH_GAPS else whole
    marks = own if own.has_0 or own.has_24 else whole
    from_1_to_24 = marks.has_24 and not marks.has_0 and not source.day_starts_at
    marks_end = source.time_marks == "end" if source.time_marks else from_1_to_24
    if source.minutes:
        return Interval(source.minutes, marks_end, True)
    gaps, n = np.unique(np.diff(clocks.minutes), return_counts=True)
    if not len(gaps):
        return Interval(60 if (clocks.minutes % DAILY).any() else DAILY, marks_end, False)
    minutes = int(gaps[n >= min(_COMMON_SHARE * n.sum(), n.max())][0])
    if abs(minutes - DAILY) <= 60 or (minutes > DAILY and len(clocks.minutes) <= _ENOUGH_GAPS):
        minutes = DAILY
    if DAILY % minutes:
        raise StudyError(
            f"{where}: its times are mostly {minutes:,} minutes apart, which does not divide a day. "
            "Counts must be daily or finer; if they are, set counts.minutes to the length of one."
        )
    return Interval(minutes, marks_end, False)
