"""Whether new days fit the stored signatures as well as the fitted days did."""

import numpy as np
from scipy.optimize import nnls

from cityrhythm.models.nmf.scores import RowSums
from cityrhythm.models.seasons.days import divide

N_REWEIGHTINGS = 3
FLOOR = 1e-4  # Of the fit's energy: an error of 1% is never a misfit, even on data that was fitted exactly.


def usual_error(sums: RowSums, n_days: int) -> np.ndarray:
    """(a, b) such that a day's squared error is typically a · Σfit + b · Σfit²: counting noise, and disorder."""
    error, size = _by_day(sums, n_days)
    busy = size[:, 0] > 0
    error, size = error[busy], size[busy]
    expected = size[:, 1]
    for _ in range(N_REWEIGHTINGS):
        # Errors grow with their own size, so each day is weighed by what is expected of it.
        terms = nnls(size / expected[:, None], error / expected)[0] + [0, FLOOR]
        expected = size @ terms
    return terms * max(np.median(error / expected), 0.5)


def daily_misfit(sums: RowSums, n_days: int, terms: np.ndarray) -> np.ndarray:
    """Each day's error over the usual error at its volume: about 1 while the signatures hold. NaN without traffic."""
    error, size = _by_day(sums, n_days)
    return np.sqrt(divide(error, size @ terms, otherwise=np.nan))


def _by_day(sums: RowSums, n_days: int) -> tuple[np.ndarray, np.ndarray]:
    error, level, energy = (values.reshape(n_days, -1).sum(axis=1) for values in (sums.error, sums.level, sums.energy))
    return error, np.column_stack([level, energy])
