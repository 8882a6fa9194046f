"""Positions for stations: from coordinates, from links, or from how alike they are."""

import igraph
import numpy as np
import pandas as pd
from scipy.spatial import KDTree

KM_PER_DEGREE = 111.2
STRAY_SPREADS = 4
MOST_FOR_SPRINGS = 500
N_PIVOTS = 100
N_ALIKE = 3


def project(stations: pd.DataFrame) -> pd.DataFrame:
    """Kilometres east and north, without strays such as one at (0, 0), which would shrink the city to a dot."""
    degrees = stations.reindex(columns=["longitude", "latitude"]).astype(float).dropna()
    if degrees.empty:
        return degrees
    middle = degrees.quantile(0.5, interpolation="nearest")
    km = ((degrees - middle + 180) % 360 - 180) * KM_PER_DEGREE * [np.cos(np.radians(middle["latitude"])), 1]
    distance = np.hypot(km["longitude"], km["latitude"])
    return km[distance <= max(STRAY_SPREADS * distance.quantile(0.9, interpolation="lower"), 5)]


def link_alike(stations: pd.DataFrame) -> pd.DataFrame:
    """Links from each station to those with the most similar mix of signatures."""
    mixes = stations.filter(regex=r"^signature_\d+$").astype(float).dropna().iloc[:, :12]
    if len(mixes) <= N_ALIKE or mixes.shape[1] < 2:
        return pd.DataFrame(columns=["from_station", "to_station"])
    nearest = KDTree(mixes).query(mixes, N_ALIKE + 1, eps=0.5)[1][:, 1:]
    return pd.DataFrame({"from_station": mixes.index.repeat(N_ALIKE), "to_station": mixes.index[nearest.ravel()]})


def lay_out(links: pd.DataFrame) -> pd.DataFrame:
    """Pivot MDS (Brandes and Pich), refined by springs where there are few enough stations for their cubic cost."""
    graph = igraph.Graph.DataFrame(links, directed=False, use_vids=False)
    rng = np.random.default_rng(0)
    pivots = rng.permutation(graph.vcount())[:N_PIVOTS]
    hops = np.array(graph.distances(pivots.tolist())).T
    squares = np.nan_to_num(hops, posinf=hops[np.isfinite(hops)].max() + 1) ** 2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1, keepdims=True) + squares.mean()
    axes, spreads, _ = np.linalg.svd(centred, full_matrices=False)
    points = axes[:, :2] * np.sqrt(spreads[:2])
    points += rng.normal(0, 0.01 * points.std(), points.shape)  # Twins would coincide.
    if graph.vcount() <= MOST_FOR_SPRINGS:
        points = np.array(graph.layout_kamada_kawai(seed=points.tolist()).coords)
    points -= points.mean(axis=0)
    lengthwise = np.linalg.svd(points, full_matrices=False)[2]
    return pd.DataFrame(points @ lengthwise.T, graph.vs["name"])
