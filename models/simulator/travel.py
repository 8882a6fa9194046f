"""Who goes out on which day, where to and when."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from cityrhythm.models.simulator.riders import FAVOURITES, KINDS

RETURN_SHARE = 0.88
ERRAND_SHARE = 0.2
RANDOM_SHARE = 0.05
EVENT_SHARE = 0.15  # Of outings in the noisy season.
FIRST_HOUR, LAST_HOUR = 5.0, 23.98
MOST_DAYS_OUT = 0.5  # The largest mean share of days with an outing, however short the period.


class Conditions(NamedTuple):
    """What all riders share, day by day."""

    rate: np.ndarray  # kinds × days: outings for a rider of activity 1
    shock: np.ndarray  # home stations × days: multiplies the rate
    delay_hours: np.ndarray  # home stations × days
    event_share: np.ndarray  # days
    event_station: np.ndarray  # days × events
    event_hour: np.ndarray  # days × events
    silent: np.ndarray  # stations × days: nothing is recorded


class Journeys(NamedTuple):
    """Trips as positions, and times as seconds since the first midnight. Sorted by rider and start."""

    rider: np.ndarray
    origin: np.ndarray
    destination: np.ndarray
    start: np.ndarray
    end: np.ndarray


def simulate_conditions(
    days: pd.DataFrame, riders: pd.DataFrame, silent: np.ndarray, trips_per_rider: float, rng: np.random.Generator
) -> Conditions:
    n_stations, n_days = silent.shape
    noisy, summer = days["noisy"].to_numpy(), (days["season"] == "summer").to_numpy()
    rate = np.array([np.take(kind.week, days["day_of_week"]) * np.where(summer, kind.in_summer, 1) for kind in KINDS])
    rate *= days["surge"].to_numpy() * rng.lognormal(0, 0.03, n_days)

    sample = riders.iloc[:1000]
    rates = sample[["activity"]].to_numpy() * rate[sample["kind"].cat.codes]
    wanted = min(trips_per_rider / (1 + RETURN_SHARE) / n_days, MOST_DAYS_OUT)
    rate *= brentq(lambda scale: -np.expm1(-scale * rates).mean() - wanted, 0, 1e3)

    n_events = max(2, n_stations // 8)
    return Conditions(
        rate=rate.astype(np.float32),
        shock=np.where(noisy, rng.gamma(4, 1 / 4, silent.shape), 1).astype(np.float32),
        delay_hours=noisy * rng.normal(0, 0.7, silent.shape),
        event_share=noisy * EVENT_SHARE,
        event_station=rng.integers(n_stations, size=(n_days, n_events)),
        event_hour=rng.uniform(9, 20, (n_days, n_events)),
        silent=silent,
    )


def simulate_journeys(
    riders: pd.DataFrame, stations: pd.DataFrame, conditions: Conditions, rng: np.random.Generator
) -> Journeys:
    """At most one outing a day for each rider: from home to one place and, usually, back."""
    places = np.column_stack([riders[name].cat.codes for name in ("home", "work", *FAVOURITES)]).astype(np.int32)
    rider, day = _days_out(riders, places[:, 0], conditions, rng)
    n, home = len(rider), places[rider, 0]
    leaves, stays, spread = riders[["leaves_at", "stays_hours", "spread_hours"]].to_numpy()[rider].T
    leaves = leaves + conditions.delay_hours[home, day] + 0.7 * spread * rng.standard_normal(n)
    stays = stays + (0.3 + 0.5 * spread) * rng.standard_normal(n)
    place = places[rider, 1]

    purpose = rng.random(n)
    other = np.flatnonzero(purpose < ERRAND_SHARE + RANDOM_SHARE)
    favourite = places[rider[other], 2 + (rng.random(len(other)) < 0.3)]
    place[other] = np.where(purpose[other] < RANDOM_SHARE, rng.integers(len(stations), size=len(other)), favourite)
    leaves[other], stays[other] = rng.triangular(8, 15, 21, len(other)), rng.gamma(4, 0.5, len(other))

    drawn = np.flatnonzero(rng.random(n) < conditions.event_share[day])
    event = day[drawn], rng.integers(conditions.event_hour.shape[1], size=len(drawn))
    place[drawn] = conditions.event_station[event]
    leaves[drawn], stays[drawn] = rng.normal(conditions.event_hour[event], 0.25), rng.normal(2.5, 0.15, len(drawn))
    place = np.where(place == home, (place + 1) % len(stations), place)

    position = stations["east_km"].to_numpy() + 1j * stations["north_km"].to_numpy()
    ride = np.minimum(0.07 + np.abs(position[home] - position[place]) / 28, 1.5) * rng.uniform(0.9, 1.2, (2, n))
    leaves = FIRST_HOUR + np.abs(np.minimum(leaves, LAST_HOUR - 2) - FIRST_HOUR)
    returns = leaves + np.maximum(stays, ride[0] + 0.2)
    recorded = ~(conditions.silent[home, day] | conditions.silent[place, day])
    # A rider who would miss the last departure gets home some other way.
    back = recorded & (rng.random(n) < RETURN_SHARE) & (returns + ride[1] < LAST_HOUR)
    made = np.column_stack([recorded, back])

    def legs(outward: np.ndarray, homeward: np.ndarray) -> np.ndarray:
        return np.column_stack([outward, homeward])[made]

    start = legs(day * 24 + leaves, day * 24 + returns)
    seconds = (np.array([start, start + legs(*ride)]) * 3600).astype(np.int64)
    return Journeys(legs(rider, rider), legs(home, place), legs(place, home), seconds[0], seconds[1])


def _days_out(
    riders: pd.DataFrame, home: np.ndarray, conditions: Conditions, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    rate = conditions.rate[riders["kind"].cat.codes] * conditions.shock[home]
    wait = rng.standard_exponential(rate.shape, np.float32) / (rate * riders[["activity"]].to_numpy(np.float32))
    out = wait < 1
    # A card that was never seen would not be in the data, so each goes out on a day when every station records.
    out[np.arange(len(riders)), np.where(conditions.silent.any(axis=0), np.inf, wait).argmin(axis=1)] = True
    return np.nonzero(out)
