from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from cityrhythm.models.destinations import Flows, Predictor, TripLog, backtest
from cityrhythm.models.destinations import clues as clue
from cityrhythm.models.destinations.backtest import places_of_truth
from cityrhythm.models.destinations.logit import fit_weights
from cityrhythm.models.destinations.predictor import list_choices
from cityrhythm.models.destinations.topical import destination_mixtures, likeliest_cells
from cityrhythm.models.simulator import simulate_city

CITY = simulate_city(150, 24, 90, trips_per_rider=40)
STATIONS = pd.Index(CITY.stations["station"])
RECORDS = CITY.records().assign(local_start=lambda trips: trips["start"])
LOG = TripLog.of(RECORDS, STATIONS)[0]
FLOWS = Flows.of_log(LOG, len(STATIONS))


@pytest.fixture(scope="module")
def learned():
    return backtest(LOG, STATIONS, 0)


def test_the_predictor_beats_every_baseline(learned):
    top_1 = learned[1].query("trips == 'all'").set_index("method")["top_1"]
    assert top_1["predictor"] > top_1["own_history"] > top_1["popular"]
    assert top_1["topics_alone"] > 2 * top_1["popular"]
    assert learned[1]["n_trips"].iloc[0] == (RECORDS.groupby("rider").size() // 5).sum()


def test_clues_count_exactly_the_trips_that_had_ended(learned):
    rows = np.arange(0, len(RECORDS), 37)
    for choices in list_choices(LOG, rows, FLOWS, learned[0].core.topics):
        for place, row in enumerate(choices.rows):
            seen = (LOG.known <= LOG.start[row]) & (LOG.origin == LOG.origin[row])
            own, everyone = (Counter(LOG.destination[seen & who]) for who in (LOG.first == LOG.first[row], True))
            counted = choices.clues.values[place, :, clue.FROM_HERE]
            assert counted.tolist() == [own[station] for station in choices.clues.stations[place]]
            assert own[choices.clues.own_history[place, 0]] == max(own.values(), default=0)
            if everyone.total() > 100:
                assert everyone[choices.clues.popular[place, 0]] >= max(everyone.values()) - 3


def test_the_topics_part_is_the_papers_formula(learned):
    topics, row = learned[0].core.topics, np.flatnonzero(np.diff(LOG.first))[5]
    cells, core = likeliest_cells(LOG, np.ones(len(RECORDS), bool), topics), topics.alpha.reshape(topics.shape).copy()
    np.add.at(core, tuple(cells[LOG.first[row] : row].T), 1)
    joint = np.einsum(
        "jkl,j,dk,l->d", core, topics.origin[LOG.origin[row]], topics.destination, topics.time[LOG.hour[row]]
    )
    [mixture] = destination_mixtures(LOG, np.array([row]), topics, cells)
    np.testing.assert_allclose(topics.destination @ mixture, joint / joint.sum())


@pytest.mark.parametrize("share", [0.3, 0.8])
def test_no_method_is_told_of_a_trip_that_had_not_ended(share):
    """Scrambling every destination that was unknown at some moment changes no answer about the trips before it."""
    moment = np.quantile(LOG.start, share)
    scrambled = np.where(LOG.known > moment, np.random.default_rng(0).permutation(LOG.destination), LOG.destination)
    tested = LOG.start <= moment
    true, other = (places_of_truth(log, STATIONS, tested, 0)[1] for log in (LOG, LOG._replace(destination=scrambled)))
    same = np.flatnonzero(tested & (scrambled == LOG.destination))
    pd.testing.assert_frame_equal(true.loc[same], other.loc[same])


def test_a_trips_own_end_and_later_trips_change_nothing(learned):
    rows = np.arange(5, len(RECORDS), 701)
    expected = learned[0].predict(LOG, rows, FLOWS, 5)
    for place, row in enumerate(rows):
        later = LOG.start >= LOG.start[row]
        changed = LOG._replace(
            destination=np.where(later, (LOG.destination + 1) % 24, LOG.destination).astype(np.int32),
            known=LOG.known + later * 10**9,
        )
        found = learned[0].predict(changed, rows[[place]], Flows.of_log(changed, 24), 5)
        np.testing.assert_array_equal(found[0][0], expected[0][place])
        np.testing.assert_allclose(found[1][0], expected[1][place], rtol=1e-4)


def test_probabilities_cover_all_stations_and_are_calibrated(learned):
    predictor, rows = Predictor.from_arrays(learned[0].to_arrays()), np.arange(0, len(RECORDS), 3)
    stations, shares = predictor.predict(LOG, rows, FLOWS, 1000)
    assert (np.diff(np.sort(stations), axis=1) > 0).all()
    assert (np.diff(shares, axis=1) <= 0).all()
    np.testing.assert_allclose(shares.sum(axis=1), 1, atol=1e-3)
    assert shares[:, 0].mean() == pytest.approx(np.mean(stations[:, 0] == LOG.destination[rows]), abs=0.04)


def test_newtons_weights_are_those_of_a_general_solver():
    rng = np.random.default_rng(0)
    features, prior = rng.normal(size=(500, 4, 3)).astype(np.float32), np.array([0.5, 0, 0])
    chosen = (features @ [1, -2, 0.5] + rng.gumbel(size=(500, 4))).argmax(axis=1)

    def loss(weights):
        return 1.5 * np.sum((weights - prior) ** 2) - log_softmax(features @ weights, axis=1)[range(500), chosen].sum()

    found = fit_weights(features, np.ones(4, bool), chosen, prior, np.array([9.0, 9, 9]))
    np.testing.assert_allclose(found, minimize(loss, prior).x, atol=0.03)
