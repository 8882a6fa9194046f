"""Layouts that many operators share."""

from dataclasses import dataclass, field
from typing import Any

from cityrhythm.tasks.ingest.columns import locate
from cityrhythm.tasks.ingest.settings import Column
from cityrhythm.tasks.starter.sample import Field, Sample, names
from cityrhythm.tasks.starter.section import Section
from cityrhythm.tasks.starter.times import When


@dataclass(frozen=True)
class Layout:
    """A role's names are alternatives, and "+" joins two. A rule is the column it needs, a key, its value and why."""

    title: str
    kind: str
    required: dict[str, str]
    optional: dict[str, str] = field(default_factory=dict)
    rules: tuple[tuple[str, str, Any, str], ...] = ()
    timezone: str | None = None
    day_first: bool | None = None


_LYFT_STATIONS = {"origin": "start_station_id", "destination": "end_station_id"}
_LYFT_PLACES = {
    "origin_name": "start_station_name",
    "origin_latitude": "start_lat start_station_latitude",
    "origin_longitude": "start_lng start_station_longitude",
    "destination_name": "end_station_name",
    "destination_latitude": "end_lat end_station_latitude",
    "destination_longitude": "end_lng end_station_longitude",
}

LAYOUTS = (
    Layout(
        "Citi Bike's layout since 2021",
        "trips",
        {**_LYFT_STATIONS, "start": "started_at", "end": "ended_at", "trip_id": "ride_id"},
        _LYFT_PLACES,
        day_first=False,
    ),
    Layout(
        "Citi Bike's layout until 2021",
        "trips",
        {**_LYFT_STATIONS, "start": "starttime", "end": "stoptime"},
        _LYFT_PLACES,
        day_first=False,
    ),
    Layout(
        "BCycle's layout",
        "trips",
        {
            "origin": "CheckoutKioskName CheckoutKiosk",
            "destination": "ReturnKioskName ReturnKiosk",
            "start": "CheckoutDateLocal+CheckoutTimeLocal CheckoutDatetime CheckoutDate+CheckoutTime",
        },
        {"end": "ReturnDateLocal+ReturnTimeLocal ReturnDate+ReturnTime", "rider": "UserId", "trip_id": "TripId"},
        (("UserRole", "exclude", {"UserRole": ["Maintenance"]}, "Staff moving bikes."),),
        day_first=False,
    ),
    Layout(
        "MiBici's layout",
        "trips",
        {"origin": "Origen_Id", "destination": "Destino_Id", "start": "Inicio_del_viaje", "end": "Fin_del_viaje"},
        {"rider": "Usuario_Id", "trip_id": "Viaje_Id"},
        timezone="America/Mexico_City",
        day_first=True,
    ),
    Layout(
        "the NYC TLC's layout",
        "trips",
        {
            "origin": "PULocationID",
            "destination": "DOLocationID",
            "start": "tpep_pickup_datetime lpep_pickup_datetime pickup_datetime",
            "end": "tpep_dropoff_datetime lpep_dropoff_datetime dropoff_datetime",
        },
        rules=(
            ("PULocationID", "no_station", [264, 265], "Unknown, and outside the city."),
            ("fare_amount", "exclude", {"fare_amount": {"max": -0.01}}, "A negative fare reverses another row."),
        ),
        timezone="America/New_York",
        day_first=False,
    ),
    Layout(
        "TIDES fare_transactions",
        "taps",
        {"station": "stop_id", "time": "event_timestamp", "direction": "fare_action"},
        {"rider": "token_id"},
    ),
    Layout(
        "TIDES station_activities",
        "counts",
        {"time": "time_period_start", "location": "stop_id", "departures": "total_entries"},
        {"arrivals": "total_exits"},
    ),
)


def recognise(sample: Sample) -> tuple[Section, dict[str, list[Field]]] | None:
    """The section, and the columns of each role."""
    for layout in LAYOUTS:
        roles = {role: _find(sample, spelling) for role, spelling in (layout.required | layout.optional).items()}
        if not all(roles[role] for role in layout.required):
            continue
        roles = {role: fields for role, fields in roles.items() if fields}
        section = Section(layout.kind, layout.title, timezone=layout.timezone)
        # TIDES needs no columns, but a source of taps would then require a rider.
        if layout.kind == "trips" or (layout.kind == "taps" and "rider" not in roles):
            section.columns = {role: names(fields) for role, fields in roles.items()}
        for needed, key, value, why in layout.rules:
            if _find(sample, needed):
                section.set(key, value, why)
        if layout.day_first is not None and When(tuple(roles["start"])).order_is_open:
            section.set("day_first", layout.day_first, "As this layout writes dates. The first rows do not show it.")
        return section, roles
    return None


def _find(sample: Sample, spelling: str) -> list[Field]:
    column = Column(any=tuple(tuple(alternative.split("+")) for alternative in spelling.split()))
    return [sample.fields[position] for position in locate(sample.header, column) or ()]
