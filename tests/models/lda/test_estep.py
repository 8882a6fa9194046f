import numpy as np
import pytest
from scipy import special

from cityrhythm.models.lda.estep import EFFORT, expect, expect_tempered, summarise
from cityrhythm.models.lda.factorized import factorize
from cityrhythm.models.lda.joint import Effort, infer_afresh, infer_from
from cityrhythm.models.lda.special import digamma, trigamma
from cityrhythm.models.lda.state import Words
from tests.models.lda import reference
from tests.models.lda.planted import plant

SHAPE = (3, 4, 2)
TRIPS = plant(n_riders=25, trips_per_rider=20, n_stations=8)[0]
WORDS, TOPICS = Words.of(TRIPS), reference.random_topics(TRIPS, SHAPE)
EXACT = Effort(min_odds=0.0, max_rank_product=10**6, min_share=0.0, soft_rounds=0, max_rounds=0, tolerance=0.0)


def test_the_special_functions_match_scipy():
    points = np.geomspace(1e-8, 1e6, 80)
    np.testing.assert_allclose([digamma(x) for x in points], special.digamma(points), rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose([trigamma(x) for x in points], special.polygamma(1, points), rtol=1e-8)


@pytest.mark.parametrize(
    ("kernel", "one_round"), [(infer_from, reference.joint_round), (factorize, reference.factorized_round)]
)
def test_rounds_match_the_equations(kernel, one_round):
    topics = TOPICS._replace(alpha=np.full_like(TOPICS.alpha, 0.4))  # So that the start is a product of marginals.
    start = infer_afresh(WORDS, topics, EXACT)
    phi = reference.dense(start, SHAPE)
    for _ in range(5):
        phi = one_round(TRIPS, topics, phi)
    found = kernel(WORDS, topics, start, EXACT._replace(max_rounds=5))
    np.testing.assert_allclose(reference.dense(found, SHAPE), phi, atol=1e-7)


@pytest.mark.parametrize("inference", ["joint", "factorized"])
def test_bounds_and_statistics_match_the_equations(inference):
    found = expect(WORDS, TOPICS, inference)
    phi = reference.dense(found.responsibilities, SHAPE)
    np.testing.assert_allclose(found.bounds, reference.bounds(TRIPS, TOPICS, phi), rtol=1e-8)
    origin = np.zeros_like(TOPICS.origin)
    np.add.at(origin, TRIPS.origin, TRIPS.count[:, None] * phi.sum(axis=(2, 3)))
    np.testing.assert_allclose(found.statistics.origin, origin)
    gamma = reference.gammas(TRIPS, TOPICS, phi).reshape(TRIPS.n_riders, -1)
    np.testing.assert_allclose(found.cell_trips.toarray(), gamma - TOPICS.alpha, atol=1e-10)


@pytest.mark.parametrize("power", [0.7, 1])
def test_tempered_statistics_bound_the_true_topics(power):
    flattened = TOPICS._make([*(table**power for table in TOPICS.modes), TOPICS.alpha])
    phi = reference.dense(infer_afresh(WORDS, flattened, EFFORT), SHAPE)
    found = expect_tempered(WORDS, TOPICS, "joint", power)
    assert found.bound == pytest.approx(reference.bounds(TRIPS, TOPICS, phi).sum())


def test_the_sparse_shortcuts_cost_little_of_the_bound():
    exact = summarise(WORDS, TOPICS, infer_afresh(WORDS, TOPICS, EXACT._replace(max_rounds=300)))
    assert (exact.statistics.bound - expect(WORDS, TOPICS).statistics.bound) / TRIPS.n_trips < 0.01


def test_joint_responsibilities_give_the_tighter_bound():
    assert expect(WORDS, TOPICS).statistics.bound > expect(WORDS, TOPICS, "factorized").statistics.bound


def test_parts_add_up_to_the_whole():
    first, second = (expect(Words.of(TRIPS.take(rows)), TOPICS).statistics for rows in np.split(np.arange(25), [9]))
    for joined, whole in zip(first.plus(second), expect(WORDS, TOPICS).statistics, strict=True):
        np.testing.assert_allclose(joined, whole)
