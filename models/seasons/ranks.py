"""Which ranks to try, and which grid point to keep."""

import pandas as pd

ETA = 0.01  # Only β·η matters at the optimum, so η stays fixed.
RANKS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24, 32, 50)
WITHIN_NOISE = 0.002


def default_ranks(n_hours: int, n_locations: int) -> tuple[int, ...]:
    """Up to half the locations, or a quarter where there are many: beyond that, signatures only copy locations."""
    most = min(max(min(n_locations // 2, 10), n_locations // 4), n_hours // 4)
    return tuple(rank for rank in RANKS if rank <= max(most, 1))


def choose_point(curves: pd.DataFrame) -> tuple[int, float]:
    """The least rank, and at it the largest β, whose held-out error is as good as the best, averaged over windows."""
    errors = curves.groupby(["rank", "beta"], as_index=False)["heldout_error"].mean()
    good = errors[errors["heldout_error"] <= errors["heldout_error"].min() * (1 + WITHIN_NOISE) + 1e-6]
    rank = good["rank"].min()
    return int(rank), float(good.loc[good["rank"] == rank, "beta"].max())
