"""Graphs over stations, and their communities."""

from cityrhythm.models.graphs.communities import UNKNOWN, community_words, find_communities, modularity
from cityrhythm.models.graphs.function import function_graph
from cityrhythm.models.graphs.graph import StationGraph
from cityrhythm.models.graphs.proximity import nearest_links, proximity_graph
from cityrhythm.models.graphs.surroundings import count_nearby

__all__ = [
    "UNKNOWN",
    "StationGraph",
    "community_words",
    "count_nearby",
    "find_communities",
    "function_graph",
    "modularity",
    "nearest_links",
    "proximity_graph",
]
