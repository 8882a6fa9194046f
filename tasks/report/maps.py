"""Where to draw each station. The maps share one backdrop, so that a hundred of them stay small."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from cityrhythm.tasks.report.layouts import lay_out, link_alike, project
from cityrhythm.tasks.report.palette import style_of

WIDTH, MARGIN = 600, 28
LOWEST, TALLEST = 300, 500
SCALE_BAR_ROOM = 22
MOST_BUBBLES = 200
MOST_NAMED_BUBBLES, MOST_NAMED_DOTS = 60, 1000
MOST_LINKS = 12_000


class Dot(NamedTuple):
    x: int
    y: int
    radius: float
    name: str | None
    is_plain: bool = False


class Atlas:
    """`kind` is "geographic" or, when most stations have no coordinates, a layout of the "network" or of "likeness"."""

    def __init__(self, stations: pd.DataFrame, edges: pd.DataFrame) -> None:
        links, points = edges.reindex(columns=["from_station", "to_station"]), project(stations)
        self.kind = "geographic"
        if 2 * len(points) < len(stations):
            self.kind, links = ("network", links) if len(links) else ("likeness", link_alike(stations))
            points = lay_out(links) if len(links) else points.iloc[:0]
        self.n_unplaced = len(stations) - len(points)
        self._stations, self._names = points.index, stations["name"].reindex(points.index).to_numpy()

        extent = np.maximum(np.nan_to_num((points.max() - points.min()).to_numpy(float)), 1e-3)
        scale = min((WIDTH - 2 * MARGIN) / extent[0], (TALLEST - 2 * MARGIN) / extent[1])
        self.width, self.height = WIDTH, max(LOWEST, round(extent[1] * scale + 2 * MARGIN))
        centred = (points - (points.max() + points.min()) / 2).to_numpy(float) * [scale, -scale]
        self._points = np.rint(centred + np.array([WIDTH, self.height]) / 2).astype(int)
        self.scale_bar = _scale_bar(scale) if self.kind == "geographic" else None
        self.height += SCALE_BAR_ROOM if self.scale_bar else 0
        distinct = np.unique(self._points, axis=0)
        self._is_drawn = len(distinct) > 1
        self._spacing = float(np.median(KDTree(distinct).query(distinct, 2)[0][:, 1])) if self else WIDTH
        self.line_width = round(float(np.clip(self._spacing / 9, 0.8, 2.5)), 1)

        ends = np.column_stack([self._stations.get_indexer(links[end]) for end in links])
        ends = ends[(ends >= 0).all(axis=1)] if len(ends) <= MOST_LINKS else ends[:0]
        self.links_path = "".join("M{} {}L{} {}".format(*pair) for pair in self._points[ends].reshape(-1, 4).tolist())
        self.stations_path = "".join(f"M{x} {y}h0" for x, y in distinct.tolist())

    def __bool__(self) -> bool:
        return self._is_drawn

    def bubbles(self, weights: pd.Series, plain: pd.Series | None = None) -> list[Dot]:
        """Dots whose area follows each station's weight, largest first so that none is hidden."""
        values = weights.reindex(self._stations).to_numpy(float, na_value=0)
        is_plain = np.zeros(len(values), bool) if plain is None else plain.reindex(self._stations).to_numpy(bool)
        order = np.argsort(-values, kind="stable")[:MOST_BUBBLES]
        order = order[values[order] > 0.02 * values.max()]
        radii = np.clip(1.1 * self._spacing, 9, 24) * np.sqrt(values[order] / (values.max() or 1))
        return [
            self._dot(at, radius, rank < MOST_NAMED_BUBBLES)._replace(is_plain=is_plain[at])
            for rank, (at, radius) in enumerate(zip(order, radii, strict=True))
        ]

    def groups(self, membership: pd.Series) -> list[tuple[int, str, str, list[Dot]]]:
        """Each group's number, colour, shape and dots."""
        radius, is_named = np.clip(0.36 * self._spacing, 2.2, 8), len(self._points) <= MOST_NAMED_DOTS
        return [
            (group, *style_of(group), list(dict.fromkeys(self._dot(at, radius, is_named) for at in members)))
            for group, members in self._members(membership).items()
        ]

    def badges(self, membership: pd.Series, most: int) -> dict[int, tuple[int, int]]:
        """For the first groups, the position of the station nearest the middle."""
        groups = {group: self._points[at] for group, at in self._members(membership).items() if 0 < group <= most}
        return {
            group: tuple(at[((at - np.median(at, axis=0)) ** 2).sum(axis=1).argmin()]) for group, at in groups.items()
        }

    def _members(self, membership: pd.Series) -> dict[int, np.ndarray]:
        groups = membership.reindex(self._stations).fillna(0).astype(int)
        return dict(groups.groupby(groups).indices)

    def _dot(self, at: int, radius: float, is_named: bool) -> Dot:
        x, y = self._points[at].tolist()
        return Dot(x, y, round(float(radius), 1), self._names[at] if is_named else None)


def _scale_bar(units_per_km: float) -> tuple[int, str]:
    longest = WIDTH / 5 / units_per_km
    power = 10 ** np.floor(np.log10(longest))
    km = max(step * power for step in (0.5, 1, 2, 5) if step * power <= longest)
    return round(km * units_per_km), f"{km:g} km" if km >= 1 else f"{km * 1000:g} m"
