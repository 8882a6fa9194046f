"""The study file's sources and selection."""

from datetime import date
from typing import Annotated, Any, ClassVar, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import BeforeValidator, Field, field_validator, model_validator

from cityrhythm.tasks.settings import Settings, listed

# Names that the canonical tables use, and that a carried column therefore cannot.
_RESERVED = {"rider", "origin", "destination", "start", "end", "local_start", "local_end"}


def _as_text(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float | date) else value


type Text = Annotated[str, BeforeValidator(_as_text)]
type Texts = Annotated[tuple[Text, ...], BeforeValidator(listed)]
type SomeTexts = Annotated[Texts, Field(min_length=1)]


class Column(Settings):
    """Where a role is found: "name", ["two", "columns"] to be joined, or { any = [...] } of either."""

    any: Annotated[tuple[SomeTexts, ...], BeforeValidator(listed), Field(min_length=1)]

    @model_validator(mode="before")
    @classmethod
    def _from_names(cls, value: Any) -> Any:
        return value if isinstance(value, dict | Column) else {"any": [value]}

    @classmethod
    def named(cls, *names: str) -> Column:
        return cls(any=tuple((name,) for name in names))


class Roles(Settings):
    """A `columns` table."""

    def mapped(self) -> dict[str, Column]:
        return {role: column for role, column in self if column is not None}


class TripColumns(Roles):
    origin: Column
    destination: Column
    start: Column
    end: Column | None = None
    rider: Column | None = None
    trip_id: Column | None = None
    origin_name: Column | None = None
    origin_latitude: Column | None = None
    origin_longitude: Column | None = None
    destination_name: Column | None = None
    destination_latitude: Column | None = None
    destination_longitude: Column | None = None


class TapColumns(Roles):
    station: Column
    time: Column
    rider: Column | None = None
    direction: Column | None = None
    tap_id: Column | None = None
    party_size: Column | None = None


class CountColumns(Roles):
    time: Column
    end: Column | None = None
    location: Column | None = None
    category: Column | None = None
    count: Column | None = None
    departures: Column | None = None
    arrivals: Column | None = None

    @model_validator(mode="after")
    def _long_or_wide(self) -> Self:
        if bool(self.location) != bool(self.count or self.departures or self.arrivals):
            raise ValueError("give both location and count, or neither for one column per location")
        return self


class StationColumns(Roles):
    """A role that is left out is looked for under its usual names."""

    id: Column | None = None
    name: Column | None = None
    latitude: Column | None = None
    longitude: Column | None = None


class Filter(Settings):
    """A list of values, or { min = ..., max = ... } with both ends included."""

    values: Texts = ()
    min: float | None = None
    max: float | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_values(cls, value: Any) -> Any:
        return value if isinstance(value, dict | Filter) else {"values": value}

    @model_validator(mode="after")
    def _values_or_range(self) -> Self:
        if bool(self.values) == (self.min is not None or self.max is not None):
            raise ValueError("give a list of values, or a range such as { min = 0, max = 100 }")
        return self


class FileFormat(Settings):
    """What ordinary files do not need."""

    encoding: str | None = None
    sheet: str | None = None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except LookupError:
            raise ValueError(f'"{name}" is not an encoding; try "utf-8", "cp1252" or "gb18030"') from None
        return name


class Source(FileFormat):
    kind: ClassVar[str]

    files: SomeTexts
    columns: Roles
    time_format: str | None = None
    day_first: bool | None = None
    day_starts_at: int = Field(default=0, ge=0, lt=24)
    decimal: Literal[".", ","] | None = None
    include: dict[str, Filter] = Field(default_factory=dict)
    exclude: dict[str, Filter] = Field(default_factory=dict)
    no_station: Texts = ()

    @property
    def is_tides(self) -> bool:
        return self.columns == type(self).model_fields["columns"].default


class RiderSource(Source):
    carry: dict[str, Column] = Field(default_factory=dict)
    shortest_trip_seconds: float = Field(default=0, ge=0, le=86_400)

    @field_validator("carry", mode="before")
    @classmethod
    def _name_carried(cls, value: Any) -> Any:
        named = value if isinstance(value, dict) else {str(name): name for name in listed(value)}
        if taken := sorted(_RESERVED & set(named)):
            raise ValueError(f'"{taken[0]}" is a column of every trip; rename it, as in {{ other = "{taken[0]}" }}')
        return named


class TripSource(RiderSource):
    kind = "trips"

    columns: TripColumns

    @model_validator(mode="after")
    def _duration_needs_end(self) -> Self:
        if self.shortest_trip_seconds and not self.columns.end:
            raise ValueError("shortest_trip_seconds needs columns.end")
        return self


class TapSource(RiderSource):
    """Without `columns`, TIDES fare_transactions."""

    kind = "taps"

    columns: TapColumns = TapColumns.model_validate(
        {
            "rider": "token_id",
            "time": "event_timestamp",
            "station": "stop_id",
            "direction": "fare_action",
            "tap_id": "transaction_id",
            "party_size": "num_riders",
        }
    )
    entries: SomeTexts = ("Enter", "Transfer entrance", "Entry", "In", "Tap in", "Tap on", "Check in")
    exits: Texts = ("Exit", "Transfer exit", "Out", "Tap out", "Tap off", "Check out")
    longest_trip_minutes: float = Field(default=240, gt=0, le=10_080)

    @model_validator(mode="after")
    def _entries_are_not_exits(self) -> Self:
        if both := set(self.entries) & set(self.exits):
            raise ValueError(f'"{min(both)}" is in both entries and exits')
        return self


class CountSource(Source):
    """Without `columns`, TIDES station_activities."""

    kind = "counts"

    columns: CountColumns = CountColumns.model_validate(
        {"time": "time_period_start", "location": "stop_id", "departures": "total_entries", "arrivals": "total_exits"}
    )
    missing_values: Texts = ()
    ignore: Texts = ()
    minutes: int | None = Field(default=None, ge=1, le=1440)
    time_marks: Literal["start", "end"] | None = None


class StationSettings(FileFormat):
    file: str | None = None
    columns: StationColumns = StationColumns()
    aliases: dict[str, Text] = Field(default_factory=dict)

    @field_validator("aliases")
    @classmethod
    def _follow_chains(cls, aliases: dict[str, str]) -> dict[str, str]:
        final = {}
        for old, new in aliases.items():
            seen = {old}
            while aliases.get(new, new) != new:
                if new in seen:
                    raise ValueError(f'"{old}" leads in a circle')
                seen.add(new)
                new = aliases[new]
            final[old] = new
        return final


class Period(Settings):
    """Local dates, both included."""

    start: date | None = None
    end: date | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.start and self.end and self.end < self.start:
            raise ValueError("end is before start")
        return self


class ValidationSettings(Settings):
    max_bad_share: float = Field(default=0.05, ge=0, le=1)


class Sources(Settings):
    timezone: str
    trips: Annotated[tuple[TripSource, ...], BeforeValidator(listed)] = ()
    taps: Annotated[tuple[TapSource, ...], BeforeValidator(listed)] = ()
    counts: Annotated[tuple[CountSource, ...], BeforeValidator(listed)] = ()
    stations: StationSettings = StationSettings()
    period: Period = Period()
    validation: ValidationSettings = ValidationSettings()

    @property
    def sources(self) -> tuple[Source, ...]:
        return (*self.trips, *self.taps, *self.counts)

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except ZoneInfoNotFoundError, ValueError, OSError:
            raise ValueError(f'"{name}" is not a time zone; give one such as "America/New_York"') from None
        return name
