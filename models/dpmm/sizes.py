"""The minimum size r: as a count or a share, on a sample, and once everyone is assigned."""

import math
from numbers import Integral, Real

import numpy as np

_FEWEST_SAMPLED = 10


def as_count(min_size: float, n_riders: int) -> int:
    """A whole number is a count of riders, and a float a share of them."""
    if isinstance(min_size, Integral) and min_size >= 1:
        return int(min_size)
    if isinstance(min_size, Real) and 0 < min_size <= 1:
        return max(1, math.ceil(round(min_size * n_riders, 6)))
    raise ValueError(f"min_size is a whole number of riders, or a float share above 0 and up to 1, not {min_size!r}.")


def represented(n_eligible: int, n_riders: int) -> int:
    """How many riders a fit may count on to fall into its segments in proportion.

    Those with too few trips may fall unevenly, so they count only as far as it takes to reach half of all riders.
    """
    return max(n_eligible, n_riders // 2)


def in_sample(min_size: int, n_sampled: int, n_represented: int) -> int:
    """The minimum for a fit on a sample: a standard error higher, and enough riders to give a segment a shape."""
    share = n_sampled / n_represented
    expected = min_size * share
    safe = math.ceil(expected + math.sqrt(expected * (1 - share)))
    return min(n_sampled, min_size, max(safe, _FEWEST_SAMPLED))


def large_enough(sizes: np.ndarray, min_size: int) -> np.ndarray:
    """The segments to keep, largest first. By the luck of a sample, one may fall short once everyone is assigned."""
    order = np.argsort(-sizes, kind="stable")
    return order[: max(1, np.count_nonzero(sizes >= min_size))]
