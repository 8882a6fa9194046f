"""The estimator."""

import warnings
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from cityrhythm.models.nmf.kernels import fill_missing
from cityrhythm.models.nmf.problem import Factors, Problem, as_matrix, best_rows, check_values, usual_penalty
from cityrhythm.models.nmf.scores import hoyer_sparsity, relative_error
from cityrhythm.models.nmf.solvers import Goal, Solver, solve
from cityrhythm.models.nmf.starts import scouted_start

FITTED = ("signatures_", "weights_", "ridge_", "scale_", "error_", "n_iter_", "locations_")


class SparseNMF(BaseEstimator):
    """Counts of hours × locations as a sum of a few signatures in time, each location using few. NaN is missing.

    With the counts D divided by their root mean square, it minimises over W, H ≥ 0

        mean over observed cells (D − WH)²  +  beta · mean over locations (Σ H)²  +  eta · mean over hours Σ W²

    Parameters
    ----------
    n_components : the rank, or number of signatures.
    beta, eta : the penalties. Only their product matters at the optimum; a larger one gives sparser weights.
    balanced : first divide each location by the root of its mean, so that no signature is spent on the counting noise
        of one busy location. Weights and errors stay in the counts' own units.
    solver : "hals", accelerated coordinate descent, or "mu", the paper's far slower multiplicative update.
    max_iter, tol : stop after so many iterations, or once an iteration changes the objective by under this share.
    random_state : seeds the start.

    Attributes
    ----------
    signatures_ : W, hours × signatures, each with a mean of 1 over the observed hours, the busiest first.
    weights_ : H, signatures × locations, in the counts' units: what a signature brings a location in a mean hour.
    error_ : the relative Frobenius error on observed cells.
    sparsity_ : Hoyer's sparsity of the weights, or None at rank 1.
    scale_ : what each location's counts were divided by.
    locations_ : the columns' labels as text if a DataFrame was fitted, or else empty.
    """

    def __init__(
        self,
        n_components: int = 10,
        *,
        beta: float = 0.001,
        eta: float = 0.01,
        balanced: bool = False,
        solver: Solver = "hals",
        max_iter: int = 200,
        tol: float = 1e-5,
        random_state: int | np.random.Generator | None = None,
    ) -> None:
        self.n_components = n_components
        self.beta = beta
        self.eta = eta
        self.balanced = balanced
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, counts: ArrayLike, y: None = None, *, start: tuple[ArrayLike, ArrayLike] | None = None) -> Self:
        """`start` is a pair of signatures and weights to begin from, in place of random ones."""
        self._check_parameters()
        problem = Problem.of(counts, self.balanced)
        problem.check_rank(self.n_components)
        if n_unseen := np.count_nonzero(problem.seen_by_location == 0):
            warnings.warn(f"{n_unseen} location(s) are never observed. Their weights are zero.", stacklevel=2)
        goal = Goal(self.beta, self.eta, self.max_iter, self.tol)
        solution = solve(problem, self._start(problem, start), goal, self.solver)
        if not solution.converged and self.tol > 0:
            message = (
                f"SparseNMF was still improving after {self.max_iter} iterations. Raise max_iter for a closer fit."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self._keep(problem, solution.factors)
        self.n_iter_ = solution.n_iterations
        self.locations_ = np.array([str(label) for label in getattr(counts, "columns", ())], dtype=str)
        return self

    def fit_transform(self, counts: ArrayLike, y: None = None) -> np.ndarray:
        return self.fit(counts).signatures_

    def transform(self, counts: ArrayLike) -> np.ndarray:
        """The signatures' values in other hours at the same locations. An hour with nothing observed gets zeros."""
        matrix = self._matrix(counts)
        return best_rows(matrix, self.weights_.T, np.diag(self.ridge_), self.scale_)

    def inverse_transform(self, signatures: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return np.asarray(signatures, np.float32) @ self.weights_

    def impute(self, counts: ArrayLike) -> np.ndarray:
        """The counts, each missing one estimated from the others in its hour. An hour with none gets zeros."""
        matrix = self._matrix(counts)
        # Scaled counts have a mean square of 1, so the squared relative error is about a cell's variance.
        prior = usual_penalty(self.signatures_, self.error_**2)
        filled = self.inverse_transform(best_rows(matrix, self.weights_.T, prior, self.scale_))
        fill_missing(matrix, filled)
        return filled

    @property
    def sparsity_(self) -> float | None:
        return hoyer_sparsity(self.signatures_, self.weights_)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """What was fitted. With `get_params()`, it is all that `from_arrays` needs."""
        check_is_fitted(self)
        return {name: np.asarray(getattr(self, name)) for name in FITTED}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], **parameters: Any) -> Self:
        model = cls(**parameters)
        for name in FITTED:
            setattr(model, name, arrays[name] if arrays[name].ndim else arrays[name].item())
        return model

    def _check_parameters(self) -> None:
        for name in ("n_components", "max_iter"):
            if not isinstance(value := getattr(self, name), Integral) or int(value) < 1:
                raise ValueError(f"{name} must be a whole number from 1 up, not {value!r}.")
        for name in ("beta", "eta", "tol"):
            if not isinstance(value := getattr(self, name), Real) or not 0 <= float(value) < np.inf:
                raise ValueError(f"{name} must be a finite number from 0 up, not {value!r}.")
        if self.solver not in ("hals", "mu"):
            raise ValueError(f'solver must be "hals" or "mu", not {self.solver!r}.')

    def _start(self, problem: Problem, start: tuple[ArrayLike, ArrayLike] | None) -> Factors:
        if start is None:
            return scouted_start(problem, self.n_components, np.random.default_rng(self.random_state))
        signatures, weights = (np.asarray(factor, np.float32) for factor in start)
        n_hours, n_locations = problem.counts.shape
        shapes = (n_hours, self.n_components), (self.n_components, n_locations)
        if (signatures.shape, weights.shape) != shapes:
            raise ValueError(f"start must have the shapes {shapes}, not {(signatures.shape, weights.shape)}.")
        if not all(0 <= factor.min() <= factor.max() < np.inf for factor in (signatures, weights)):
            raise ValueError("start must hold finite numbers from 0 up.")
        return Factors(np.ascontiguousarray(signatures), np.ascontiguousarray((weights / problem.scale).T))

    def _keep(self, problem: Problem, factors: Factors) -> None:
        self.error_ = relative_error(problem.counts, factors.signatures, factors.loadings.T, problem.scale)
        means = factors.signatures.sum(axis=0, dtype=float) / np.count_nonzero(problem.seen_by_hour)
        weights = factors.loadings.T * means[:, None] * problem.scale
        order = np.argsort(-weights.sum(axis=1), kind="stable")
        self.signatures_ = np.ascontiguousarray(
            (factors.signatures / np.where(means > 0, means, 1))[:, order], np.float32
        )
        self.weights_ = weights[order].astype(np.float32)
        # The fit's penalty on W, restated for these units, so that `transform` minimises the same objective.
        self.ridge_ = problem.penalty(self.beta, self.eta).ridge * means[order] ** 2
        self.scale_ = problem.scale

    def _matrix(self, counts: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        matrix = as_matrix(counts)
        if matrix.shape[1] != self.weights_.shape[1]:
            raise ValueError(f"The model was fitted on {self.weights_.shape[1]} locations, not {matrix.shape[1]}.")
        labels = [str(label) for label in getattr(counts, "columns", ())]
        if labels and len(self.locations_) and labels != list(self.locations_):
            raise ValueError("The columns differ from those that were fitted. Give them in the order of `locations_`.")
        check_values(matrix)
        return matrix
