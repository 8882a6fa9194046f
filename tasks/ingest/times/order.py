"""Whether the day or the month comes first, settled from all the files that share a style of date."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from cityrhythm.tasks.errors import StudyError

# Rows that can only be day first, rows that can only be month first, and rows that the order changes.
type Votes = Mapping[str, Sequence[int]]

_MAY_BE_YEAR_FIRST = "01-02-24"
_CLEAR_MAJORITY = 10


@dataclass
class DayOrder:
    """Reads each style in the order given. Failing that it assumes one, and `settle` later says if that was right."""

    given: bool | None = None
    assumed: dict[str, bool] = field(default_factory=dict)
    votes: dict[str, list[int]] = field(default_factory=dict)

    def day_first(self, style: str, first: np.ndarray, second: np.ndarray) -> bool:
        if self.given is not None:
            return self.given
        low, high = np.minimum(first, second), np.maximum(first, second)
        possible = (low >= 1) & (low <= 12) & (high <= 31)
        cast = [int((possible & vote).sum()) for vote in (first > 12, second > 12, (high <= 12) & (low != high))]
        self.votes[style] = np.add(self.votes.get(style, 0), cast).tolist()
        likely = cast[0] > cast[1] if cast[0] or cast[1] else np.ptp(first) > np.ptp(second)
        return self.assumed.setdefault(style, bool(likely))


def add_votes(parts: Iterable[Votes]) -> dict[str, list[int]]:
    total: dict[str, list[int]] = {}
    for votes in parts:
        for style, cast in votes.items():
            total[style] = np.add(total.get(style, 0), cast).tolist()
    return total


def settle(own: Votes, others: Iterable[Votes], where: str, kind: str) -> dict[str, bool]:
    """Day first or not, for each style in a file: by its own dates, or else by the other files if they agree."""
    settled, others = {}, list(others)
    for style, cast in own.items():
        if style == _MAY_BE_YEAR_FIRST and any(cast):
            raise StudyError(
                f"{where}: in dates like {style}, the year may be first or last. "
                f'Set {kind}.day_first to true or false, or {kind}.time_format to one such as "%y-%m-%d %H:%M".'
            )
        if cast[0] or cast[1]:
            verdicts = _verdicts(cast)
        else:
            verdicts = {verdict for votes in others if style in votes for verdict in _verdicts(votes[style])}
            # Dates with points are never written month first, and 01/01 is the same either way.
            verdicts = {True} if not cast[2] or (not verdicts and "." in style) else verdicts
        if len(verdicts) != 1:
            found = "some have the day first and some the month" if verdicts else "the day or the month may be first"
            raise StudyError(f"{where}: in dates like {style}, {found}. Set {kind}.day_first to true or false.")
        settled[style] = verdicts.pop()
    return settled


def _verdicts(cast: Sequence[int]) -> set[bool]:
    """The orders that have more than a few typing errors' worth of rows."""
    votes = {True: cast[0], False: cast[1]}
    return {day_first for day_first in votes if votes[day_first] * _CLEAR_MAJORITY > votes[not day_first]}
