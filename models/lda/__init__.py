"""Graph-regularised TensorLDA, its metrics, and clusters of riders by their topics."""

from cityrhythm.models.lda.clusters import JensenShannonKMeans
from cityrhythm.models.lda.estimator import MODES, TensorLDA
from cityrhythm.models.lda.metrics import coherence, graph_distance, own_counts_perplexity, poi_profiles

__all__ = [
    "MODES",
    "JensenShannonKMeans",
    "TensorLDA",
    "coherence",
    "graph_distance",
    "own_counts_perplexity",
    "poi_profiles",
]
