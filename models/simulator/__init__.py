"""Simulated trips and counts, with the truth behind them."""

from cityrhythm.models.simulator.city import City, simulate_city
from cityrhythm.models.simulator.counts import SimulatedCounts, simulate_counts

__all__ = ["City", "SimulatedCounts", "simulate_city", "simulate_counts"]
