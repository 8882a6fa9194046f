"""An undirected graph whose nodes are labelled by station."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse


@dataclass(frozen=True, eq=False, repr=False)
class StationGraph:
    """`adjacency[i, j]` is the weight between `stations[i]` and `stations[j]`.

    It is kept as symmetric float64 with no diagonal: a pair given in both directions takes the larger weight.
    """

    stations: pd.Index
    adjacency: sparse.csr_array

    def __post_init__(self) -> None:
        stations, given = pd.Index(self.stations), sparse.csr_array(self.adjacency, dtype=np.float64)
        if given.shape != (len(stations), len(stations)):
            raise ValueError(f"{len(stations)} stations need a square adjacency of that size, not {given.shape}.")
        if not stations.is_unique:
            raise ValueError(f"The graph lists station {stations[stations.duplicated()][0]!r} twice.")
        if not (np.isfinite(given.data).all() and (given.data >= 0).all()):
            raise ValueError("A graph's weights must be finite, and 0 or more.")
        upper = sparse.triu(given.maximum(given.T), k=1, format="csr")
        adjacency = sparse.csr_array(upper + upper.T)
        adjacency.sort_indices()
        object.__setattr__(self, "stations", stations)
        object.__setattr__(self, "adjacency", adjacency)

    @classmethod
    def of(cls, graph: Any) -> Self:
        """A graph as it is, or one from a square DataFrame with stations as both index and columns."""
        if isinstance(graph, cls):
            return graph
        if not isinstance(graph, pd.DataFrame):
            raise ValueError(
                "A graph is labelled by station: give a StationGraph, or a square DataFrame with stations as its "
                f"index and columns, not {type(graph).__name__}."
            )
        if len(graph.index) != len(graph.columns) or set(graph.index) != set(graph.columns):
            raise ValueError("A graph's DataFrame needs the same stations in its index and its columns.")
        return cls(graph.index, graph.reindex(columns=graph.index).to_numpy(np.float64))

    @classmethod
    def from_links(cls, first: Any, second: Any) -> Self:
        """Join `first[i]` and `second[i]` with weight 1, in whatever order and however often they are given."""
        first, second = pd.Index(first), pd.Index(second)
        if len(first) != len(second) or first.hasnans or second.hasnans:
            raise ValueError("Every link needs a station at both ends.")
        stations = first.append(second).unique().sort_values()
        ends = (stations.get_indexer(first), stations.get_indexer(second))
        return cls(stations, sparse.csr_array((np.ones(len(first), bool), ends), shape=(len(stations),) * 2))

    def aligned(self, stations: Any) -> Self:
        """The graph on these stations, in their order. One that it does not know has no links."""
        stations = pd.Index(stations)
        if stations.equals(self.stations):
            return self
        found = self.stations.get_indexer(stations)
        known = np.flatnonzero(found >= 0)
        pick = sparse.csr_array((np.ones(len(known)), (known, found[known])), shape=(len(stations), len(self.stations)))
        return type(self)(stations, pick @ self.adjacency @ pick.T)

    def laplacian(self) -> sparse.csr_array:
        """L = D − A, so that xᵀLx is the sum over links of weight × (xᵢ − xⱼ)²."""
        return sparse.csr_array(sparse.diags_array(self.degrees) - self.adjacency)

    def links(self) -> pd.DataFrame:
        """Each joined pair once, as `from_station`, `to_station` and `weight`."""
        upper = sparse.triu(self.adjacency, format="coo")
        ends = {"from_station": self.stations[upper.row], "to_station": self.stations[upper.col]}
        return pd.DataFrame({**ends, "weight": upper.data})

    @property
    def degrees(self) -> np.ndarray:
        """The sum of each station's weights."""
        return np.asarray(self.adjacency.sum(axis=1))

    @property
    def mean_degree(self) -> float:
        """Over all stations, and 0 for a graph without links."""
        return float(self.adjacency.sum() / max(len(self.stations), 1))

    @property
    def n_links(self) -> int:
        return int(self.adjacency.nnz // 2)

    @property
    def density(self) -> float:
        """The share of pairs of stations that are joined."""
        return float(self.adjacency.nnz / max(len(self.stations) * (len(self.stations) - 1), 1))

    def __repr__(self) -> str:
        return f"StationGraph({len(self.stations):,} stations, {self.n_links:,} links)"
