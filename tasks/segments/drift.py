"""How far the riders have moved from the segments that were fitted."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cityrhythm.models.dpmm.words import Vocabulary
from cityrhythm.tasks.segments.tally import Tally

_LIMITS = {
    "size_shift": (0.1, "the segments' sizes have shifted by {:.0%} of riders"),
    "profile_shift": (0.1, "{:.0%} of trips have shifted to other places or hours"),
    "new_station_share": (0.05, "{:.0%} of trip ends are at new stations"),
    "poor_fit_rise": (0.05, "another {:.0%} of riders fit no segment well"),
    "trip_change": (0.5, "the number of trips has changed by {:.0%}"),
}


def baseline(tally: Tally) -> dict[str, np.ndarray]:
    """What an update needs to know of the time of the fit."""
    return {"n_riders": tally.n_riders, "n_poor_fits": tally.n_poor_fits.sum(), "words": tally.words.toarray()}


def measure_drift(then: Mapping[str, np.ndarray], now: Tally, fitted: Vocabulary, stations: pd.Index) -> dict[str, Any]:
    """`stations` are the tally's. Returns the measures, `refit_due` and `advice`."""
    words_then, words_now = fitted.by_mode(then["words"]), fitted.by_mode(now.words.toarray())
    ends = now.origins.sum(axis=0) + now.destinations.sum(axis=0)
    measures = {
        "size_shift": _shift(then["n_riders"][None], now.n_riders[None]),
        "profile_shift": max(map(_shift, words_then, words_now, strict=True)),
        "new_station_share": ends[~stations.isin(fitted.stations)].sum() / ends.sum(),
        "poor_fit_rise": now.n_poor_fits.sum() / now.n_riders.sum() - then["n_poor_fits"] / then["n_riders"].sum(),
        "trip_change": abs(now.n_trips.sum() / words_then[-1].sum() - 1),
    }
    reasons = [reason.format(measures[name]) for name, (limit, reason) in _LIMITS.items() if measures[name] > limit]
    advice = "The stored segments still describe the riders."
    if reasons:
        advice = f"Since the segments were fitted, {', and '.join(reasons)}. Refit them with `cityrhythm run`."
    rounded = {name: round(float(value), 6) for name, value in measures.items()}
    return {"refit_due": bool(reasons), "advice": advice, **rounded}


def _shift(then: np.ndarray, now: np.ndarray) -> float:
    """The share of `now` that would have to move within its row for the rows to have the shapes they had."""
    expected = then / np.maximum(then.sum(axis=1, keepdims=True), 1) * now.sum(axis=1, keepdims=True)
    return float(np.abs(now - expected).sum() / max(2 * now.sum(), 1))
