"""The days that the data really covers."""

from collections.abc import Mapping

import numpy as np

type Span = tuple[int, int]

_THIN_DAY = 0.05
_MOST_STRAY_ROWS = 0.02
_LONG_GAP_DAYS = 31
_MOST_LONE_DAYS = 2


def real_span(rows_by_day: Mapping[int, int]) -> Span | None:
    """The first and last day, without stray dates: those at either end that are nearly empty, or few and far off."""
    if not rows_by_day:
        return None
    days, rows = np.array(sorted(rows_by_day.items())).T
    first = _n_stray(days, rows)
    after = len(days) - _n_stray(-days[first:][::-1], rows[first:][::-1])
    return int(days[first]), int(days[after - 1])


def _n_stray(days: np.ndarray, rows: np.ndarray) -> int:
    before, n_stray = rows.cumsum() / rows.sum(), 0
    for cut in range(1, len(days)):
        gap = days[cut] - days[cut - 1]
        if before[cut - 1] > 10 * _MOST_STRAY_ROWS:
            break
        few = before[cut - 1] <= _MOST_STRAY_ROWS
        thin = rows[n_stray:cut].max() < _THIN_DAY * np.median(rows[cut : cut + 7])
        lone = cut - n_stray <= _MOST_LONE_DAYS and gap > (_LONG_GAP_DAYS if few else 366)
        if (few and thin) or lone:
            n_stray = cut
    return n_stray
