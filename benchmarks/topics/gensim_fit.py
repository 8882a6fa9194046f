"""Fits gensim's LDA to counts.npz, and writes fit.npz. Runs in gensim's own environment: TOPICS PASSES RIDERS."""

import sys
import time

import numpy as np
from gensim.matutils import Sparse2Corpus
from gensim.models import LdaModel
from scipy import sparse


def fit(n_topics: int, passes: int, n_scored_riders: int) -> None:
    counts = sparse.csr_matrix(sparse.load_npz("counts.npz"))
    corpus, words = list(Sparse2Corpus(counts, documents_columns=False)), dict(enumerate(range(counts.shape[1])))
    started = time.perf_counter()
    model = LdaModel(corpus, n_topics, words, passes=passes, eval_every=None, random_state=0)
    seconds = time.perf_counter() - started
    mixtures = model.inference(corpus[:n_scored_riders])[0]
    np.savez("fit.npz", seconds=seconds, mixtures=mixtures, topics=model.get_topics())


if __name__ == "__main__":
    fit(*map(int, sys.argv[1:]))
