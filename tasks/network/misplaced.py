"""Stations whose coordinates lie far from the other ends of all their trips."""

import numpy as np
import pandas as pd

from cityrhythm.models.graphs.proximity import on_sphere
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.ingest.canonical import parts
from cityrhythm.tasks.network.joins import some

_PARTS_READ = 3
_FEWEST_PARTNERS = 3
# Not the very nearest partner, which may be misplaced in the same way.
_NEAR_SHARE = 0.1
_TIMES_FARTHER = 2.5
_TIMES_FASTER = 3


def find_misplaced(data: Folder, stations: pd.DataFrame) -> pd.DataFrame:
    """By station: `km` to its nearer partners, and whether its trips would be `too_fast` for that to be true.

    A remote station whose trips take as long as the distance needs, such as an airport, is not among them.
    """
    pairs = _pairs(data, stations.dropna(subset=["latitude", "longitude"]))
    partners = pairs[pairs.groupby("station")["metres"].transform("size") >= _FEWEST_PARTNERS].groupby("station")
    near_m, usual = partners["metres"].quantile(_NEAR_SHARE), partners[["metres", "speed"]].median()
    typical = usual.median()
    is_far = (near_m > _TIMES_FARTHER * typical["metres"]) & (typical["metres"] > 0)
    too_fast = usual["speed"] > _TIMES_FASTER * typical["speed"]
    return pd.DataFrame({"km": near_m / 1000, "too_fast": too_fast})[is_far & (too_fast | usual["speed"].isna())]


def describe_misplaced(misplaced: pd.DataFrame) -> list[str]:
    warnings = []
    for too_fast, group in misplaced.groupby("too_fast"):
        one = len(group) == 1
        found = (
            f"The coordinates of {'station' if one else 'stations'} {some(group.index, 10)} lie at least "
            f"{group['km'].min():,.1f} km from nearly all the other ends of {'its' if one else 'their'} trips"
        )
        certain = ", too far for the time that those take. The graphs do not use these coordinates. Correct them"
        warnings.append(f"{found}{certain if too_fast else '. Check them'} in the station list.")
    return warnings


def _pairs(data: Folder, places: pd.DataFrame) -> pd.DataFrame:
    """A row for each station and each other one that it shares a trip with: metres apart, and metres a second."""
    names = parts(data, "trips") if len(places) > _FEWEST_PARTNERS else []
    samples = [_trips(data, name, places.index) for name in names[:: len(names) // _PARTS_READ + 1]]
    trips = pd.concat(samples) if samples else pd.DataFrame({"low": [0], "high": [0], "seconds": [0.0]})
    trips = trips[(trips["low"] >= 0) & (trips["low"] < trips["high"])]
    pairs = trips.groupby(["low", "high"], as_index=False)["seconds"].median()
    points = on_sphere(places["latitude"], places["longitude"])
    metres = np.linalg.norm(points[pairs["low"]] - points[pairs["high"]], axis=1)
    measures = pd.DataFrame({"metres": metres, "speed": metres / pairs["seconds"].where(pairs["seconds"] > 0)})
    return pd.concat([measures.assign(station=places.index[pairs[end]]) for end in ("low", "high")], ignore_index=True)


def _trips(data: Folder, name: str, stations: pd.Index) -> pd.DataFrame:
    """Both ends as positions in `stations`, which are -1 for any other."""
    ends = ["origin", "destination"]
    trips = data.read_arrow(name, [*ends, "start", "end"], categories=ends).to_pandas()
    first, second = (trips[end].cat.set_categories(stations).cat.codes.to_numpy(np.int32) for end in ends)
    seconds = (trips["end"] - trips["start"]).dt.total_seconds()
    return pd.DataFrame({"low": np.minimum(first, second), "high": np.maximum(first, second), "seconds": seconds})
