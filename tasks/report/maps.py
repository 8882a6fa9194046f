"""Where to draw each station. The maps share one backdrop, so that dozens of them stay small."""

from typing import NamedTuple

import igraph
import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from cityrhythm.tasks.report.palette import style_of

WIDTH, MARGIN = 600, 28
LOWEST, TALLEST = 320, 520
KM_PER_DEGREE = 111.2
MOST_DOTS = 400
MOST_LINKS = 12_000
STRAY_SPREADS = 4


class Dot(NamedTuple):
    x: int
    y: int
    radius: float
    name: str


class Atlas:
    """Stations by their coordinates or, when most have none, by the layout of their links."""

    def __init__(self, stations: pd.DataFrame, edges: pd.DataFrame) -> None:
        ends = edges.reindex(columns=["from_station", "to_station"])
        ends = ends[ends.isin(stations.index.tolist()).all(axis=1)]
        km = _project(stations)
        self.is_geographic = 2 * len(km) >= len(stations) or ends.empty
        points = km if self.is_geographic else _lay_out(ends)
        self.n_unplaced = len(stations) - len(points)
        self.names = stations["name"]

        extent = np.maximum(np.nan_to_num((points.max() - points.min()).to_numpy(float)), 1e-3)
        scale = min((WIDTH - 2 * MARGIN) / extent[0], (TALLEST - 2 * MARGIN) / extent[1])
        self.width, self.height = WIDTH, max(LOWEST, round(extent[1] * scale + 2 * MARGIN))
        centred = (points - (points.max() + points.min()) / 2) * [scale, -scale]
        self.points = (centred + np.array([WIDTH, self.height]) / 2).round().astype(int)
        self.scale_bar = _scale_bar(scale) if self.is_geographic else None
        self.spacing = _spacing(self.points.to_numpy())
        self.line_width = round(float(np.clip(self.spacing / 9, 0.8, 2.5)), 1)

        ends = ends[ends.isin(points.index.tolist()).all(axis=1)]
        pairs = np.hstack([self.points.loc[ends[end]] for end in ends]) if len(ends) <= MOST_LINKS else []
        self.links_path = "".join(f"M{x} {y}L{to_x} {to_y}" for x, y, to_x, to_y in pairs)
        self.stations_path = "".join(f"M{x} {y}h0" for x, y in self.points.drop_duplicates().to_numpy())

    def __bool__(self) -> bool:
        return len(self.points) > 1

    def bubbles(self, weights: pd.Series) -> list[Dot]:
        """Dots whose area follows each station's weight, largest first so that none is hidden."""
        weights = weights[weights.index.isin(self.points.index)].nlargest(MOST_DOTS)
        weights = weights[weights > 0.01 * weights.max()]
        return self._dots(np.clip(0.9 * self.spacing, 7, 22) * np.sqrt(weights / weights.max()))

    def groups(self, membership: pd.Series) -> list[tuple[int, str, str, list[Dot]]]:
        """Each group's number, colour, shape and dots."""
        membership = membership.reindex(self.points.index).dropna().astype(int)
        radius = pd.Series(np.clip(0.33 * self.spacing, 2.5, 8), membership.index)
        return [(group, *style_of(group), self._dots(radii)) for group, radii in radius.groupby(membership)]

    def badges(self, membership: pd.Series) -> dict[int, tuple[int, int]]:
        """For each group, the position of the station nearest its middle."""
        groups = self.points.groupby(membership.reindex(self.points.index))
        middles = {int(group): ((at - at.median()) ** 2).sum(axis=1).idxmin() for group, at in groups if group}
        return {group: tuple(self.points.loc[station]) for group, station in middles.items()}

    def _dots(self, radii: pd.Series) -> list[Dot]:
        rows = zip(self.points.loc[radii.index].to_numpy(), radii.round(1), self.names[radii.index], strict=True)
        return [Dot(x, y, radius, name) for (x, y), radius, name in rows]


def _project(stations: pd.DataFrame) -> pd.DataFrame:
    """Kilometres east and north. A few stations far from the rest, such as one at (0, 0), would shrink the city to a dot."""
    degrees = stations.reindex(columns=["longitude", "latitude"]).astype(float).dropna()
    if degrees.empty:
        return degrees
    middle = degrees.quantile(0.5, interpolation="nearest")
    km = ((degrees - middle + 180) % 360 - 180) * KM_PER_DEGREE * [np.cos(np.radians(middle["latitude"])), 1]
    distance = np.hypot(km["longitude"], km["latitude"])
    return km[distance <= max(STRAY_SPREADS * distance.quantile(0.9, interpolation="lower"), 5)]


def _lay_out(ends: pd.DataFrame) -> pd.DataFrame:
    graph = igraph.Graph.DataFrame(ends, directed=False, use_vids=False)
    return pd.DataFrame(graph.layout_kamada_kawai().coords, graph.vs["name"])


def _scale_bar(units_per_km: float) -> tuple[int, str]:
    longest = WIDTH / 5 / units_per_km
    power = 10 ** np.floor(np.log10(longest))
    km = max(step * power for step in (1, 2, 5) if step * power <= longest)
    return round(km * units_per_km), f"{km:g} km" if km >= 1 else f"{km * 1000:g} m"


def _spacing(points: np.ndarray) -> float:
    """The usual distance from a station to the next, which sets the size of the dots."""
    return float(np.median(KDTree(points).query(points, 2)[0][:, 1])) if len(points) > 1 else WIDTH
