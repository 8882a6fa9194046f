"""Which stations have the same kinds of place around them."""

import math

import numpy as np
import pandas as pd
from scipy import sparse

from cityrhythm.models.graphs.graph import StationGraph

_BLOCK_CELLS = 2_000_000
# Past this, links would grow faster than stations, and dividing the graph with them.
_MOST_PICKS = 30


def function_graph(
    poi: pd.DataFrame, min_similarity: float = 0.5, neighbours: int | None = None, balance: bool = True
) -> StationGraph:
    """Join stations whose counts of points of interest (stations × categories) have a similar mix.

    A link's weight is the cosine similarity, which must reach `min_similarity` (γ). Each station picks at most
    `neighbours` others, by default the square root of their number, up to 30. `balance` gives every category the same
    root mean square, or else the commonest decides alone. Stations with no points of interest are left out.
    """
    if not 0 <= min_similarity <= 1:
        raise ValueError(f"min_similarity must lie between 0 and 1, not {min_similarity}.")
    if neighbours is not None and neighbours < 1:
        raise ValueError(f"neighbours must be 1 or more, not {neighbours}.")
    poi = poi.fillna(0).sort_index()
    counts = poi.to_numpy(np.float64)
    if not (np.isfinite(counts).all() and (counts >= 0).all()):
        raise ValueError("Counts of points of interest must be finite, and 0 or more.")
    stations, counts = poi.index[counts.any(axis=1)], counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if len(stations) < 2:
        return StationGraph(stations, sparse.csr_array((len(stations), len(stations))))
    if balance:
        counts = counts / np.linalg.norm(counts, axis=0)
    mixes = counts / np.linalg.norm(counts, axis=1, keepdims=True)
    n_picks = min(neighbours or min(math.ceil(math.sqrt(len(stations))), _MOST_PICKS), len(stations) - 1)
    n_rows = max(_BLOCK_CELLS // len(stations), 1)
    blocks = [
        _most_similar(mixes, np.arange(first, min(first + n_rows, len(stations))), n_picks, min_similarity)
        for first in range(0, len(stations), n_rows)
    ]
    return StationGraph(stations, sparse.vstack(blocks))


def _most_similar(mixes: np.ndarray, rows: np.ndarray, n_picks: int, min_similarity: float) -> sparse.csr_array:
    # Rounding makes equal mixes tie exactly. Ties go to the first stations, so that equal mixes stay in one piece.
    similarity = np.round(mixes[rows] @ mixes.T, 9)
    similarity[np.arange(len(rows)), rows] = -1
    cut = np.partition(similarity, -n_picks, axis=1)[:, [-n_picks]]
    above, tied = similarity > cut, similarity == cut
    picked = above | (tied & (np.cumsum(tied, axis=1, dtype=np.int32) <= n_picks - above.sum(axis=1, keepdims=True)))
    row, column = np.nonzero(picked & (similarity >= min_similarity))
    return sparse.csr_array((similarity[row, column], (row, column)), shape=similarity.shape)
