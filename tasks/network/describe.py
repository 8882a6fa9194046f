"""Communities as tables, figures and warnings."""

from typing import Any

import numpy as np
import pandas as pd

from cityrhythm.models.graphs import UNKNOWN, StationGraph, modularity

_TOO_DENSE = 0.5
_WEAK_MODULARITY = 0.2
_SMALLEST_COMMUNITY = 3
_TOO_SCATTERED = 1 / 3
_TO_THIN = {
    "proximity": "Lower network.hops.",
    "function": "Raise poi.min_similarity, lower poi.neighbours, or add categories that tell stations apart.",
}
_TO_THICKEN = {
    "proximity": "Raise network.hops, or check that the network has all its links.",
    "function": "Lower poi.min_similarity, or use fewer and broader categories.",
}


def measures(graph: StationGraph, communities: pd.Series) -> dict[str, Any]:
    return {
        "n_stations": int((communities != UNKNOWN).sum()),
        "n_unknown": int((communities == UNKNOWN).sum()),
        "n_links": graph.n_links,
        "density": graph.density,
        "n_communities": int(communities.max()),
        "modularity": modularity(graph, communities),
    }


def weakness(name: str, graph: StationGraph | None, communities: pd.Series) -> str | None:
    """Why this graph's communities should not be trusted. None stands for a graph without a link."""
    if graph is None:
        return f"The {name} graph is too thin to divide: it joins no two stations, and is not used. {_TO_THICKEN[name]}"
    own = communities[graph.stations]
    scattered = float(((own == UNKNOWN) | (own.map(own.value_counts()) < _SMALLEST_COMMUNITY)).mean())
    strength = modularity(graph, communities)
    if graph.density > _TOO_DENSE or (strength < _WEAK_MODULARITY and scattered <= _TOO_SCATTERED):
        return (
            f"The {name} graph is too dense or uniform to divide well: it joins {graph.density:.0%} of all pairs of "
            f"stations, and its communities have a modularity of {strength:.2f}. {_TO_THIN[name]}"
        )
    if scattered > _TOO_SCATTERED:
        return (
            f"The {name} graph is too thin to divide well: {scattered:.0%} of its stations are alone or in pairs. "
            + _TO_THICKEN[name]
        )
    return None


def community_table(name: str, graph: StationGraph, communities: pd.Series) -> pd.DataFrame:
    """A row for each community, with the station that has most weight inside it, to call it by."""
    labels, links = communities[graph.stations].to_numpy(), graph.adjacency.tocoo()
    inside = np.bincount(links.row, links.data * (labels[links.row] == labels[links.col]), len(labels))
    central = pd.Series(inside, graph.stations).groupby(labels).idxmax().drop(UNKNOWN, errors="ignore")
    sizes = communities.value_counts().sort_index()
    table = pd.DataFrame({"graph": name, "n_stations": sizes, "central_station": central.reindex(sizes.index)})
    return table.rename_axis("community").reset_index()[["graph", "community", "n_stations", "central_station"]]


def function_profiles(poi: pd.DataFrame, communities: pd.Series) -> pd.DataFrame:
    """Each community's mean counts. `lift` is a category's share of its points over that share at all stations."""
    means = poi.groupby(communities[poi.index].to_numpy()).mean().drop(UNKNOWN, errors="ignore")
    lift = means.div(means.sum(axis=1), axis=0) / (poi.sum() / poi.to_numpy().sum())
    profiles = pd.DataFrame({"mean_count": means.stack(), "lift": lift.stack()})
    return profiles.rename_axis(["community", "category"]).reset_index()
