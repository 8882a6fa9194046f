"""Sparse non-negative matrix factorisation with missing cells."""

from cityrhythm.models.nmf.estimator import SparseNMF
from cityrhythm.models.nmf.scores import hoyer_sparsity, relative_error

__all__ = ["SparseNMF", "hoyer_sparsity", "relative_error"]
