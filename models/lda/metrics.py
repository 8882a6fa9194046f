"""How readable topics are, and the perplexity of having none."""

import numpy as np
import pandas as pd
from scipy import sparse

from cityrhythm.models.graphs import StationGraph
from cityrhythm.models.trips import Trips


def coherence(topics: pd.DataFrame, trips: Trips, mode: str, top: int = 10) -> pd.DataFrame:
    """Each topic's `pmi` and `npmi`: means over the pairs of its `top` words, with riders as documents.

    `topics` has a row for each topic and a column for each station, or time, of this `mode`. PMI is
    log P(a, b) / P(a)P(b), and NPMI is PMI / −log P(a, b). One imagined rider, who uses words independently, keeps a
    pair that nobody shares finite.
    """
    labels = trips.times if mode == "time" else trips.stations
    # The spare last column is for words that these trips lack.
    used = (np.ones(len(trips.count), bool), (trips.rider, getattr(trips, mode)))
    uses = sparse.csc_array(used, shape=(trips.n_riders, len(labels) + 1)).astype(float)
    n_riders, columns = np.count_nonzero(np.diff(trips.offsets)), labels.get_indexer(topics.columns)
    scores = []
    for weights in topics.to_numpy():
        words = uses[:, columns[np.argsort(-weights, kind="stable")[:top]]]
        together = (words.T @ words).toarray()
        alone = (np.diag(together) + 0.5) / (n_riders + 1)
        a, b = np.triu_indices(len(alone), 1)
        joint = (together[a, b] + alone[a] * alone[b]) / (n_riders + 1)
        pmi = np.log(joint / (alone[a] * alone[b]))
        scores.append((pmi.mean(), (pmi / -np.log(joint)).mean()) if len(pmi) else (np.nan, np.nan))
    return pd.DataFrame(scores, index=topics.index, columns=["pmi", "npmi"])


def graph_distance(topics: pd.DataFrame, graph: StationGraph | None) -> pd.Series:
    """βᵀLβ for each topic: small when linked stations have like weights. NaN without a graph."""
    if graph is None:
        return pd.Series(np.nan, index=topics.index)
    weights = topics.to_numpy().T
    return pd.Series((weights * (graph.aligned(topics.columns).laplacian() @ weights)).sum(axis=0), index=topics.index)


def poi_profiles(topics: pd.DataFrame, poi: pd.DataFrame) -> pd.DataFrame:
    """Topics × categories: the mean count of points of interest at a topic's stations, among those that have data."""
    known = topics.loc[:, topics.columns.isin(poi.index)]
    return known.div(known.sum(axis=1), axis=0) @ poi.loc[known.columns]


def own_counts_perplexity(heldout: Trips, history: Trips, population: Trips) -> float:
    """Perplexity with no topics: each rider's own trips, backing off to their routes, their stations and everyone's.

    The three share one coding, and `heldout` and `history` the same riders, as the parts of `Trips.split` do.
    """
    sizes = {"rider": history.n_riders, "time": len(history.times)}

    def matches(source: Trips, *columns: str) -> np.ndarray:
        """For each held-out word, the trips in `source` that agree with it in these columns."""
        shape = [sizes.get(name, len(history.stations)) for name in columns]
        keys, wanted = (np.ravel_multi_index([getattr(t, name) for name in columns], shape) for t in (source, heldout))
        return pd.Series(source.count).groupby(keys).sum().reindex(wanted, fill_value=0).to_numpy(float)

    n_trips = matches(history, "rider")

    def own_share(mode: str) -> np.ndarray:
        everyone = (matches(population, mode) + 1) / (population.n_trips + sizes.get(mode, len(history.stations)))
        return (matches(history, "rider", mode) + 5 * everyone) / (n_trips + 5)

    on_route = matches(history, "rider", "origin", "destination")
    route = (on_route + 20 * own_share("origin") * own_share("destination")) / (n_trips + 20)
    hour = (matches(history, "rider", "origin", "destination", "time") + 5 * own_share("time")) / (on_route + 5)
    return float(np.exp(-np.average(np.log(route * hour), weights=heldout.count)))
