"""Leiden communities, and the words that they make of stations."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from cityrhythm.models.graphs.graph import StationGraph

UNKNOWN = 0
_MAX_STARTS = 10
_LINKS_OVER_ALL_STARTS = 100_000


def find_communities(graph: Any, seed: int | None = 0) -> pd.Series:
    """Each station's community, numbered from 1, largest first. Stations without a link share `UNKNOWN`.

    The Leiden method maximises modularity. A small graph gets the best of several starts.
    """
    graph = StationGraph.of(graph)
    linked = graph.stations[graph.degrees > 0]
    # In an order of the labels' own, so that the order of the input changes nothing.
    linked = linked[linked.map(str).argsort()]
    communities = pd.Series(UNKNOWN, index=graph.stations, name="community")
    if len(linked):
        found = pd.factorize(_leiden(graph.aligned(linked), seed))[0]
        by_size = np.argsort(-np.bincount(found), kind="stable")
        communities.iloc[graph.stations.get_indexer(linked)] = np.argsort(by_size)[found] + 1
    return communities


def community_words(stations: Any, proximity: Any = None, function: Any = None, seed: int | None = 0) -> np.ndarray:
    """A code from 0 for each station, equal where both its communities are. With no graph, each has its own."""
    stations = pd.Index(stations)
    graphs = [graph for graph in (proximity, function) if graph is not None]
    if not graphs:
        return np.arange(len(stations), dtype=np.int32)
    pairs = np.column_stack([find_communities(graph, seed).reindex(stations, fill_value=UNKNOWN) for graph in graphs])
    return np.unique(pairs, axis=0, return_inverse=True)[1].ravel().astype(np.int32)


def modularity(graph: StationGraph, communities: pd.Series) -> float:
    """The share of weight inside communities, less the share expected of random links with the same degrees."""
    if not graph.n_links:
        return 0.0
    labels = pd.factorize(communities.reindex(graph.stations, fill_value=UNKNOWN))[0]
    links, total = graph.adjacency.tocoo(), graph.adjacency.sum()
    inside = links.data[labels[links.row] == labels[links.col]].sum()
    return float(inside / total - np.square(np.bincount(labels, graph.degrees) / total).sum())


def _leiden(graph: StationGraph, seed: int | None) -> np.ndarray:
    import igraph  # Slow to import, and most users of a graph never divide it.
    import leidenalg

    upper = sparse.triu(graph.adjacency, format="coo")
    network = igraph.Graph(len(graph.stations), np.column_stack([upper.row, upper.col]))
    n_starts = np.clip(_LINKS_OVER_ALL_STARTS // graph.n_links, 1, _MAX_STARTS)
    partitions = (
        leidenalg.find_partition(network, leidenalg.ModularityVertexPartition, weights=upper.data.tolist(), seed=start)
        for start in np.random.default_rng(seed).integers(2**31, size=n_starts).tolist()
    )
    return np.array(max(partitions, key=lambda partition: partition.quality()).membership)
