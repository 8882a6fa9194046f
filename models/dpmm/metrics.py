"""Scores for any partition of riders, in one space that does not depend on the method that made it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from cityrhythm.models.dpmm.words import mode_counts
from cityrhythm.models.trips import Trips

# Pseudo-trips on every station and hour of every segment (Jeffreys' prior).
_SMOOTHING = 0.5


class Separation(NamedTuple):
    """Eq. 17. `ch` is the standard Calinski–Harabasz index, and `ch_unweighted` the printed one, without sizes.

    A figure that the partition leaves undefined, such as CH for a single segment, is NaN.
    """

    rmsstd: float
    rs: float
    ch: float
    ch_unweighted: float


class ShareSpace:
    """Each rider's origin × destination × hour shares on stations. Only cells that someone uses take up a column."""

    def __init__(self, trips: Trips) -> None:
        shape = (len(trips.stations), len(trips.stations), len(trips.times))
        cells, column = np.unique(
            np.ravel_multi_index((trips.origin, trips.destination, trips.time), shape), return_inverse=True
        )
        shares = trips.count / trips.trips_per_rider[trips.rider]
        self.shares = sparse.csr_array((shares, column, trips.offsets), shape=(trips.n_riders, len(cells)))
        self._n_dimensions = float(np.prod(shape))

    def separation(self, labels: ArrayLike) -> Separation:
        members = membership(labels)
        (n_segments, n_riders), sizes = members.shape, members.sum(axis=1)
        sums, centre = members @ self.shares, self.shares.mean(axis=0)
        centre_norms = sums.power(2).sum(axis=1) / sizes**2
        # ‖c − g‖² = ‖c‖² − 2·c·g + ‖g‖², so no centre is ever held densely.
        distances = np.maximum(centre_norms - 2 * (sums @ centre) / sizes + centre @ centre, 0)
        squares = self.shares.data @ self.shares.data
        between, within = (
            np.float64(spread if spread > 1e-12 * squares else 0)
            for spread in (sizes @ distances, squares - sizes @ centre_norms)
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            variance = within / (n_riders - n_segments)
            scale = (n_segments - 1) * variance if n_segments > 1 and between else np.nan
            return Separation(
                rmsstd=float(np.sqrt(variance / self._n_dimensions)),
                rs=float(between / (between + within)),
                ch=float(between / scale),
                ch_unweighted=float(distances.sum() / scale),
            )


class HeldOut:
    """The two parts of one `Trips.split`."""

    def __init__(self, training: Trips, heldout: Trips) -> None:
        if not all(getattr(training, name).equals(getattr(heldout, name)) for name in ("riders", "stations", "times")):
            raise ValueError("Training and held-out trips need the same riders, stations and times: use `Trips.split`.")
        self._modes = list(zip(mode_counts(training), mode_counts(heldout), strict=True))
        self._n_trips = heldout.n_trips

    def log_likelihood(self, labels: ArrayLike) -> float:
        """The mean log probability of a held-out trip, under smoothed multinomials of its rider's segment.

        The labels should come from the training trips alone.
        """
        members, total = membership(labels), 0.0
        for seen, unseen in self._modes:
            smoothed = (members @ seen).toarray() + _SMOOTHING
            total += (members @ unseen).multiply(np.log(smoothed / smoothed.sum(axis=1, keepdims=True))).sum()
        return float(total / self._n_trips) if self._n_trips else np.nan


def membership(labels: ArrayLike) -> sparse.csr_array:
    """Segments × riders, with a row for each label that occurs, in rising order."""
    codes = np.unique(labels, return_inverse=True)[1]
    return sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))


def elbow(x: ArrayLike, y: ArrayLike) -> int | None:
    """The point of a curve that lies farthest above the line between its ends, or None if it has no bend."""
    x, y = np.asarray(x, float), np.asarray(y, float)
    if len(x) < 3 or x.min() == x.max() or not np.isfinite(y).all():
        return None
    ends = [x.argmin(), x.argmax()]
    height = y - np.interp(x, x[ends], y[ends])
    return int(height.argmax()) if height.max() > 1e-9 * np.ptp(y) else None
