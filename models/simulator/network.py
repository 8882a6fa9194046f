"""A simulated line network, its districts and their points of interest."""

from itertools import product

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

CENTRE = (50.0, 10.0)
KM_PER_DEGREE = 111.2
SPACING_KM = 0.9
DISTRICTS_PER_LINE = 3

POI_CATEGORIES = ("housing", "offices", "shops", "restaurants", "bars", "schools", "factories", "parks")
POI_MEANS = {
    "homes": (60, 2, 8, 4, 1, 4, 0.5, 3),
    "offices": (6, 70, 10, 18, 4, 1, 0.5, 1),
    "shops": (8, 8, 70, 20, 4, 1, 0.5, 1),
    "nightlife": (10, 4, 8, 35, 55, 1, 0.5, 1),
    "campus": (10, 4, 5, 10, 5, 45, 0.5, 5),
    "industry": (2, 6, 2, 2, 0.5, 0.5, 40, 1),
    "parkland": (4, 1, 3, 6, 1, 1, 0.5, 30),
}
CENTRAL_USES = ("offices", "shops", "nightlife", "offices")
OUTER_USES = ("homes", "campus", "homes", "industry", "homes", "homes", "parkland", "homes")

TREES = (
    "Alder Ash Aspen Beech Birch Cedar Cherry Elder Elm Fir Hawthorn Hazel Holly Juniper Larch Laurel Linden Maple "
    "Oak Olive Pine Poplar Rowan Spruce Sycamore Walnut Willow Yew"
)
PLACES = {
    "homes": "Hill Road Grove Lane",
    "offices": "Exchange Tower Plaza",
    "shops": "Market Arcade Square",
    "nightlife": "Quay Theatre Yard",
    "campus": "College Library Institute",
    "industry": "Works Dock Mill",
    "parkland": "Park Lake Gardens",
}


def simulate_network(n_stations: int, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Stations, lines and POIs. Lines cross near the centre, and each runs through three districts."""
    n_lines = max(2, round(np.sqrt(n_stations) / 2))
    own_stops = np.array_split(np.arange(n_stations), n_lines)
    headings = np.pi * (np.arange(n_lines) + rng.uniform(-0.12, 0.12, n_lines)) / n_lines
    sides = np.resize([1, -1], n_lines)
    km = np.vstack([_lay_line(len(s), h, side, rng) for s, h, side in zip(own_stops, headings, sides, strict=True)])

    runs = [run for stops in own_stops for run in np.array_split(stops, DISTRICTS_PER_LINE)]
    district = np.repeat(np.arange(len(runs)), [len(run) for run in runs])
    central = np.arange(len(runs)) % DISTRICTS_PER_LINE == 1
    uses = np.empty(len(runs), object)
    uses[central], uses[~central] = np.resize(CENTRAL_USES, central.sum()), np.resize(OUTER_USES, (~central).sum())
    land_use = uses[district]

    ids = pd.Index([f"S{number + 1:0{len(str(n_stations))}}" for number in range(n_stations)], name="station")
    stations = pd.DataFrame(
        {
            "station": ids,
            "name": _name_stations(land_use, rng),
            "latitude": np.round(CENTRE[0] + km[:, 1] / KM_PER_DEGREE, 5),
            "longitude": np.round(CENTRE[1] + km[:, 0] / (KM_PER_DEGREE * np.cos(np.radians(CENTRE[0]))), 5),
            "east_km": km[:, 0],
            "north_km": km[:, 1],
            "district": district,
            "land_use": land_use,
            "appeal": rng.lognormal(0, 0.4, n_stations),
        }
    )
    routes = [_with_interchanges(line, own_stops, km, headings[line]) for line in range(n_lines)]
    lines = pd.DataFrame(
        [(f"Line {line + 1}", at + 1, ids[stop]) for line, route in enumerate(routes) for at, stop in enumerate(route)],
        columns=["line", "sequence", "station"],
    )
    means = np.array([POI_MEANS[use] for use in land_use]) * stations[["appeal"]].to_numpy()
    poi = pd.DataFrame(rng.poisson(means * rng.gamma(8, 1 / 8, means.shape)), ids, list(POI_CATEGORIES))
    return stations, lines, poi


def _lay_line(n_stops: int, heading: float, side: int, rng: np.random.Generator) -> np.ndarray:
    along = (np.arange(n_stops) - (n_stops - 1) / 2 + rng.uniform(-0.2, 0.2, n_stops)) * SPACING_KM
    reach = n_stops * SPACING_KM / 2
    across = reach * (side * rng.uniform(0.12, 0.22) + 0.07 * np.sin(3 * along / reach + rng.uniform(0, 2 * np.pi)))
    position = (along + 1j * across) * np.exp(1j * heading)
    return np.column_stack([position.real, position.imag])


def _with_interchanges(line: int, own_stops: list[np.ndarray], km: np.ndarray, heading: float) -> np.ndarray:
    """A line also calls at the nearest station of each earlier line, which makes the network connected."""
    own = own_stops[line]
    shared = [stops[cdist(km[stops], km[own]).min(axis=1).argmin()] for stops in own_stops[:line]]
    route = np.array([*own, *shared])
    return route[np.argsort(km[route] @ [np.cos(heading), np.sin(heading)])]


def _name_stations(land_use: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    names = np.empty(len(land_use), object)
    for use, places in PLACES.items():
        pool = rng.permutation([" ".join(words) for words in product(TREES.split(), places.split())])
        for number, station in enumerate(np.flatnonzero(land_use == use)):
            lap, position = divmod(number, len(pool))
            names[station] = f"{pool[position]} {lap + 1}" if lap else str(pool[position])
    return names
