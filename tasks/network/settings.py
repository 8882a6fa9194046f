"""The [network] and [poi] sections."""

from typing import Self

from pydantic import Field, model_validator

from cityrhythm.tasks.settings import Settings


class EdgeList(Settings):
    """A row for each direct link."""

    file: str
    from_station: str
    to_station: str
    join_on: str | None = None
    encoding: str | None = None


class LineList(Settings):
    """A row for each stop on each line. `line` names every column that tells one run of stops from another."""

    file: str
    line: str | tuple[str, ...]
    station: str
    order: str | None = None
    name: str | None = None
    latitude: str | None = None
    longitude: str | None = None
    join_on: str | None = None
    encoding: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.line:
            raise ValueError("line must name at least one column")
        if (self.latitude is None) != (self.longitude is None):
            raise ValueError("give both latitude and longitude, or neither")
        return self


class NetworkSettings(Settings):
    """Where the direct links come from. With no source, each station is linked to its nearest `neighbours`."""

    gtfs: str | tuple[str, ...] | None = None
    edges: EdgeList | None = None
    lines: LineList | None = None
    neighbours: int = Field(default=4, ge=1, le=50)
    hops: int = Field(default=3, ge=1, le=20)


class PoiSettings(Settings):
    """Counts by station (`station` and `counts`), or points (`category`, `latitude` and `longitude`)."""

    file: str
    encoding: str | None = None
    station: str | None = None
    counts: tuple[str, ...] | None = Field(default=None, min_length=1)
    join_on: str | None = None
    category: str | None = None
    latitude: str | None = None
    longitude: str | None = None
    radius_m: float = Field(default=500, gt=0, le=10_000)
    min_similarity: float = Field(default=0.5, ge=0, le=1)
    neighbours: int | None = Field(default=None, ge=1, le=500)
    balance: bool = True

    @model_validator(mode="after")
    def _check(self) -> Self:
        by_station, as_points = {"station", "counts"}, {"category", "latitude", "longitude"}
        given = {key for key in self.model_fields_set if getattr(self, key) is not None}
        is_counts = by_station <= given and not given & {*as_points, "radius_m"}
        is_points = as_points <= given and not given & {*by_station, "join_on"}
        if not (is_counts or is_points):
            raise ValueError(
                "give station and counts (and perhaps join_on) for a table of counts, "
                "or category, latitude and longitude (and perhaps radius_m) for a table of points"
            )
        return self
