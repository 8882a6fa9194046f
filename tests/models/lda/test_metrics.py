from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import jensenshannon
from sklearn.metrics import adjusted_rand_score

from cityrhythm.models import StationGraph, Trips
from cityrhythm.models.lda import JensenShannonKMeans, coherence, graph_distance, own_counts_perplexity, poi_profiles

TOPICS = pd.DataFrame([[0.6, 0.4, 0, 0], [0.5, 0, 0.5, 0]], columns=list("abcd"))


def test_coherence_is_high_for_stations_that_share_riders():
    rider = np.repeat(np.arange(1000), 2)
    origin = np.where(rider < 250, np.tile(["a", "b"], 1000), np.tile(["c", "d"], 1000))
    scores = coherence(TOPICS, Trips.from_arrays(rider, origin, origin, rider * 0), "origin", top=2)
    assert scores.loc[0].tolist() == pytest.approx([np.log(4), 1], abs=0.01)
    assert scores.loc[1, "pmi"] < -5


def test_graph_distance_sums_squared_differences_over_links():
    line = StationGraph.from_links(["a", "b", "c"], ["b", "c", "d"])
    assert graph_distance(TOPICS, line).tolist() == pytest.approx([0.04 + 0.16, 0.75])
    assert graph_distance(TOPICS, None).isna().all()


def test_poi_profiles_average_over_the_stations_with_data():
    poi = pd.DataFrame({"shops": [10.0, 20.0]}, index=["a", "b"])
    assert poi_profiles(TOPICS, poi)["shops"].tolist() == pytest.approx([14, 10])


def test_own_counts_are_a_distribution_over_every_possible_trip():
    history = Trips.from_arrays([0] * 4, list("aaba"), list("bbaa"), [7, 7, 18, 7])
    labels = history.riders, history.stations, history.times
    each = (Trips.from_codes(*labels, np.array([[0, *word]]).T, None) for word in product(range(2), repeat=3))
    assert sum(1 / own_counts_perplexity(trip, history, history) for trip in each) == pytest.approx(1)


def test_clusters_find_planted_groups_by_the_true_distance():
    rng = np.random.default_rng(0)
    centres, truth = rng.dirichlet(np.full(40, 0.1), 3), np.repeat([0, 1, 2], [30, 90, 60])
    mixtures = rng.multinomial(30, centres[truth]) / 30
    clusters = JensenShannonKMeans(3, max_samples=100, random_state=0).fit(sparse.csr_array(mixtures))
    assert adjusted_rand_score(truth, clusters.labels_) == 1
    assert np.bincount(clusters.labels_).tolist() == [90, 60, 30]
    expected = jensenshannon(mixtures[:, None], clusters.cluster_centers_[None], axis=2)
    np.testing.assert_allclose(clusters.transform(mixtures), expected, atol=1e-7)
