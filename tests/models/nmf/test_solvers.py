import numpy as np
import pytest
from scipy.optimize import nnls

from cityrhythm.models.nmf import hoyer_sparsity, relative_error
from cityrhythm.models.nmf.kernels import column_squares, scale_columns, sweep
from cityrhythm.models.nmf.multiplicative import multiplicative
from cityrhythm.models.nmf.problem import Penalty, Problem, balance, best_rows
from cityrhythm.models.nmf.solvers import Goal, solve
from cityrhythm.models.nmf.starts import random_start
from cityrhythm.models.simulator import simulate_counts


@pytest.fixture(scope="module")
def problem():
    return Problem.of(simulate_counts(300, 25, 3, missing_share=0.15).counts)


def objective(problem, factors, beta, eta):
    signatures, loadings = (factor.astype(float) for factor in factors)
    error = np.nanmean((problem.counts - signatures @ loadings.T) ** 2)
    return error + beta * np.mean(loadings.sum(axis=1) ** 2) + eta * np.mean((signatures**2).sum(axis=1))


@pytest.mark.parametrize("rank", [1, 5, 8])
def test_the_kernels_equal_their_formulas(rank):
    rng = np.random.default_rng(rank)
    factor, target, basis = (rng.random((n_rows, rank), np.float32) for n_rows in (200, 200, 12))
    gram, expected = basis.T @ basis, factor.astype(float)
    for a in [*range(rank)] * 2:
        expected[:, a] = np.maximum(0, expected[:, a] + (target[:, a] - expected @ gram[a]) / gram[a, a])
    np.testing.assert_allclose(sweep(factor, gram, target, 2), expected, atol=1e-5)
    np.testing.assert_allclose(column_squares(factor), (factor**2).sum(axis=0), rtol=1e-5)
    np.testing.assert_allclose(scale_columns(factor, basis[0]), factor * basis[0])


@pytest.mark.parametrize("missing", [0.1, 0.7])
def test_rows_are_solved_over_their_own_observed_cells(missing):
    rng = np.random.default_rng(0)
    matrix, basis, scale = rng.random((40, 30)), rng.random((30, 4)), rng.uniform(0.5, 2, 30)
    matrix[rng.random(matrix.shape) < missing] = np.nan
    root = 0.3 * rng.standard_normal((4, 4))
    for row, found in zip(matrix / scale, best_rows(matrix, basis, root.T @ root, scale), strict=True):
        seen = row == row
        expected = nnls(np.vstack([(basis / scale[:, None])[seen], root]), np.append(row[seen], np.zeros(4)))[0]
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_the_multiplicative_solver_is_the_appendix_update(problem):
    start, penalty = random_start(problem, 3, np.random.default_rng(0)), problem.penalty(0.01, 0.01)
    w, loadings = start.rescaled(balance(*penalty.shares(start)))
    h, known, seen = loadings.T, np.nan_to_num(problem.counts), ~np.isnan(problem.counts)
    w = w * (known @ h.T) / ((w @ h * seen) @ h.T + penalty.ridge * w)
    h = h * (w.T @ known) / (w.T @ (w @ h * seen) + penalty.sparsity * np.ones((3, 3)) @ h)
    found = next(multiplicative(problem, start, lambda _: penalty)).factors
    np.testing.assert_allclose(found.signatures, w, rtol=1e-4, atol=1e-8)
    np.testing.assert_allclose(found.loadings.T, h, rtol=1e-4, atol=1e-8)


@pytest.mark.parametrize("beta", [0, 0.001, 0.1])
def test_both_solvers_minimise_the_stated_objective(problem, beta):
    start, eta = random_start(problem, 3, np.random.default_rng(1)), 0.01 * bool(beta)
    fast, slow = (
        solve(problem, start, Goal(beta, eta, 300, 1e-7)),
        solve(problem, start, Goal(beta, eta, 1500, 0), "mu"),
    )
    reached = objective(problem, fast.factors, beta, eta)
    assert fast.objective / problem.n_observed == pytest.approx(reached, rel=1e-3)
    assert reached == pytest.approx(objective(problem, slow.factors, beta, eta), rel=0.01)
    assert min(factor.min() for factor in (*fast.factors, *slow.factors)) >= 0


def test_rebalancing_lowers_the_penalty_at_the_same_fit(problem):
    factors, penalty = random_start(problem, 4, np.random.default_rng(0)), Penalty(3.0, 0.01)
    balanced = factors.rescaled(balance(*penalty.shares(factors)))
    assert penalty.of(balanced) < penalty.of(factors)
    assert relative_error(factors.signatures @ factors.loadings.T, balanced.signatures, balanced.loadings.T) < 1e-6


def test_error_and_sparsity_by_hand():
    assert relative_error([[3, np.nan], [0, 4]], [[1], [1]], [[3, 4]]) == pytest.approx(3 / 5)
    signatures = np.diag([1, 2])
    assert hoyer_sparsity(signatures, [[2, 5, 0], [1, 0, 0]]) == pytest.approx(0.5)  # Even, single, and left out.
    assert hoyer_sparsity([[1]], [[1, 2]]) is None
