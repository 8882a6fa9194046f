"""How far the updated topics have moved from those that were fitted."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cityrhythm.models.lda import MODES, TensorLDA
from cityrhythm.tasks.topics.tally import Tally

_LIMITS = {
    "topic_shift": (0.15, "{:.0%} of their weight has moved to other stations or hours"),
    "flow_shift": (0.15, "{:.0%} of trips have moved to other flows"),
    "new_station_share": (0.05, "{:.0%} of trip ends are at new stations"),
    "trip_change": (0.5, "the number of trips has changed by {:.0%}"),
}


def baseline(model: TensorLDA, tally: Tally) -> dict[str, np.ndarray]:
    """What an update needs to know of the time of the fit."""
    topics = {mode: model.topic_table(mode).to_numpy() for mode in MODES}
    return {**topics, "cell_trips": tally.trips.sum(axis=0)}


def measure_drift(then: Mapping[str, np.ndarray], model: TensorLDA, tally: Tally) -> dict[str, Any]:
    """The measures, `refit_due` and `advice`. A model lists new stations after those that it was fitted on."""
    cell_trips, shifts = tally.trips.sum(axis=0), []
    for mode, trips in zip(MODES, tally.topic_trips(), strict=True):
        kept = np.minimum(then[mode], model.topic_table(mode).to_numpy()[:, : then[mode].shape[1]]).sum(axis=1)
        shifts.append(np.average(1 - kept, weights=trips))
    measures = {
        "topic_shift": max(*shifts, 0.0),
        "flow_shift": np.abs(cell_trips / cell_trips.sum() - then["cell_trips"] / then["cell_trips"].sum()).sum() / 2,
        "new_station_share": tally.ends[then["origin"].shape[1] :].sum() / tally.ends.sum(),
        "trip_change": abs(cell_trips.sum() / then["cell_trips"].sum() - 1),
    }
    reasons = [reason.format(measures[name]) for name, (limit, reason) in _LIMITS.items() if measures[name] > limit]
    advice = "The stored topics still describe the trips."
    if reasons:
        advice = f"Since the topics were fitted, {', and '.join(reasons)}. Refit them with `cityrhythm run`."
    return {"refit_due": bool(reasons), "advice": advice, **measures}
