"""Simulated riders: planted segments, within which each rider has places and hours of their own."""

from typing import NamedTuple

import numpy as np
import pandas as pd


class Kind(NamedTuple):
    name: str
    goes_to: str
    leaves_at: float
    stays_hours: float
    spread_hours: float
    week: tuple[float, ...]  # How likely an outing is, Monday to Sunday.
    in_summer: float
    fare: str


KINDS = (
    Kind("commuter", "offices", 8.0, 9.3, 0.45, (1, 1, 1, 1, 0.85, 0.1, 0.06), 0.9, "adult"),
    Kind("student", "campus", 9.6, 5.8, 0.8, (1, 1, 1, 1, 0.7, 0.15, 0.1), 0.55, "student"),
    Kind("early shift", "industry", 5.9, 8.4, 0.25, (1, 1, 1, 1, 1, 0.4, 0.1), 1.0, "adult"),
    Kind("shopper", "shops", 11.0, 2.5, 1.0, (0.7, 0.7, 0.7, 0.7, 0.8, 1, 0.25), 1.0, "senior"),
    Kind("night out", "nightlife", 19.3, 3.4, 0.6, (0.25, 0.3, 0.4, 0.6, 1, 1, 0.3), 1.2, "adult"),
    Kind("day tripper", "parkland", 12.0, 4.2, 1.1, (0.15, 0.15, 0.15, 0.15, 0.25, 1, 1), 1.5, "adult"),
)
KIND_OF_SEGMENT = (0, 0, 1, 2, 3, 0, 4, 5)
FARES = ("adult", "student", "senior")
FAVOURITES = ("favourite_1", "favourite_2")
STRAY_SHARE = 0.08  # Riders who live, work or pay unlike the rest of their segment.


def simulate_segments(stations: pd.DataFrame, n_segments: int) -> pd.DataFrame:
    """Each segment is a kind of rider with a home district and a work district. Larger segments come first."""
    kinds = np.resize(KIND_OF_SEGMENT, n_segments)
    districts = stations.groupby("district")["land_use"].first()
    homes = districts.index[districts == "homes"]
    places = []
    for segment, kind in enumerate(kinds):
        suitable = districts.index[districts == KINDS[kind].goes_to]
        suitable = suitable if len(suitable) else districts.index[districts != "homes"]
        # Segments of one kind go through every pair of districts before any pair comes round again.
        nth = np.count_nonzero(kinds[:segment] == kind)
        home = (kind + 2 if kind else 0) + nth + nth // np.lcm(len(homes), len(suitable))
        places.append((homes[home % len(homes)], suitable[nth % len(suitable)]))
    share = 1 / (np.arange(n_segments) + n_segments / 2)
    return pd.DataFrame(
        {
            "segment": np.arange(n_segments),
            "kind": pd.Categorical.from_codes(kinds, [kind.name for kind in KINDS]),
            "home_district": [home for home, _ in places],
            "work_district": [work for _, work in places],
            "share": share / share.sum(),
        }
    )


def simulate_riders(
    stations: pd.DataFrame, segments: pd.DataFrame, n_riders: int, rng: np.random.Generator
) -> pd.DataFrame:
    """One row a rider. Places are categories over the stations, and `activity` is relative."""
    segment = rng.choice(len(segments), n_riders, p=segments["share"])
    kind = segments["kind"].cat.codes.to_numpy()[segment]
    appeal, use = stations["appeal"].to_numpy(), stations["land_use"]

    def anywhere(weights: np.ndarray) -> np.ndarray:
        return rng.choice(len(stations), n_riders, p=weights / weights.sum())

    def within(districts: pd.Series) -> np.ndarray:
        # Districts are runs of stations, so each is one interval of the cumulative appeal.
        edges = np.concatenate([[0], np.cumsum(stations.groupby("district")["appeal"].sum())])
        district = districts.to_numpy()[segment]
        drawn = np.searchsorted(np.cumsum(appeal)[:-1], rng.uniform(edges[district], edges[district + 1]))
        return np.where(rng.random(n_riders) < STRAY_SHARE, anywhere(appeal), drawn)

    places = {"home": within(segments["home_district"]), "work": within(segments["work_district"])}
    places |= {name: anywhere(appeal * np.where(use.isin(["shops", "nightlife"]), 4, 1)) for name in FAVOURITES}
    leaves, stays, spread = np.array([(k.leaves_at, k.stays_hours, k.spread_hours) for k in KINDS])[kind].T
    fare = np.array([FARES.index(k.fare) for k in KINDS])[kind]
    fare = np.where(rng.random(n_riders) < 2 * STRAY_SHARE, rng.integers(len(FARES), size=n_riders), fare)
    return pd.DataFrame(
        {
            "rider": "card-" + pd.Series(np.arange(n_riders) + 10_000_001).astype(str),
            "segment": segment,
            "kind": pd.Categorical.from_codes(kind, dtype=segments["kind"].dtype),
            "fare": pd.Categorical.from_codes(fare, list(FARES)),
            **{name: pd.Categorical.from_codes(codes, stations["station"]) for name, codes in places.items()},
            "leaves_at": rng.normal(leaves, spread),
            "stays_hours": rng.normal(stays, spread / 2),
            "spread_hours": spread,
            "activity": rng.lognormal(0, 0.7, n_riders),
        }
    )
