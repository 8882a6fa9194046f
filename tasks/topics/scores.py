"""How readable a model's topics are."""

from functools import lru_cache

import numpy as np
import pandas as pd

from cityrhythm.models.graphs import StationGraph
from cityrhythm.models.lda import MODES, TensorLDA, coherence, graph_distance
from cityrhythm.models.trips import Trips
from cityrhythm.tasks.bags import bag_facts
from cityrhythm.tasks.network.stored import load_graphs
from cityrhythm.tasks.store import Stored

READABILITY = ["pmi", "npmi", "d_net", "d_poi"]


@lru_cache(maxsize=1)
def usable_graphs(graphs: Stored, bags: Stored) -> dict[str, StationGraph]:
    """Those that link any two of the riders' stations, by the names that `TensorLDA.fit` takes."""
    stations, named = bag_facts(bags).stations, zip(("proximity", "function"), load_graphs(graphs), strict=True)
    return {name: graph for name, graph in named if graph and graph.aligned(stations).n_links}


def topic_scores(model: TensorLDA, trips: Trips) -> pd.DataFrame:
    """A row for each mode and topic."""
    scores = {}
    for mode in MODES:
        topics = model.topic_table(mode)
        proximity, function = (None, None) if mode == "time" else model.graphs_
        distances = {"d_net": graph_distance(topics, proximity), "d_poi": graph_distance(topics, function)}
        scores[mode] = coherence(topics, trips, mode).assign(**distances).set_axis(np.arange(len(topics)) + 1)
    return pd.concat(scores, names=["mode", "topic"]).reset_index()


def mean_scores(scores: pd.DataFrame) -> dict[str, float]:
    """Over the topics of stations."""
    return dict(scores.loc[scores["mode"] != "time", READABILITY].mean())
