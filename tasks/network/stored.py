"""What the graphs step keeps for the analyses.

links.parquet   from_station, to_station: the whole network's direct links, also through stations without data
poi.parquet     station, category, count: for the data's stations that have any points of interest
graphs.json     each of the data's stations' node in the network, and the settings that make graphs of those two tables

A table is absent when the study has no source for it.
"""

import pandas as pd

from cityrhythm.models.graphs import StationGraph, function_graph, proximity_graph
from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.folder import Folder

LINKS = "links.parquet"
POI = "poi.parquet"
RECIPE = "graphs.json"


def load_graphs(
    graphs: Folder, hops: int | None = None, min_similarity: float | None = None
) -> tuple[StationGraph | None, StationGraph | None]:
    """The proximity and function graphs, by the study's settings unless others are given.

    A graph holds those of the data's stations that its source knows. It is None if it would have no link.
    """
    recipe = graphs.read_json(RECIPE)
    proximity = function = None
    if graphs.exists(LINKS):
        links = graphs.read_table(LINKS)
        network = StationGraph.from_links(links["from_station"], links["to_station"])
        try:
            proximity = proximity_graph(network, hops or recipe["hops"], recipe["nodes"])
        except ValueError as error:
            raise StudyError(f"{error} Lower network.hops in the study file.") from None
    if (poi := load_poi(graphs)) is not None:
        threshold = recipe["min_similarity"] if min_similarity is None else min_similarity
        function = function_graph(poi, threshold, recipe["neighbours"], recipe["balance"])
    return _if_linked(proximity), _if_linked(function)


def load_poi(graphs: Folder) -> pd.DataFrame | None:
    """Counts of points of interest, stations × categories, for the stations that have any."""
    if not graphs.exists(POI):
        return None
    counts = graphs.read_table(POI)
    table = counts.pivot(index="station", columns="category", values="count").fillna(0.0)
    return table[counts["category"].unique()]


def _if_linked(graph: StationGraph | None) -> StationGraph | None:
    return graph if graph is not None and graph.n_links else None
