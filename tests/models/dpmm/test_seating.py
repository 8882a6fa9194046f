import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from cityrhythm.models.dpmm.seating import bound_scores, choose, log_numerator, move, rebase, shortlist
from cityrhythm.models.dpmm.state import Rules, Scratch
from tests.models.dpmm import reference


def random_modes(rng, n_riders, trips, concentration):
    shapes = [rng.dirichlet(np.full(n_words, concentration), n_riders) for n_words in (6, 6, 4)]
    n_trips = rng.integers(1, trips + 1, n_riders)
    return [rng.multinomial(n_trips, shape) for shape in shapes]


def first_rider_standing(sampler, labels, rules):
    """The arguments that the kernels share."""
    tables = sampler.tables(labels)
    scratch = Scratch.fitting(tables)
    move(sampler.riders, tables, 0, labels[0], -1)
    rebase(sampler.riders, sampler.priors, tables, rules, scratch, 0, labels[0])
    return sampler.riders, sampler.priors, tables, scratch, 0


@given(
    seed=st.integers(0, 1000),
    trips=st.sampled_from([1, 5, 134, 2000]),
    beta=st.sampled_from([1e-6, 0.01, 1.0]),
    finite=st.booleans(),
)
def test_probabilities_are_those_of_equations_10_and_14(seed, trips, beta, finite):
    rng, betas = np.random.default_rng(seed), (beta, beta, 0.042)
    modes, labels = random_modes(rng, 12, trips, rng.choice([0.2, 200])), rng.permutation(12) % 7
    rules = Rules(pseudo_riders=0.1) if finite else Rules(alpha=0.7)
    state = first_rider_standing(reference.sampler_of(modes, betas, 0.7), labels, rules)
    n_listed, _ = shortlist(*state, rules.alpha, 40.0)
    found, scratch = np.zeros(8), state[3]
    found[scratch.table[:n_listed]] = softmax(scratch.score[:n_listed])
    expected = reference.seating(modes, betas, labels, 0, rules.alpha, rules.pseudo_riders)
    np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-15)


@given(
    seed=st.integers(0, 1000),
    trips=st.sampled_from([1, 3, 134, 5000, 200_000]),
    beta=st.sampled_from([1e-12, 0.01, 1.0, 1e6]),
)
def test_the_bound_is_never_under_a_score(seed, trips, beta):
    rng = np.random.default_rng(seed)
    sampler = reference.sampler_of(random_modes(rng, 120, trips, 0.3), (beta,) * 3, 1.0)
    riders, priors, tables, scratch, rider = state = first_rider_standing(sampler, np.arange(120) % 50, Rules())
    bound_scores(*state)
    scores = [scratch.base[table] + log_numerator(riders, priors, tables, rider, table) for table in range(50)]
    assert (scratch.bound[:50] >= scores).all()


def test_counts_beyond_the_gamma_table_are_scored_alike():
    modes, labels = [np.array([[3, 2], [30_000, 20_000], [20_000, 40_000]])], np.array([0, 0, 1])
    state = first_rider_standing(reference.sampler_of(modes, [0.01], 1.0), labels, Rules())
    assert shortlist(*state, 0.0, 40.0)[0] == 2
    found = softmax(state[3].score[:2])[np.argsort(state[3].table[:2])]
    assert found == pytest.approx(reference.seating(modes, [0.01], labels, 0)[:2])


def test_tables_off_the_shortlist_are_drawn_as_often_as_they_should_be():
    rng, betas, n_draws = np.random.default_rng(0), (0.5, 0.5, 0.5), 12_000
    modes = random_modes(rng, 140, 3, 5.0)
    labels = np.maximum(np.arange(140) - 120, 0)  # One large table, and many that are each too light to list.
    expected = reference.seating(modes, betas, labels, 0, alpha=0.5)
    state = first_rider_standing(reference.sampler_of(modes, betas, 0.5), labels, Rules(alpha=0.5))
    assert shortlist(*state, 0.5, np.log(21))[0] < 5
    assert expected[1:].sum() > 0.05
    drawn = np.bincount([choose(*state, 0.5, False, rng) for _ in range(n_draws)], minlength=21)
    assert (np.abs(drawn - n_draws * expected) < 4 * np.sqrt(n_draws * expected) + 1).all()
