"""LDA on trips flattened to single words, scored over the same origin × destination × hour space as TensorLDA."""

import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from scipy import sparse

from cityrhythm.models import Trips

N_TOPICS = 100
SWEEPS = 200
GENSIM_PYTHON = Path(__file__).parents[2] / ".venv-gensim" / "bin" / "python"


class Reached(NamedTuple):
    seconds: float
    perplexity: float


def fit_tomotopy(training: Trips, heldout: Trips, n_topics: int = N_TOPICS) -> Reached:
    import tomotopy

    counts, vocabulary = _flatten(training)
    model, riders = tomotopy.LDAModel(k=n_topics, seed=0), np.flatnonzero(np.diff(counts.indptr))
    for begin, end in zip(counts.indptr[riders], counts.indptr[riders + 1], strict=True):
        model.add_doc(np.repeat(counts.indices[begin:end], counts.data[begin:end]).astype(str).tolist())
    started = time.perf_counter()
    model.train(SWEEPS, workers=1)
    seconds = time.perf_counter() - started
    mixtures = np.tile(model.alpha / model.alpha.sum(), (heldout.n_riders, 1))
    for rider, document in zip(riders[riders < heldout.n_riders], model.docs, strict=False):
        mixtures[rider] = document.get_topic_dist()
    topics = np.array([model.get_topic_word_dist(topic) for topic in range(n_topics)])
    words = vocabulary[np.array(list(model.used_vocabs), int)]
    return Reached(seconds, _perplexity(mixtures, topics, words, training, heldout))


def fit_gensim(training: Trips, heldout: Trips, passes: int) -> Reached:
    counts, vocabulary = _flatten(training)
    with TemporaryDirectory() as scratch:
        sparse.save_npz(Path(scratch, "counts.npz"), counts, compressed=False)
        script, settings = Path(__file__).with_name("gensim_fit.py"), (N_TOPICS, passes, heldout.n_riders)
        subprocess.run([GENSIM_PYTHON, "-I", script, *map(str, settings)], cwd=scratch, check=True)
        with np.load(Path(scratch, "fit.npz")) as fit:
            perplexity = _perplexity(fit["mixtures"], fit["topics"], vocabulary, training, heldout)
            return Reached(float(fit["seconds"]), perplexity)


def fit_scikit_learn(training: Trips, heldout: Trips, passes: int) -> Reached:
    from sklearn.decomposition import LatentDirichletAllocation

    counts, vocabulary = _flatten(training)
    # Its default of 128 riders a batch would spend nearly all the time on dense updates of so large a vocabulary.
    model = LatentDirichletAllocation(
        N_TOPICS, learning_method="online", batch_size=2000, max_iter=passes, random_state=0
    )
    started = time.perf_counter()
    model.fit(counts)
    seconds = time.perf_counter() - started
    mixtures = model.transform(counts[: heldout.n_riders])
    return Reached(seconds, _perplexity(mixtures, model.components_, vocabulary, training, heldout))


def _codes(trips: Trips) -> np.ndarray:
    shape = (len(trips.stations), len(trips.stations), len(trips.times))
    return np.ravel_multi_index((trips.origin, trips.destination, trips.time), shape)


def _flatten(trips: Trips) -> tuple[sparse.csr_array, np.ndarray]:
    vocabulary, word = np.unique(_codes(trips), return_inverse=True)
    return sparse.csr_array((trips.count, word.astype(np.int32), trips.offsets.astype(np.int32))), vocabulary


def _perplexity(mixtures: np.ndarray, topics: np.ndarray, words: np.ndarray, training: Trips, heldout: Trips) -> float:
    """A flattened model knows only the words that it has seen.

    So it is blended with the product of the three marginals, in whichever proportion scores best on these very trips.
    """
    mixtures, topics = (table / table.sum(axis=1, keepdims=True) for table in (mixtures, topics))
    order = np.argsort(words)
    column = order[np.minimum(np.searchsorted(words, _codes(heldout), sorter=order), len(words) - 1)]
    modelled = np.zeros(len(column))
    for rider, (begin, end) in enumerate(zip(heldout.offsets[:-1], heldout.offsets[1:], strict=True)):
        modelled[begin:end] = mixtures[rider] @ topics[:, column[begin:end]]
    modelled *= words[column] == _codes(heldout)
    anyone = np.ones(len(column))
    for mode, labels in (("origin", training.stations), ("destination", training.stations), ("time", training.times)):
        trips = np.bincount(getattr(training, mode), training.count, len(labels)) + 1
        anyone *= (trips / trips.sum())[getattr(heldout, mode)]
    blends = ((1 - share) * modelled + share * anyone for share in np.geomspace(1e-4, 0.9, 40))
    return min(float(np.exp(-np.average(np.log(blend), weights=heldout.count))) for blend in blends)
