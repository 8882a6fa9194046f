"""The paper's equations, written densely and a rider at a time."""

import numpy as np
from scipy.special import digamma, gammaln, xlogy

from cityrhythm.models.lda.state import Topics


def random_topics(trips, shape, seed=0):
    rng = np.random.default_rng(seed)
    sizes = (len(trips.stations), len(trips.stations), len(trips.times))
    tables = (np.ascontiguousarray(rng.dirichlet(np.ones(n), k).T) for n, k in zip(sizes, shape, strict=True))
    return Topics(*tables, rng.uniform(0.2, 1.5, np.prod(shape)))


def likelihoods(trips, topics):
    """Words × J × K × L."""
    rows = topics.origin[trips.origin], topics.destination[trips.destination], topics.time[trips.time]
    return np.einsum("wj,wk,wl->wjkl", *rows)


def dense(responsibilities, shape):
    offsets, cell, share = responsibilities
    phi = np.zeros((len(offsets) - 1, np.prod(shape)))
    phi[np.repeat(np.arange(len(phi)), np.diff(offsets)), cell] = share
    return phi.reshape(-1, *shape)


def gammas(trips, topics, phi):
    """Eq. 13."""
    gamma = np.tile(topics.alpha.reshape(topics.shape), (trips.n_riders, 1, 1, 1))
    np.add.at(gamma, trips.rider, trips.count[:, None, None, None] * phi)
    return gamma


def joint_round(trips, topics, phi):
    weights = likelihoods(trips, topics) * np.exp(digamma(gammas(trips, topics, phi)))[trips.rider]
    return weights / weights.sum(axis=(1, 2, 3), keepdims=True)


def factorized_round(trips, topics, phi):
    """Eq. 12, for each mode in turn."""
    logs = digamma(gammas(trips, topics, phi))[trips.rider]
    o, d, t = phi.sum(axis=(2, 3)), phi.sum(axis=(1, 3)), phi.sum(axis=(1, 2))
    o = _shares(topics.origin[trips.origin] * np.exp(np.einsum("wjkl,wk,wl->wj", logs, d, t)))
    d = _shares(topics.destination[trips.destination] * np.exp(np.einsum("wjkl,wj,wl->wk", logs, o, t)))
    t = _shares(topics.time[trips.time] * np.exp(np.einsum("wjkl,wj,wk->wl", logs, o, d)))
    return np.einsum("wj,wk,wl->wjkl", o, d, t)


def bounds(trips, topics, phi):
    """Each rider's evidence lower bound, term by term."""
    found, alpha, likelihood = [], topics.alpha.reshape(topics.shape), likelihoods(trips, topics)
    for rider, gamma in enumerate(gammas(trips, topics, phi)):
        own, logs = trips.rider == rider, digamma(gamma) - digamma(gamma.sum())
        prior = gammaln(alpha.sum()) - gammaln(alpha).sum() + ((alpha - 1) * logs).sum()
        posterior = gammaln(gamma.sum()) - gammaln(gamma).sum() + ((gamma - 1) * logs).sum()
        words = phi[own] * (logs + np.log(likelihood[own])) - xlogy(phi[own], phi[own])
        found.append(prior - posterior + trips.count[own] @ words.sum(axis=(1, 2, 3)))
    return np.array(found)


def _shares(weights):
    return weights / weights.sum(axis=1, keepdims=True)
