import io

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from cityrhythm.models import StationGraph, TensorLDA, Trips
from cityrhythm.models.lda import MODES, graph_distance
from cityrhythm.models.matching import match_rows
from tests.models.lda.planted import plant
from tests.models.lda.reference import likelihoods

SHAPE = (4, 3, 3)
TRIPS, TRUTH = plant()
FEW = TRIPS.take(np.arange(80))
LINE = StationGraph.from_links(range(29), range(1, 30))
PAIRS = StationGraph.from_links(range(15), range(15, 30))


@pytest.fixture(scope="module")
def model():
    return TensorLDA(SHAPE, random_state=0).fit(TRIPS)


def copy_of(model):
    np.savez(file := io.BytesIO(), allow_pickle=False, **model.to_arrays())
    return TensorLDA.from_arrays(np.load(io.BytesIO(file.getvalue())))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("settings", [{}, {"learning_method": "batch"}, {"inference": "factorized"}], ids=str)
def test_planted_topics_are_recovered(settings, seed):
    trips, truth = plant(n_riders=400, seed=seed)
    model = TensorLDA(SHAPE, random_state=0, **settings).fit(trips)
    for mode, planted in zip(MODES, truth, strict=True):
        found = model.topic_table(mode).reindex(columns=range(planted.shape[1]), fill_value=0)
        assert match_rows(planted, found)[2].min() >= 0.95


@pytest.mark.parametrize("inference", ["joint", "factorized"])
@pytest.mark.parametrize("weight", [1, 0.3, 0.01])
def test_the_batch_objective_never_falls(inference, weight):
    settings = {"learning_method": "batch", "max_iter": 15, "tol": 0, "random_state": 1}
    model = TensorLDA((5, 4, 2), likelihood_weight=weight, inference=inference, **settings)
    with pytest.warns(ConvergenceWarning):
        model.fit(FEW, proximity=LINE, function=PAIRS)
    assert (np.diff(model.objective_) >= 0).all()


def test_each_graph_smooths_the_mode_that_it_is_given_to():
    shares = {"origin_proximity_share": 1, "destination_proximity_share": 0}
    plain, smooth = (
        TensorLDA(SHAPE, likelihood_weight=weight, random_state=0, **shares).fit(FEW, proximity=LINE, function=PAIRS)
        for weight in (1, 0.05)
    )
    for mode, graph in (("origin", LINE), ("destination", PAIRS)):
        before, after = (graph_distance(fit.topic_table(mode), graph).mean() for fit in (plain, smooth))
        assert after < 0.3 * before
        np.testing.assert_allclose(smooth.topic_table(mode).sum(axis=1), 1)


def test_perplexity_is_equation_one(model):
    history, heldout = FEW.split(0.3, 0)
    mixtures = model.cell_trips(history).toarray() + model.alpha_.ravel()
    mixtures /= mixtures.sum(axis=1, keepdims=True)
    words = likelihoods(heldout, model.learner_.topics).reshape(len(heldout.count), -1)
    logs = np.log((words * mixtures[heldout.rider]).sum(axis=1))
    assert model.perplexity(heldout, history) == pytest.approx(np.exp(-np.average(logs, weights=heldout.count)))
    assert model.perplexity(heldout, history) < model.perplexity(heldout)


def test_unseen_stations_are_scored_without_changing_the_model(model):
    known, unseen = (Trips.from_arrays(["a"], [origin], [TRIPS.stations[0]], [8]) for origin in (TRIPS.stations[0], 99))
    assert model.perplexity(known) < model.perplexity(unseen) < np.inf
    assert 99 not in model.stations_


def test_a_stored_model_resumes_exactly_keeps_its_numbers_and_takes_in_stations(model):
    rider = TRIPS.riders[TRIPS.rider]
    origin, destination = TRIPS.stations[TRIPS.origin].to_numpy(copy=True), TRIPS.stations[TRIPS.destination]
    busiest = model.topic_table("origin").iloc[0].idxmax()
    origin[(origin == busiest) & (rider % 5 == 0)] = 99
    later = Trips.from_arrays(rider, origin, destination, TRIPS.times[TRIPS.time], TRIPS.count)
    direct, stored = clone(model).fit(TRIPS).partial_fit(later), copy_of(model).partial_fit(later)
    np.testing.assert_array_equal(direct.origin_topics_, stored.origin_topics_)
    topics = stored.topic_table("origin")
    assert match_rows(model.origin_topics_, topics[model.stations_])[1].tolist() == [0, 1, 2, 3]
    assert topics[99].idxmax() == 0


def test_restarts_keep_the_best_objective():
    one, several = (TensorLDA((6, 6, 3), n_init=n, random_state=0).fit(FEW).objective_[-1] for n in (1, 4))
    assert several >= one


def test_one_trip_riders_show_the_routes():
    rng = np.random.default_rng(0)
    side = rng.integers(2, size=3000)
    origin, destination, hour = (10 * side + rng.integers(5, size=3000) for _ in range(3))
    trips = Trips.from_arrays(np.arange(3000), origin, destination, hour)
    assert TensorLDA((2, 2, 2), random_state=0).fit(trips).perplexity(trips) < 1.1 * 2 * 5**3


def test_more_topics_than_stations_and_a_single_trip_work():
    trips = Trips.from_arrays(["a"], ["x"], ["y"], [8])
    assert TensorLDA(random_state=0).fit(trips).transform(trips).sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("settings", "graphs", "message"),
    [
        ({"likelihood_weight": 0}, {}, "likelihood_weight"),
        ({"n_topics": (5000, 5000, 4)}, {}, "cells"),
        ({}, {"proximity": np.eye(30)}, "labelled by station"),
        ({}, {"function": StationGraph.from_links(["a"], ["b"])}, "none of the trips' stations"),
    ],
)
def test_bad_input_is_named(settings, graphs, message):
    with pytest.raises(ValueError, match=message):
        TensorLDA(**settings).fit(FEW, **graphs)
