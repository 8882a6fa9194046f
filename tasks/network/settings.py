"""The [network] and [poi] sections."""

from typing import Literal, Self

from pydantic import Field, model_validator

from cityrhythm.tasks.ingest.settings import Column, FileFormat, SomeTexts
from cityrhythm.tasks.settings import Settings


class EdgeList(FileFormat):
    """A row for each direct link."""

    file: str
    from_station: Column
    to_station: Column


class LineList(FileFormat):
    """A row for each stop on each line. `line` names every column that tells one run of stops from another."""

    file: str
    line: Column
    station: Column
    order: Column | None = None
    name: Column | None = None
    latitude: Column | None = None
    longitude: Column | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.latitude is None) != (self.longitude is None):
            raise ValueError("give both latitude and longitude, or neither")
        return self


class NetworkSettings(Settings):
    """Where the direct links come from. With no source, each station is linked to its nearest `neighbours`."""

    gtfs: str | None = None
    gtfs_column: Literal["stop_id", "stop_code", "stop_name"] = "stop_id"
    walk_m: float = Field(default=100, ge=0, le=2000)
    edges: EdgeList | None = None
    lines: LineList | None = None
    join_on: Column | None = None
    neighbours: int = Field(default=4, ge=1, le=50)
    hops: int | None = Field(default=None, ge=1, le=20)

    @property
    def sources(self) -> list[str]:
        return [name for name in ("gtfs", "edges", "lines") if getattr(self, name)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.join_on and not self.sources:
            raise ValueError("join_on needs gtfs, edges or lines")
        return self


class PoiSettings(FileFormat):
    """Counts by station (`station` and `counts`), or points (`category`, `latitude` and `longitude`)."""

    file: str
    station: Column | None = None
    counts: SomeTexts | None = None
    decimal: Literal[".", ","] | None = None
    join_on: Column | None = None
    category: Column | None = None
    latitude: Column | None = None
    longitude: Column | None = None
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
