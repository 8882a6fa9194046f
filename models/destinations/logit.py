"""A multinomial logit whose choices differ from trip to trip."""

import numpy as np
from scipy.special import log_softmax, softmax

_RIDGE = 3.0
_MAX_STEPS = 30


def probabilities(features: np.ndarray, is_open: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Trips × choices. `is_open` says which choices exist."""
    return softmax(_utilities(features, is_open, weights), axis=1)


def fit_weights(
    features: np.ndarray, is_open: np.ndarray, chosen: np.ndarray, prior: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """Newton's method on the log loss plus a ridge around `prior`, which is convex."""
    trips, flat = np.arange(len(chosen)), features.reshape(-1, len(prior))
    observed = features[trips, chosen].sum(axis=0, dtype=float)

    def loss_at(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(_utilities(features, is_open, weights), axis=1)
        return _RIDGE / 2 * np.sum((weights - prior) ** 2) - logs[trips, chosen].sum(), np.exp(logs, dtype=np.float32)

    weights, (loss, shares) = start, loss_at(start)
    for _ in range(_MAX_STEPS):
        means = (shares[:, None] @ features)[:, 0].astype(float)
        gradient = means.sum(axis=0) - observed + _RIDGE * (weights - prior)
        scaled = flat * np.sqrt(shares).reshape(-1, 1)
        step = np.linalg.solve(scaled.T @ scaled - means.T @ means + _RIDGE * np.eye(len(prior)), gradient)
        if gradient @ step < 1e-4 * len(chosen):
            break
        while (tried := loss_at(weights - step))[0] > loss:
            step /= 2
        weights, (loss, shares) = weights - step, tried
    return weights


def _utilities(features: np.ndarray, is_open: np.ndarray, weights: np.ndarray) -> np.ndarray:
    utilities = features.reshape(-1, len(weights)) @ weights.astype(np.float32)
    return np.where(is_open, utilities.reshape(features.shape[:2]).astype(float), -np.inf)
