import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from cityrhythm.models import SparseNMF
from cityrhythm.models.matching import match_rows
from cityrhythm.models.nmf import relative_error
from cityrhythm.models.simulator import simulate_counts

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(scope="module")
def planted():
    return simulate_counts(1000, 40, 4, missing_share=0.1)


@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_planted_signatures_are_recovered(seed, balanced):
    truth = simulate_counts(1344, 100, 6, missing_share=0.1, seed=seed)
    model = SparseNMF(6, balanced=balanced, random_state=seed).fit(truth.counts)
    assert match_rows(truth.signatures.T, model.signatures_.T)[2].min() >= 0.95
    assert model.error_ == pytest.approx(relative_error(truth.counts, model.signatures_, model.weights_), rel=1e-4)


def test_a_larger_beta_trades_error_for_sparsity_whatever_the_units(planted):
    low, high = (SparseNMF(4, beta=beta, random_state=0).fit(planted.counts) for beta in (1e-4, 0.1))
    assert high.sparsity_ > low.sparsity_
    assert high.error_ > low.error_
    scaled = clone(high).fit(planted.counts * 1024)
    np.testing.assert_allclose(scaled.weights_, high.weights_ * 1024, rtol=1e-3, atol=1e-2)


@pytest.mark.parametrize("balanced", [False, True])
def test_transform_gives_the_fitted_hours_their_signatures_and_survives_storage(planted, balanced):
    model = SparseNMF(4, balanced=balanced, tol=1e-7, random_state=0).fit(planted.counts)
    stored = SparseNMF.from_arrays(model.to_arrays(), **model.get_params())
    np.testing.assert_allclose(stored.transform(planted.counts), model.signatures_, atol=0.1)


@pytest.mark.parametrize("missing_share", [0.1, 0.5])
def test_imputed_cells_are_near_their_true_rates(missing_share):
    truth = simulate_counts(1000, 60, 4, missing_share=missing_share)
    filled = SparseNMF(4, beta=0.001, random_state=0).fit(truth.counts).impute(truth.counts)
    missing = np.isnan(truth.counts)
    np.testing.assert_array_equal(filled[~missing], truth.counts[~missing])
    assert relative_error(np.where(missing, filled, np.nan), truth.signatures, truth.weights) < 0.15


def test_unobserved_locations_and_hours_get_zeros(planted):
    counts = planted.counts.copy()
    counts[:, 3] = counts[7] = np.nan
    with pytest.warns(UserWarning, match="1 location"):
        model = SparseNMF(4, random_state=0).fit(counts)
    assert not model.weights_[:, 3].any()
    assert not model.signatures_[7].any()
    assert np.isfinite(model.impute(counts)).all()


@pytest.mark.parametrize("solver", ["hals", "mu"])
@pytest.mark.parametrize("counts", [[[2.0]], np.ones((6, 3)), np.eye(3), [[1, 0, 0], [0, 0, 0], [np.nan, 0, 0]]])
def test_degenerate_matrices_give_finite_factors(counts, solver):
    model = SparseNMF(min(np.shape(counts)), solver=solver, balanced=True, random_state=0).fit(counts)
    assert np.isfinite(model.impute(counts)).all()
    assert model.error_ < 0.05


@pytest.mark.parametrize(
    ("counts", "settings", "message"),
    [
        ([[1, -2], [3, 4]], {}, "row 0, column 1 holds -2"),
        ([[1, 2], [np.inf, 4]], {}, "row 1, column 0 holds inf"),
        (np.zeros((3, 3)), {}, "count is zero"),
        (np.full((3, 3), np.nan), {}, "count is missing"),
        ([1, 2, 3], {}, "hours × locations"),
        (np.ones((9, 3)), {"n_components": 4}, "at most 3 signatures"),
        (np.ones((3, 3)), {"beta": -1}, "beta must be"),
        (np.ones((3, 3)), {"solver": "cd"}, "solver must be"),
    ],
)
def test_bad_input_is_named(counts, settings, message):
    with pytest.raises(ValueError, match=message):
        SparseNMF(**{"n_components": 1, **settings}).fit(counts)


def test_a_table_must_keep_its_columns(planted):
    table = pd.DataFrame(planted.counts).astype("Float32")
    model = SparseNMF(2, random_state=0).fit(table)
    with pytest.raises(ValueError, match="columns differ"):
        model.transform(table.iloc[:, ::-1])


def test_stopping_early_warns(planted):
    with pytest.warns(ConvergenceWarning):
        SparseNMF(4, max_iter=2).fit(planted.counts)


def test_a_fit_adds_under_four_times_the_matrix():
    counts, model = simulate_counts(3000, 800, missing_share=0.1).counts, SparseNMF(10, max_iter=5, random_state=0)
    model.fit(counts[:100, :20])  # Compiles.
    tracemalloc.start()
    model.fit(counts)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * counts.nbytes
