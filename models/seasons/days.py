"""The calendar that the counts lie on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

DAY_MINUTES = 1440


@dataclass(frozen=True, eq=False)
class Calendar:
    """Consecutive local dates. `holidays` names those that are one, by position."""

    dates: pd.DatetimeIndex
    holidays: dict[int, str]
    weekend_days: tuple[int, ...] = (5, 6)

    @cached_property
    def weekday(self) -> np.ndarray:
        return self.dates.day_of_week.to_numpy()

    @cached_property
    def is_weekend(self) -> np.ndarray:
        return np.isin(self.weekday, self.weekend_days)

    @cached_property
    def is_holiday(self) -> np.ndarray:
        return np.isin(np.arange(len(self.dates)), list(self.holidays))


def as_hours(cube: np.ndarray) -> np.ndarray:
    """A view of days × bins × anything as hours × anything."""
    return cube.reshape(-1, cube.shape[-1])


def divide(top: np.ndarray, bottom: np.ndarray, otherwise: float = 0.0) -> np.ndarray:
    """top / bottom where the bottom is above zero."""
    top, bottom = np.broadcast_arrays(top, bottom)
    return np.divide(top, bottom, out=np.full(top.shape, otherwise), where=bottom > 0)


def median_of_known(values: np.ndarray, at_least: int = 1) -> np.ndarray:
    """The median along the last axis without its NaNs, or NaN where too few are left. Quicker than `np.nanmedian`."""
    ordered, n_known = np.sort(values), np.count_nonzero(values == values, axis=-1, keepdims=True)
    lower, upper = (np.take_along_axis(ordered, np.maximum(n_known - half, 0) // 2, -1) for half in (1, 0))
    return np.where(n_known >= at_least, (lower + upper) / 2, np.nan)[..., 0]
