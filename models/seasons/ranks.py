"""Which ranks to try, and which grid point to keep."""

import pandas as pd

ETA = 0.01  # Only β·η matters at the optimum, so η stays fixed.
RANKS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24, 32, 50)
# As good as the best: within this share of its error, and of all that the grid gains. Sparse counts are mostly noise.
OF_ERROR, OF_GAIN = 0.002, 0.01


def default_ranks(n_hours: int, n_locations: int) -> tuple[int, ...]:
    """Up to half the locations, or a quarter where there are many: beyond that, signatures only copy locations."""
    most = min(max(min(n_locations // 2, 10), n_locations // 4), n_hours // 4)
    return tuple(rank for rank in RANKS if rank <= max(most, 1))


def choose_point(curves: pd.DataFrame) -> tuple[int, float]:
    """The least rank, and at it the largest β, whose held-out error is as good as the best, averaged over windows."""
    errors = curves.groupby(["rank", "beta"], as_index=False)["heldout_error"].mean()
    by_rank = errors.groupby("rank")["heldout_error"].min()
    best, gain = by_rank.min(), by_rank.iloc[0] - by_rank.min()
    good = errors[errors["heldout_error"] <= best + min(OF_ERROR * best, OF_GAIN * gain) + 1e-6]
    rank = good["rank"].min()
    return int(rank), float(good.loc[good["rank"] == rank, "beta"].max())
