import numpy as np
import pytest
from sklearn.metrics import calinski_harabasz_score

from benchmarks.segments.inputs import planted
from cityrhythm.models import Trips
from cityrhythm.models.dpmm import HeldOut, ShareSpace
from cityrhythm.models.dpmm.metrics import elbow


def small_trips():
    rng = np.random.default_rng(0)
    return Trips.from_arrays(*(rng.integers(size, size=900) for size in (40, 4, 4, 3)))


def dense(trips):
    counts = np.zeros((trips.n_riders, 4, 4, 3))
    counts[trips.rider, trips.origin, trips.destination, trips.time] = trips.count
    return counts


def test_separation_is_equation_17_and_ch_is_scikit_learns():
    trips, labels = small_trips(), np.random.default_rng(1).choice([3, 7, 9], 40, p=[0.6, 0.3, 0.1])
    points = dense(trips).reshape(40, -1) / trips.trips_per_rider[:, None]
    groups, centre = [points[labels == label] for label in (3, 7, 9)], points.mean(axis=0)
    within = sum(np.sum((group - group.mean(axis=0)) ** 2) for group in groups)
    apart = sum(np.sum((group.mean(axis=0) - centre) ** 2) for group in groups)
    assert ShareSpace(trips).separation(labels)._asdict() == pytest.approx(
        {
            "rmsstd": np.sqrt(within / (48 * 37)),
            "rs": 1 - within / np.sum((points - centre) ** 2),
            "ch": calinski_harabasz_score(points, labels),
            "ch_unweighted": (apart / 2) / (within / 37),
        }
    )


def test_one_segment_has_no_ch():
    scores = ShareSpace(small_trips()).separation(np.zeros(40))
    assert scores.rs == 0
    assert np.isnan(scores.ch)


def test_heldout_likelihood_is_that_of_smoothed_multinomials():
    training, heldout = small_trips().split(0.3, 0)
    labels, total = np.arange(40) % 3, 0.0
    for label in range(3):
        seen, unseen = (dense(part)[labels == label].sum(axis=0) for part in (training, heldout))
        for others in ((1, 2), (0, 2), (0, 1)):
            smoothed = seen.sum(axis=others) + 0.5
            total += unseen.sum(axis=others) @ np.log(smoothed / smoothed.sum())
    assert HeldOut(training, heldout).log_likelihood(labels) == pytest.approx(total / heldout.n_trips)


def test_heldout_likelihood_prefers_the_truth_to_fewer_or_more_segments():
    trips, truth = planted(200, 30, 0, 4)
    score = HeldOut(*trips.split(0.2, 0)).log_likelihood
    assert score(truth) > max(score(truth // 2), score(np.arange(200)))


def test_heldout_trips_must_come_from_the_same_split():
    with pytest.raises(ValueError, match="same riders"):
        HeldOut(small_trips(), small_trips().take(np.arange(5)))


def test_elbow():
    assert elbow([20, 10, 5, 2], [1.0, 0.95, 0.9, 0.2]) == 2
    assert elbow([1, 2, 3], [2, 4, 6]) is None
    assert elbow([5, 5, 5], [1, 2, 3]) is None
