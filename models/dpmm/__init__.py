"""Rider segments: tensor mixtures of multinomials, and scores for any partition of riders."""

from cityrhythm.models.dpmm.estimators import TensorDMM, TensorDPMM
from cityrhythm.models.dpmm.metrics import HeldOut, Separation, ShareSpace

__all__ = ["HeldOut", "Separation", "ShareSpace", "TensorDMM", "TensorDPMM"]
