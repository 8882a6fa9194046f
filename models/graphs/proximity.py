"""Which stations are near each other."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

from cityrhythm.models.graphs.graph import StationGraph

EARTH_RADIUS_M = 6_371_009.0
MAX_PAIRS = 5_000_000
_BLOCK_ROWS = 256


def proximity_graph(links: StationGraph, hops: int = 3, stations: Any = None) -> StationGraph:
    """Join the stations that are at most `hops` links apart (the papers' H and h).

    Given `stations`, the graph holds only those, though a path may still pass through the others. A mapping puts each
    of its keys at a node of `links`, which several may share, as platforms share a station.
    """
    if hops < 1:
        raise ValueError(f"hops must be 1 or more, not {hops}.")
    labels = pd.Index(list(stations)) if stations is not None else links.stations
    nodes = links.stations.get_indexer(list(stations.values()) if isinstance(stations, Mapping) else labels)
    labels, kept = labels[nodes >= 0], nodes[nodes >= 0]
    if not len(kept):
        return links.aligned(labels)
    one_hop = (links.adjacency + sparse.eye_array(len(links.stations))).astype(bool).tocsr()
    blocks, n_entries = [], 0
    for first in range(0, len(kept), _BLOCK_ROWS):
        reached = one_hop[kept[first : first + _BLOCK_ROWS]]
        for _ in range(hops - 1):
            reached = reached @ one_hop
        blocks.append(reached[:, kept])
        n_entries += blocks[-1].nnz
        if n_entries > 2 * MAX_PAIRS + len(kept):
            raise ValueError(f"More than {MAX_PAIRS:,} pairs of stations lie within {hops} hops, which is the limit.")
    return StationGraph(labels, sparse.vstack(blocks))


def nearest_links(
    stations: Any, latitude: Any, longitude: Any, neighbours: int = 4, within_m: float = np.inf
) -> StationGraph:
    """Link each station to its nearest ones, for systems without lines. Stations without coordinates are left out."""
    if neighbours < 1:
        raise ValueError(f"neighbours must be 1 or more, not {neighbours}.")
    places = pd.DataFrame(on_sphere(latitude, longitude), index=pd.Index(stations)).dropna().sort_index()
    points, shape = places.to_numpy(), (len(places), len(places))
    distance, nearest = KDTree(points).query(points, k=neighbours + 1, distance_upper_bound=within_m)
    found = np.isfinite(distance)
    return StationGraph(places.index, sparse.csr_array((found[found], (found.nonzero()[0], nearest[found])), shape))


def on_sphere(latitude: Any, longitude: Any) -> np.ndarray:
    """Points in metres from the Earth's centre. Across a city, straight lines between them are ground distances."""
    north, east = np.radians(np.asarray(latitude, float)), np.radians(np.asarray(longitude, float))
    return EARTH_RADIUS_M * np.column_stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])
