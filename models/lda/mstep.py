"""The one M-step of batch and online learning, and the terms of the objective that it adds to the riders' bounds."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from cityrhythm.models.compiled import kernel
from cityrhythm.models.graphs import StationGraph
from cityrhythm.models.lda.special import digamma, trigamma
from cityrhythm.models.lda.state import Statistics, Topics

# Every station and hour gets one imagined trip, spread over the topics, and every cell this share of a rider.
CELL_PRIOR = 0.05
_MIN_CONCENTRATION, _MAX_CONCENTRATION = 1e-2, 1e4


class Smoothing(NamedTuple):
    """Eq. 7 for one mode: the two graphs, each over its mean degree, blended by μ or ν, times (1 − λ) / λ."""

    adjacency: sparse.csr_array
    degrees: np.ndarray


type Penalty = tuple[Smoothing | None, Smoothing | None]


def blend_graphs(
    graphs: tuple[StationGraph | None, StationGraph | None],
    stations: pd.Index,
    likelihood_weight: float,
    proximity_share: float,
) -> Smoothing | None:
    """A graph that is alone takes the whole weight."""
    shares = zip(graphs, (proximity_share, 1 - proximity_share), strict=True)
    aligned = [(graph.aligned(stations), share) for graph, share in shares if graph is not None]
    linked = [(graph, share) for graph, share in aligned if graph.n_links]
    if not linked or likelihood_weight == 1:
        return None
    parts = [graph.adjacency * ((share if len(linked) > 1 else 1) / graph.mean_degree) for graph, share in linked]
    adjacency = sparse.csr_array(sum(parts[1:], parts[0]) * ((1 - likelihood_weight) / likelihood_weight))
    return Smoothing(adjacency, adjacency.sum(axis=1))


def maximise(topics: Topics, statistics: Statistics, penalty: Penalty, learn_alpha: bool, rounds: int) -> Topics:
    """Topics with an objective no lower than that of `topics`. More `rounds` come closer to the graphs' optimum."""
    origin, destination, time = (
        _maximise_mode(table, trips + 1 / table.shape[1], smoothing, statistics.n_trips, rounds)
        for table, trips, smoothing in zip(topics.modes, statistics[:3], (*penalty, None), strict=True)
    )
    return Topics(origin, destination, time, _maximise_alpha(topics.alpha, statistics) if learn_alpha else topics.alpha)


def objective(topics: Topics, statistics: Statistics, penalty: Penalty) -> float:
    """Eq. 9 over λ, per trip: the riders' bound, plus the priors, less the graph penalty."""
    n_trips = statistics.n_trips
    total = statistics.bound + CELL_PRIOR * np.log(topics.alpha / topics.alpha.sum()).sum()
    for table, smoothing in zip(topics.modes, (*penalty, None), strict=True):
        total += np.log(table).sum() / table.shape[1]
        if smoothing is not None:
            roughness = (table * (smoothing.degrees[:, None] * table - smoothing.adjacency @ table)).sum()
            total -= 0.5 * n_trips / table.shape[1] * roughness
    return float(total / n_trips)


def _maximise_mode(
    table: np.ndarray, trips: np.ndarray, smoothing: Smoothing | None, n_trips: float, rounds: int
) -> np.ndarray:
    """Raise Σ trips · log β − ½ · (trips per topic) · βᵀLβ on the simplex, for each topic β.

    (a − b)² ≤ ½(2a − a₀ − b₀)² + ½(2b − a₀ − b₀)², with equality at the present a₀ and b₀. That bound parts the
    stations from each other, so each round has an exact solution and there is no step size.
    """
    if smoothing is None:
        return trips / trips.sum(axis=0)
    trips = np.ascontiguousarray(trips.T) * (table.shape[1] / n_trips)
    for _ in range(rounds):
        pull = smoothing.degrees[:, None] * table + smoothing.adjacency @ table
        table = _solve_on_simplex(trips, 2 * smoothing.degrees, np.ascontiguousarray(pull.T))
    return table


@kernel
def _solve_on_simplex(trips: np.ndarray, stiffness: np.ndarray, pull: np.ndarray) -> np.ndarray:
    """Solve trips / β − stiffness · β + pull = multiplier, with each topic's multiplier set so that Σβ = 1."""
    n_topics, n_stations = trips.shape
    table = np.empty((n_stations, n_topics))
    for topic in range(n_topics):
        # Σβ is convex and falling in the multiplier, so Newton's method cannot overshoot from where Σβ ≥ 1.
        multiplier = -math.inf
        for station in range(n_stations):
            multiplier = max(multiplier, trips[topic, station] - stiffness[station] + pull[topic, station])
        for _ in range(200):
            total = slope = 0.0
            for station in range(n_stations):
                linear, constant = multiplier - pull[topic, station], trips[topic, station]
                root = math.sqrt(linear * linear + 4.0 * stiffness[station] * constant)
                value = 2.0 * constant / (linear + root) if linear > 0 else (root - linear) / (2.0 * stiffness[station])
                table[station, topic] = value
                total, slope = total + value, slope + value / root
            if total - 1.0 < 1e-12:
                break
            multiplier += (total - 1.0) / slope
        for station in range(n_stations):
            table[station, topic] /= total
    return table


def _maximise_alpha(alpha: np.ndarray, statistics: Statistics) -> np.ndarray:
    """α's direction has a closed form, which leaves its sum to Newton's method."""
    direction = statistics.uses + CELL_PRIOR
    concentration = _concentration(float(alpha.sum()), float(statistics.uses.sum()), statistics.lengths)
    return direction * (concentration / direction.sum())


@kernel
def _concentration(start: float, uses: float, lengths: np.ndarray) -> float:
    """Maximise uses · log A + Σ_riders [log Γ(A) − log Γ(A + trips)], in log A so that A stays positive."""
    value = start
    for _ in range(30):
        gradient, curvature = uses, 0.0
        at_value, slope_at_value = digamma(value), trigamma(value)
        for n_trips in range(1, len(lengths)):
            if lengths[n_trips] > 0.0:
                expected = value * (digamma(value + n_trips) - at_value)
                gradient -= lengths[n_trips] * expected
                curvature += lengths[n_trips] * (expected + value**2 * (trigamma(value + n_trips) - slope_at_value))
        if curvature < 1e-6 * uses:  # Riders with one trip each say nothing about A.
            break
        step = min(max(gradient / curvature, -1.0), 1.0)
        value = min(max(value * math.exp(step), _MIN_CONCENTRATION), _MAX_CONCENTRATION)
        if abs(step) < 1e-5:
            break
    return value
