from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from benchmarks.segments.comparison import k_means
from benchmarks.segments.inputs import mibici, planted, simulated
from cityrhythm.models import TensorDMM, TensorDPMM, Trips
from cityrhythm.models.dpmm import HeldOut, ShareSpace
from cityrhythm.models.dpmm.mixture import Mixture
from cityrhythm.models.dpmm.words import mode_counts
from cityrhythm.models.simulator import simulate_city
from tests.models.dpmm import reference


@pytest.fixture(scope="module")
def city():
    found = simulate_city(1000, 60)
    return *simulated(found), found.riders["segment"]


def rows(trips):
    """As the arguments of `Trips.from_arrays`."""
    return trips.riders[trips.rider], trips.origin, trips.destination, trips.time, trips.count


@pytest.mark.parametrize(("n_riders", "trips_each"), [(1150, 20), (690, 134), (138, 2000)])
def test_planted_segments_are_found_in_nine_of_ten_seeds(n_riders, trips_each):
    n_found = 0
    for seed in range(10):
        trips, truth = planted(n_riders, trips_each, seed)
        model = TensorDPMM(random_state=seed).fit(trips)
        n_found += model.n_segments_ == 23 and adjusted_rand_score(truth, model.labels_) >= 0.98
    assert n_found >= 9


def test_the_finite_mixture_finds_them_too():
    trips, truth = planted(690, 20, 0)
    assert adjusted_rand_score(truth, TensorDMM(23, random_state=0).fit_predict(trips)) >= 0.98
    assert TensorDMM(5, random_state=0).fit(trips).n_segments_ == 5


def test_the_printed_disbanding_works_where_tables_are_large():
    trips, truth = planted(300, 30, 0, 5)
    model = TensorDPMM(20, disband="at_once", random_state=0).fit(trips)
    assert adjusted_rand_score(truth, model.labels_) >= 0.98


def test_communities_pool_riders_with_homes_of_their_own(city):
    trips, graphs, truth = city
    pooled, apart = (TensorDPMM(0.065, random_state=0).fit(trips, **given) for given in (graphs, {}))
    assert pooled.n_tables_[-1] < apart.n_tables_[-1] / 2
    assert adjusted_rand_score(truth, pooled.labels_) > 0.45


def test_a_path_gives_what_separate_fits_give(city):
    trips, graphs, _ = city
    sizes = [75, 15, 0.045]
    for size, fewest, model in zip(
        sizes, [75, 15, 45], TensorDPMM(random_state=3).path(trips, sizes, **graphs), strict=True
    ):
        np.testing.assert_array_equal(model.labels_, TensorDPMM(size, random_state=3).fit_predict(trips, **graphs))
        counts = np.bincount(model.labels_)
        assert counts.min() >= fewest
        assert (np.diff(counts) <= 0).all()
        assert len(model.n_tables_) == model.max_iter


def test_probabilities_are_equation_10_without_the_riders_own_trips():
    trips, _ = planted(60, 3, 0, 3)
    model = TensorDPMM(10, beta_place=0.3, random_state=0).fit(trips)
    modes = [mode.toarray() for mode in mode_counts(trips)]
    expected = [reference.seating(modes, (0.3, 0.3, 0.042), model.labels_, rider)[:-1] for rider in range(60)]
    assert model.n_segments_ > 1
    np.testing.assert_allclose(model.predict_proba(trips), expected, atol=1e-12)
    np.testing.assert_allclose(model.probabilities_, np.array(expected)[np.arange(60), model.labels_], atol=1e-12)
    np.testing.assert_array_equal(model.predict(trips), model.labels_)


def test_new_riders_are_aligned_by_label():
    trips, truth = planted(400, 30, 0, 5)
    model = TensorDPMM(20, random_state=0).fit(trips.take(np.arange(300)))
    new = Trips.from_arrays(*rows(trips.take(np.arange(397, 400))))
    assert len(new.stations) < 98
    same_kind = [model.labels_[np.flatnonzero(truth == truth[rider])[0]] for rider in range(397, 400)]
    assert model.predict(new).tolist() == same_kind


def test_riders_like_no_segment_are_marked():
    trips, _ = planted(300, 40, 0, 5)
    model, rng = TensorDPMM(20, random_state=0).fit(trips), np.random.default_rng(0)
    wanderer = Trips.from_arrays([0] * 80, *(rng.integers(size, size=80) for size in (98, 98, 24)))
    stranger = Trips.from_arrays(["x"], ["new"], ["newer"], [8])
    assert model.fits_poorly_.mean() < 0.01
    assert model.assign(wanderer)["fits_poorly"].all()
    assert model.assign(stranger)["fits_poorly"].all()


def test_riders_outside_the_fit_are_assigned_and_the_minimum_holds_for_all():
    trips, truth = planted(2000, 12, 0, 8)
    trips = trips.split(0.3, 0)[0]
    model = TensorDPMM(100, min_trips=8, max_riders=400, random_state=0).fit(trips)
    assert model.mixture_.sizes.sum() == 400
    assert adjusted_rand_score(truth, model.labels_) > 0.95


def test_a_share_of_riders_works_when_few_of_them_are_fitted_on():
    trips, _ = planted(4000, 40, 0, 4)
    rider, *words, count = rows(trips)
    kept = (rider < 200) | (np.random.default_rng(0).random(len(rider)) < 0.03)
    trips = Trips.from_arrays(*(column[kept] for column in (rider, *words, count)))
    assert TensorDPMM(0.07, min_trips=20, random_state=0).fit(trips).n_segments_ == 4


def test_the_minimum_holds_when_a_sample_has_no_clear_segments(city):
    trips, graphs, _ = city
    for model in TensorDPMM(max_riders=300, random_state=0).path(trips, [40, 70, 100], **graphs):
        assert np.bincount(model.labels_).min() >= model.min_size
        assert model.n_segments_ >= 3


def test_a_mixture_survives_storage_with_or_without_its_seats(city):
    trips, graphs, _ = city
    model = TensorDPMM(50, random_state=0).fit(trips, **graphs)
    segments, seats = model.mixture_.to_arrays()
    pd.testing.assert_frame_equal(Mixture.from_arrays(segments | seats).assign(trips), model.assign(trips))
    renamed = replace(trips, riders=pd.RangeIndex(trips.n_riders))
    np.testing.assert_array_equal(Mixture.from_arrays(segments).assign(trips)["segment"], model.predict(renamed))


@pytest.mark.parametrize("model", [TensorDPMM(), TensorDPMM(1), TensorDMM(1)])
def test_a_single_rider_is_one_segment(model):
    model.fit(Trips.from_arrays(["a", "a"], ["x", "y"], ["y", "x"], [8, 17]))
    assert (model.labels_.tolist(), model.probabilities_.tolist(), model.fits_poorly_.tolist()) == ([0], [1], [False])


@pytest.mark.parametrize("model", [TensorDPMM(5, random_state=0), TensorDMM(3, random_state=0)])
def test_identical_riders_are_one_segment(model):
    trips = Trips.from_arrays(np.repeat(np.arange(50), 2), ["x", "y"] * 50, ["y", "x"] * 50, [8, 17] * 50)
    assert not model.fit_predict(trips).any()
    assert not model.fits_poorly_.any()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (TensorDPMM(31), "min_size is 31, but the number of riders is 30"),
        (TensorDPMM(0), "whole number of riders"),
        (TensorDPMM(4.5), "whole number of riders"),
        (TensorDPMM(alpha=0), "alpha must be between"),
        (TensorDPMM(beta_time=np.nan), "beta_time must be between"),
        (TensorDPMM(disband="never"), "smallest_first"),
        (TensorDPMM(min_trips=99), "No rider has 99 trips"),
        (TensorDMM(31), "n_segments is 31, but the number of riders is 30"),
    ],
)
def test_bad_parameters_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(planted(30, 5, 0, 2)[0])


def test_mibici_segments_predict_unseen_trips_better_than_k_means(real_data, tmp_path):
    trips, graphs = mibici(tmp_path)
    training, unseen = trips.split(0.1, 0)
    training, unseen = (part.take(training.trips_per_rider > 0) for part in (training, unseen))
    score, shares = HeldOut(training, unseen).log_likelihood, ShareSpace(training).shares
    for model in TensorDPMM(random_state=0).path(training, [15, 45, 75], **graphs):
        assert model.n_segments_ > 10
        assert np.bincount(model.labels_).min() >= model.min_size
        assert score(model.labels_) > score(k_means(shares, model.n_segments_))
