"""The public tables that describe each segment."""

import numpy as np
import pandas as pd

from cityrhythm.tasks.bags import HOURS
from cityrhythm.tasks.segments.names import main_hours
from cityrhythm.tasks.segments.tally import Tally
from cityrhythm.tasks.settings import SMALLEST_PUBLIC_GROUP

_LISTED_STATIONS = 25
_MAIN_STATIONS = 3


def public_segments(tally: Tally) -> np.ndarray:
    """The positions of the segments that are large enough to describe."""
    return np.flatnonzero(tally.n_riders >= SMALLEST_PUBLIC_GROUP)


def profile_tables(tally: Tally, names: list[str], stations: pd.Series) -> dict[str, pd.DataFrame]:
    """`stations` gives the name of each of the tally's stations."""
    shown = public_segments(tally)
    public, numbers = tally.take(shown), shown + 1
    times = public.times.toarray()
    places = _places(public, numbers, stations)
    main = places[places["rank"] <= _MAIN_STATIONS].groupby(["end", "segment"])["name"].agg("; ".join)
    profiles = {
        "segment": numbers,
        "name": [names[segment] for segment in shown],
        "n_riders": public.n_riders,
        "rider_share": public.n_riders / tally.n_riders.sum(),
        "n_trips": public.n_trips,
        "trip_share": public.n_trips / tally.n_trips.sum(),
        "trips_per_rider": public.n_trips / public.n_riders,
        "weekday_share": times[:, :HOURS].sum(axis=1) / public.n_trips,
        "main_origins": [main["origin", number] for number in numbers],
        "main_destinations": [main["destination", number] for number in numbers],
        "main_hours": [main_hours(counts) for counts in times],
        "mean_probability": public.probability / public.n_riders,
        "poor_fit_share": public.n_poor_fits / public.n_riders,
    }
    cells = pd.MultiIndex.from_product(
        [numbers, ["weekday", "weekend"], range(HOURS)], names=["segment", "days", "hour"]
    )
    hours = pd.DataFrame({"share": (times / public.n_trips[:, None]).ravel()}, cells).reset_index()
    return {"profiles": pd.DataFrame(profiles), "places": places, "hours": hours}


def station_columns(tally: Tally, stations: pd.Index) -> pd.DataFrame:
    shown = public_segments(tally)
    departures = tally.origins[shown].toarray()
    used = departures.any(axis=0)
    main = {
        "station": stations[used],
        "main_segment": pd.array(shown[departures.argmax(axis=0)[used]] + 1, "Int64"),
        "main_segment_share": departures.max(axis=0)[used] / tally.origins.sum(axis=0)[used],
    }
    return pd.DataFrame(main)


def _places(tally: Tally, numbers: np.ndarray, stations: pd.Series) -> pd.DataFrame:
    ends = []
    for end, counts in (("origin", tally.origins), ("destination", tally.destinations)):
        overall, cells = counts.sum(axis=0) / counts.sum(), counts.tocoo()
        share = cells.data / tally.n_trips[cells.row]
        columns = {
            "segment": numbers[cells.row],
            "end": end,
            "station": stations.index[cells.col],
            "name": stations.array[cells.col],
            "share": share,
            "lift": share / overall[cells.col],
        }
        ends.append(pd.DataFrame(columns))
    places = pd.concat(ends).sort_values(["segment", "end", "share", "station"], ascending=[True, False, False, True])
    places.insert(2, "rank", places.groupby(["segment", "end"]).cumcount().to_numpy() + 1)
    return places[places["rank"] <= _LISTED_STATIONS].reset_index(drop=True)
