import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import cosine_similarity

from cityrhythm.models.graphs import find_communities, function_graph


def test_without_balance_or_a_cap_it_is_the_papers_graph():
    poi = pd.DataFrame(np.random.default_rng(0).gamma(1, 3, (40, 6)))
    similarity = cosine_similarity(poi) - np.eye(40)
    graph = function_graph(poi, 0.7, neighbours=40, balance=False)
    np.testing.assert_allclose(graph.adjacency.toarray(), np.where(similarity >= 0.7, similarity, 0), atol=1e-8)


def test_each_station_picks_its_most_similar_ones_across_blocks():
    counts = np.random.default_rng(1).gamma(1, 3, (1600, 5))
    similarity = cosine_similarity(counts / np.sqrt(np.square(counts).mean(axis=0))) - np.eye(1600)
    expected = np.zeros((1600, 1600), bool)
    np.put_along_axis(expected, np.argsort(-similarity)[:, :30], True, axis=1)
    assert ((function_graph(pd.DataFrame(counts), 0).adjacency.toarray() > 0) == (expected | expected.T)).all()


def test_planted_kinds_of_place_are_found_under_one_common_category():
    rng = np.random.default_rng(2)
    kind = np.arange(120) % 4
    poi = pd.DataFrame(rng.poisson(1 + 12 * np.eye(4)[kind])).assign(cafes=rng.poisson(rng.uniform(200, 400, 120)))
    assert adjusted_rand_score(kind, find_communities(function_graph(poi))) == 1


def test_equal_mixes_stay_together_and_sparse():
    kind = np.arange(600) % 3
    graph = function_graph(pd.DataFrame(np.eye(3)[kind] * np.arange(1, 601)[:, None]))
    assert graph.n_links <= 600 * 25
    assert adjusted_rand_score(kind, find_communities(graph)) == 1


def test_stations_with_nothing_around_them_are_left_out():
    poi = pd.DataFrame({"bars": [1, 0, 2, np.nan], "zoos": 0}, index=list("abcd"))
    assert list(function_graph(poi).stations) == ["a", "c"]
    with pytest.raises(ValueError, match="0 or more"):
        function_graph(-poi)
