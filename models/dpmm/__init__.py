"""Rider segments: tensor mixtures of multinomials, and scores for any partition of riders."""

from cityrhythm.models.dpmm.estimators import TensorDMM, TensorDPMM
from cityrhythm.models.dpmm.metrics import Separation, ShareSpace, heldout_log_likelihood

__all__ = ["Separation", "ShareSpace", "TensorDMM", "TensorDPMM", "heldout_log_likelihood"]
