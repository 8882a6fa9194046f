"""The paper's equations, one factor at a time. `modes` has a dense riders × words array for each mode."""

import math

import numpy as np
from scipy import sparse
from scipy.special import softmax

from cityrhythm.models.dpmm.sampler import Sampler
from cityrhythm.models.dpmm.state import Priors, Riders


def sampler_of(modes, betas, alpha, seed=0):
    priors = Priors.of([mode.shape[1] for mode in modes], betas)
    return Sampler(Riders.of([sparse.csr_array(mode) for mode in modes]), priors, alpha, seed)


def log_likelihood(modes, betas, rider, company):
    """Eq. 9, and Eq. 13 when there is no company."""
    total = 0.0
    for mode, beta in zip(modes, betas, strict=True):
        seen = mode[company].sum(axis=0)
        for word, count in enumerate(mode[rider]):
            total += sum(math.log(seen[word] + beta + j) for j in range(count))
        total -= sum(math.log(seen.sum() + len(seen) * beta + i) for i in range(mode[rider].sum()))
    return total


def seating(modes, betas, labels, rider, alpha=0.0, pseudo_riders=0.0):
    """The probability of each table (Eq. 10) and, last, of a new one (Eq. 14)."""
    scores = []
    for table in range(labels.max() + 2):
        company = [other for other in np.flatnonzero(labels == table) if other != rider]
        weight = len(company) + pseudo_riders if table <= labels.max() else alpha
        scores.append(math.log(weight) + log_likelihood(modes, betas, rider, company) if weight else -math.inf)
    return softmax(scores)


def posterior(modes, betas, alpha):
    """Every partition of the riders, with its probability, by seating them one after another."""
    partitions = {(): 0.0}
    for rider in range(len(modes[0])):
        grown = {}
        for labels, score in partitions.items():
            for table in range(len(set(labels)) + 1):
                company = [other for other, label in enumerate(labels) if label == table]
                step = math.log(len(company) or alpha) + log_likelihood(modes, betas, rider, company)
                grown[(*labels, table)] = score + step
        partitions = grown
    return dict(zip(partitions, softmax(list(partitions.values())), strict=True))
