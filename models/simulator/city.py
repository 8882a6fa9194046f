"""A seeded city: its network, riders and trips, and the truth behind them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from cityrhythm.models.simulator.calendar import FIRST_DAY, SEASONS, SETTLING_DAYS, simulate_calendar
from cityrhythm.models.simulator.network import simulate_network
from cityrhythm.models.simulator.riders import simulate_riders, simulate_segments
from cityrhythm.models.simulator.travel import Conditions, Journeys, simulate_conditions, simulate_journeys
from cityrhythm.models.trips import Trips

RIDER_DAYS_PER_CHUNK = 2_000_000
FEWEST_STATIONS = 6
GAP_DAYS = 10


@dataclass(frozen=True, eq=False, repr=False)
class City:
    """The truth is held whole. Trips are drawn on demand, a chunk of riders at a time, and are the same each time."""

    stations: pd.DataFrame  # station, name, latitude, longitude, east_km, north_km, district, land_use, appeal
    lines: pd.DataFrame  # line, sequence, station
    poi: pd.DataFrame  # stations × categories
    segments: pd.DataFrame  # segment, kind, home_district, work_district, share
    riders: pd.DataFrame  # rider, segment, kind, fare, home, work and the rider's other habits
    days: pd.DataFrame  # date, season, holiday, day_of_week, surge, noisy
    gaps: pd.DataFrame  # station, first_day, last_day: nothing was recorded there
    conditions: Conditions
    seed: int

    @property
    def adjacency(self) -> pd.DataFrame:
        """Stations × stations: 1 where two follow each other on a line."""
        ids = self.poi.index
        stop, follows = ids.get_indexer(self.lines["station"]), self.lines["sequence"].to_numpy()[1:] > 1
        joined = np.zeros((len(ids), len(ids)), np.int8)
        joined[stop[:-1][follows], stop[1:][follows]] = 1
        return pd.DataFrame(joined | joined.T, ids, ids)

    def trips(self) -> Trips:
        """Every rider's bag of (origin, destination, hour), in the order of `riders`."""
        shape = (len(self.stations), len(self.stations), 24)
        words, sizes = [], []
        for riders, trips in self._journeys():
            word = np.ravel_multi_index((trips.origin, trips.destination, trips.start // 3600 % 24), shape)
            entries = np.ones(len(word), np.int32), (trips.rider, word)
            bags = sparse.csr_array(entries, shape=(len(riders), int(np.prod(shape))))
            words.append(np.array([*np.unravel_index(bags.indices, shape), bags.data], np.int32))
            sizes.append(np.diff(bags.indptr))
        origin, destination, time, count = np.hstack(words)
        offsets = np.concatenate([[0], *sizes]).cumsum(dtype=np.int64)
        labels = pd.Index(self.riders["rider"].array), pd.Index(self.stations["station"].array), pd.Index(np.arange(24))
        return Trips(*labels, offsets, origin, destination, time, count)

    def records(self) -> pd.DataFrame:
        """One row a trip, by rider and start: rider, origin, destination, start, end (local clock times) and fare."""
        return pd.concat(self._records(self.riders["rider"]), ignore_index=True)

    def record_chunks(self) -> Iterator[pd.DataFrame]:
        """The rows of `records` in bounded memory. A rider's trips are all in one chunk."""
        return self._records(None)

    def _records(self, every_id: pd.Series | None) -> Iterator[pd.DataFrame]:
        midnight = self.days["date"].to_numpy()[0]
        station = pd.CategoricalDtype(self.stations["station"])
        shared = None if every_id is None else pd.CategoricalDtype(every_id)
        for riders, trips in self._journeys():
            rider = pd.Categorical(riders["rider"], dtype=shared)
            yield pd.DataFrame(
                {
                    "rider": rider.take(trips.rider),
                    "origin": pd.Categorical.from_codes(trips.origin, dtype=station),
                    "destination": pd.Categorical.from_codes(trips.destination, dtype=station),
                    "start": midnight + trips.start.astype("timedelta64[s]"),
                    "end": midnight + trips.end.astype("timedelta64[s]"),
                    "fare": riders["fare"].array.take(trips.rider),
                }
            )

    def _journeys(self) -> Iterator[tuple[pd.DataFrame, Journeys]]:
        size = max(1, RIDER_DAYS_PER_CHUNK // len(self.days))
        for first in range(0, len(self.riders), size):
            riders, rng = self.riders.iloc[first : first + size], np.random.default_rng([self.seed, 1, first])
            yield riders, simulate_journeys(riders, self.stations, self.conditions, rng)

    def __repr__(self) -> str:
        return f"City({len(self.riders):,} riders, {len(self.stations):,} stations, {len(self.days):,} days)"


def simulate_city(
    n_riders: int = 2000,
    n_stations: int = 60,
    n_days: int = 365,
    *,
    trips_per_rider: float = 134,
    n_segments: int = 8,
    noisy_season: str | None = "winter",
    first_day: str = FIRST_DAY,
    seed: int = 0,
) -> City:
    """Simulate a city. `trips_per_rider` is a mean over the whole period, and is held to under one trip a day."""
    if n_stations < FEWEST_STATIONS:
        raise ValueError(f"A city needs at least {FEWEST_STATIONS} stations, not {n_stations}.")
    if min(n_riders, n_days, n_segments, trips_per_rider) <= 0:
        raise ValueError("n_riders, n_days, n_segments and trips_per_rider must all be above 0.")
    if noisy_season not in (*SEASONS, None):
        raise ValueError(f"noisy_season is one of {', '.join(SEASONS)} or None, not {noisy_season!r}.")
    network_rng, rider_rng, day_rng = np.random.default_rng([seed, 0]).spawn(3)
    stations, lines, poi = simulate_network(n_stations, network_rng)
    segments = simulate_segments(stations, n_segments)
    riders = simulate_riders(stations, segments, n_riders, rider_rng)
    days = simulate_calendar(first_day, n_days, n_days // 90, day_rng)
    days["noisy"] = days["season"] == noisy_season
    gaps, silent = _simulate_gaps(stations, days, day_rng)
    conditions = simulate_conditions(days, riders, silent, trips_per_rider, day_rng)
    return City(stations, lines, poi, segments, riders, days, gaps, conditions, seed)


def _simulate_gaps(
    stations: pd.DataFrame, days: pd.DataFrame, rng: np.random.Generator
) -> tuple[pd.DataFrame, np.ndarray]:
    n_gaps = min(len(days) // 150, len(stations))
    broken = rng.choice(len(stations), n_gaps, replace=False)
    first = SETTLING_DAYS + (rng.random(n_gaps) * (len(days) - SETTLING_DAYS - GAP_DAYS)).astype(int)
    silent = np.zeros((len(stations), len(days)), bool)
    silent[broken[:, None], first[:, None] + np.arange(GAP_DAYS)] = True
    ids, dates = stations["station"].array, days["date"].array
    gaps = pd.DataFrame({"station": ids[broken], "first_day": dates[first], "last_day": dates[first + GAP_DAYS - 1]})
    return gaps, silent
