"""How far a window's counts stray from its own signatures, beyond what counting noise explains."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from cityrhythm.models.nmf.path import MAX_ITER, TOLERANCE, heldout_sums, hold_out
from cityrhythm.models.nmf.problem import Factors, Problem, row_blocks
from cityrhythm.models.nmf.solvers import Goal, solve
from cityrhythm.models.nmf.starts import scouted_start
from cityrhythm.models.seasons.days import divide
from cityrhythm.models.seasons.ranks import ETA

N_FOLDS = 5
ENOUGH_HELD_OUT = 500_000  # With so many cells scored, further folds add nothing.
SIGNIFICANCE = 0.05
# The noise correction is itself approximate, so a gap under either of these is a tie however precisely it is measured.
LEAST_GAP, LEAST_RELATIVE_GAP = 0.01, 0.05


class WeeklyErrors(NamedTuple):
    """One sum a week, over held-out cells."""

    error: np.ndarray  # (count − fit)²
    noise: np.ndarray  # The same for Poisson counts simulated from the window's own fit.
    squares: np.ndarray  # count²
    signal: np.ndarray  # count · (count − 1), whose mean is the square of the rate: the counts' size without noise.


class Recipe(NamedTuple):
    """How every window is fitted."""

    rank: int
    beta: float
    balanced: bool = True
    seed: int = 0

    def fit(self, problem: Problem) -> Factors:
        start = scouted_start(problem, self.rank, np.random.default_rng(self.seed))
        return solve(problem, start, Goal(self.beta, ETA, MAX_ITER, TOLERANCE)).factors


def weekly_errors(counts: np.ndarray, n_weeks: int, recipe: Recipe, are_counts: bool = True) -> WeeklyErrors:
    """Cross-validate a window of hours × locations that holds `n_weeks` whole weeks, and its simulated twin."""
    error, squares, total = _cross_validate(counts, recipe).reshape(3, n_weeks, -1).sum(axis=2)
    if not are_counts:
        return WeeklyErrors(error, np.zeros(n_weeks), squares, squares)
    noise = _cross_validate(_poisson_twin(counts, recipe), recipe)[0]
    return WeeklyErrors(error, noise.reshape(n_weeks, -1).sum(axis=1), squares, squares - total)


def _cross_validate(counts: np.ndarray, recipe: Recipe) -> np.ndarray:
    """3 × hours: the held-out cells' squared error, sum of squares and sum."""
    sums = np.zeros((3, len(counts)))
    for fold in range(min(N_FOLDS, -(-ENOUGH_HELD_OUT * N_FOLDS // counts.size))):
        split = hold_out(counts, recipe.seed, fold, N_FOLDS, balanced=recipe.balanced)
        found = heldout_sums(split, recipe.fit(split.training))
        sums += found.error, found.squares, np.nansum(split.heldout * split.training.scale, axis=1, dtype=float)
    return sums


def _poisson_twin(counts: np.ndarray, recipe: Recipe) -> np.ndarray:
    """Counts with the window's volume, peaks and gaps, and no disorder at all."""
    signatures, loadings = recipe.fit(Problem.of(counts, recipe.balanced))
    twin, rng = signatures @ loadings.T, np.random.default_rng([recipe.seed, 1])
    missing = np.isnan(counts)
    twin[missing] = 0
    # The penalties shrink the fit, and with it the noise, so give each location its true total back.
    twin *= divide(np.nansum(counts, axis=0, dtype=float), twin.sum(axis=0, dtype=float)).astype(np.float32)
    for rows in row_blocks(twin):
        twin[rows] = rng.poisson(twin[rows])
    twin[missing] = np.nan
    return twin


def pool_years(years: list[WeeklyErrors]) -> WeeklyErrors:
    """One season's windows as one. Each year weighs the same, however busy.

    Weeks of a year resemble each other, so with three years or more it is years that are resampled.
    """
    scaled = [np.array(year) / max(year.signal.sum(), np.finfo(float).eps) for year in years]
    return WeeklyErrors(*np.hstack([year.sum(axis=1, keepdims=True) if len(years) >= 3 else year for year in scaled]))


def rank_windows(windows: Mapping[str, WeeklyErrors]) -> pd.DataFrame:
    """`window, rank, tied, disorder, low, high, heldout_error, noise_error`, the least regular first.

    disorder² = (error − noise) / signal. A window's rank is one more than the number that are clearly above it,
    and it is tied if there is any other that it cannot be told from.
    """
    excess, spread, freedom = np.array([_jackknife(weeks) for weeks in windows.values()]).T
    disorder, margin = _root(excess), stats.t.ppf(1 - SIGNIFICANCE / 2, freedom) * spread
    variance = np.add.outer(spread**2, spread**2)
    pair_freedom = divide(variance**2, np.add.outer(*[spread**4 / freedom] * 2), otherwise=1.0)  # Welch's
    n_pairs = max(len(excess) * (len(excess) - 1) // 2, 1)
    needed = stats.t.ppf(1 - SIGNIFICANCE / 2 / n_pairs, pair_freedom) * np.sqrt(variance)
    above = np.subtract.outer(disorder**2, disorder**2) > needed
    above &= np.subtract.outer(disorder, disorder) > np.maximum(LEAST_GAP, LEAST_RELATIVE_GAP * disorder)[:, None]
    error, noise, squares, _ = np.array([np.sum(weeks, axis=1) for weeks in windows.values()]).T
    table = pd.DataFrame(
        {
            "window": list(windows),
            "rank": 1 + above.sum(axis=0),
            "tied": (above | above.T).sum(axis=0) < len(above) - 1,
            "disorder": disorder,
            "low": _root(excess - margin),
            "high": _root(np.maximum(excess, 0) + margin),
            "heldout_error": _root(divide(error, squares)),
            "noise_error": _root(divide(noise, squares)),
        }
    )
    return table.iloc[np.argsort(-excess, kind="stable")].reset_index(drop=True)


def _jackknife(weeks: WeeklyErrors) -> tuple[float, float, int]:
    """disorder², its standard error from leaving out each week in turn, and the degrees of freedom."""
    excess, signal, n_weeks = weeks.error - weeks.noise, weeks.signal, len(weeks.error)
    without_one = divide(excess.sum() - excess, signal.sum() - signal)
    return float(divide(excess.sum(), signal.sum())), float(np.std(without_one) * np.sqrt(n_weeks - 1)), n_weeks - 1


def _root(square: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(square, 0))
