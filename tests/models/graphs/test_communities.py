from itertools import combinations

import igraph
import numpy as np
import pytest

from cityrhythm.models.graphs import UNKNOWN, StationGraph, community_words, find_communities, modularity


def cliques(*groups):
    return StationGraph.from_links(*zip(*(pair for group in groups for pair in combinations(group, 2)), strict=True))


def test_communities_are_numbered_largest_first_and_unlinked_stations_share_one():
    graph = cliques("abcd", "efghi", "de").aligned(list("abcdefghixy"))
    assert find_communities(graph).tolist() == [2] * 4 + [1] * 5 + [UNKNOWN] * 2


def test_the_order_of_stations_changes_nothing():
    rng = np.random.default_rng(0)
    graph = StationGraph.from_links(*rng.integers(80, size=(2, 300)))
    shuffled = graph.aligned(rng.permutation(graph.stations))
    assert find_communities(shuffled, seed=2**32 - 1).sort_index().equals(find_communities(graph, seed=2**32 - 1))


def test_modularity_agrees_with_igraph():
    rng = np.random.default_rng(1)
    graph = StationGraph(range(30), rng.random((30, 30)) * (rng.random((30, 30)) < 0.1))
    communities = find_communities(graph)
    reference = igraph.Graph.Weighted_Adjacency(graph.adjacency.toarray().tolist(), mode="undirected")
    assert modularity(graph, communities) == pytest.approx(reference.modularity(communities.tolist(), "weight"))


def test_a_word_is_a_pair_of_communities():
    near, alike = cliques("abc", "def"), cliques("abd", "ce")
    words = community_words(list("abcdefxy"), near, alike)
    assert sorted(set(words)) == list(range(6))
    assert words[0] == words[1]
    assert words[6] == words[7]
    assert community_words(list("fab"), near, None).tolist() == [1, 0, 0]


def test_without_graphs_each_station_is_its_own_word():
    assert community_words(list("abc")).tolist() == [0, 1, 2]
