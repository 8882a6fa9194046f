"""Each layout is drafted and then read, and must give back the trips or counts that were written."""

import pandas as pd
import pytest

from cityrhythm.flows.ingest import ingest
from cityrhythm.tasks.ingest.canonical import read_whole
from tests.tasks.starter.exports import COUNTS, N_TRIPS, TAPS, TRIPS, drafted, export, roles

# The header, and the columns that should become rider, origin, destination, start and end.
TRIP_LAYOUTS = {
    "Citi Bike's layout until 2021": (
        "tripduration=seconds, starttime=a_us, stoptime=b_us, start station id=a, start station name=a_name, "
        "end station id=b, end station name=b_name, bikeid=bike, usertype=kind",
        "- a b a_at b_at",
    ),
    "Citi Bike's layout since 2021": (
        "ride_id=trip, started_at=a_at, ended_at=b_at, start_station_name=a_name, start_station_id=a, "
        "end_station_name=b_name, end_station_id=b, start_lat=a_lat, start_lng=a_lon, member_casual=kind",
        "- a b a_at b_at",
    ),
    "MiBici's layout": (
        "Viaje_Id=trip, Usuario_Id=card, Genero=kind, Inicio_del_viaje=a_at, Fin_del_viaje=b_at, Origen_Id=a, "
        "Destino_Id=b",
        "card a b a_at b_at",
    ),
    "TLC's layout": (
        "VendorID=people, tpep_pickup_datetime=a_at, tpep_dropoff_datetime=b_at, PULocationID=a, DOLocationID=b, "
        "fare_amount=fare",
        "- a b a_at b_at",
    ),
    "from and to": (
        "trip_id=trip, starttime=a_us, stoptime=b_us, bikeid=bike, tripduration=seconds, from_station_id=a, "
        "from_station_name=a_name, to_station_id=b, to_station_name=b_name, usertype=kind",
        "- a b a_at b_at",
    ),
    "the end first": (
        "Rental Id=trip, Duration=seconds, Bike Id=bike, End Date=b_at, EndStation Id=b, EndStation Name=b_name, "
        "Start Date=a_at, StartStation Id=a, StartStation Name=a_name",
        "- a b a_at b_at",
    ),
    "departure and return": (
        "Departure=a_at, Return=b_at, Departure station id=a, Departure station name=a_name, Return station id=b, "
        "Return station name=b_name, Covered distance (m)=seconds",
        "- a b a_at b_at",
    ),
    "Spanish, dates apart": (
        "Genero_Usuario=kind, Edad_Usuario=slot, Bici=bike, Ciclo_Estacion_Retiro=a, Fecha_Retiro=a_date, "
        "Hora_Retiro=a_clock, Ciclo_EstacionArribo=b, Fecha Arribo=b_date, Hora_Arribo=b_clock",
        "- a b a_at b_at",
    ),
    "check-in, with one date": (
        "Card=rider, Date=a_date, Check-in=a_clock, Check-in stop=a_name, Check-out=b_clock, Check-out stop=b_name, "
        "Journey time=duration, Fare=fare",
        "rider a_name b_name a_at b_at",
    ),
    "epoch seconds, and cards like them": (
        "loaded_at=loaded, card_no=card, card_type=kind, entry_line=a_line, exit_line=b_line, entry_gate=slot, "
        "exit_gate=other_slot, entry_stn=a, exit_stn=b, entry_ts=a_epoch",
        "card a b a_at -",
    ),
    "Chinese": (
        "卡号=rider, 进站时间=a_at, 进站站点=a_name, 出站时间=b_at, 出站站点=b_name",
        "rider a_name b_name a_at b_at",
    ),
    "German": (
        "KUNDE_ID=rider, DATUM_VON=a_iso, DATUM_BIS=b_iso, STARTSTATION=a_name, ZIELSTATION=b_name",
        "rider a_name b_name a_at b_at",
    ),
    "dates and times as numbers": (
        "CARD_PHY_ID=card, BUSINESS_DT=a_ymd, ENTRY_TM=a_hms, EXIT_TM=b_hms, ENTRY_STN=a, TXN_LOC=b",
        "card a b a_at b_at",
    ),
    "short names": ("uid=card, o=a, d=b, t=a_at", "card a b a_at -"),
    "no telling names": ("c1=a_at, c2=a, c3=b_at, c4=b, c5=fare, c6=kind", "- a b a_at b_at"),
    "rounded times": (
        "Trip ID=trip, Trip Start Timestamp=a_rounded, Pickup Zone=a, Dropoff Zone=b, Trip Total=fare",
        "- a b a_rounded -",
    ),
}
TAP_LAYOUTS = {
    "TIDES": "transaction_id=trip, event_timestamp=a_iso, fare_action=action, stop_id=a, token_id=rider",
    "words": "CardNumber=rider, TxnDate=a_date, TxnTime=a_clock, Gate=slot, Station=a, Type=in_out, Amount=fare",
    "Spanish": "tarjeta=rider, fecha_hora=a_at, linea=a_line, estacion=a, movimiento=spanish, cargado=loaded",
    "codes": "time=a_at, lineID=a_line, stationID=a, deviceID=bike, status=code, userID=rider, payType=people",
}
# The header, and the columns that should become location and count.
COUNT_LAYOUTS = {
    "TIDES": ("stop_id=a, time_period_start=a_iso, time_period_end=until, total_entries=count", "a count"),
    "long": ("timestamp=a_at, site=a_name, total=count, speed=speed", "a_name count"),
    "date in parts": (
        "ID=row, Year=year, Month=month, Mdate=day, Day=weekday, Time=hour, Sensor_ID=a, Hourly_Counts=count",
        "a count",
    ),
    "date and hour": ("Date=a_date, Hour=hour, Detector=a, Vehicles=count, lat=a_lat, lon=a_lon", "a count"),
    "an id that says count": ("count_point_id=a, count_date=a_date, hour=hour, all_vehicles=count", "a count"),
    "start and end": ("from=a_at, to=until, counter=a, bikes=count", "a count"),
    "directions": ("transit_timestamp=a_us, location=pair, direction=heading, ridership=count", "pair count"),
    "unnamed categories": ("transit_timestamp=a_us, station=pair, payment=heading, ridership=count", "pair count"),
    "no telling names": ("c1=a_at, c2=a_name, c3=count", "a_name count"),
    "road links": ("time=a_at, from_node=a, to_node=b, volume=count", "link count"),
    "entries and exits": ("time=a_at, station=a, in=count, out=other_count", "a count"),
}


@pytest.mark.parametrize("layout", TRIP_LAYOUTS)
def test_trips(run, tmp_path, layout):
    header, meant = TRIP_LAYOUTS[layout]
    draft, study = drafted(tmp_path, trips=export(TRIPS, header))
    assert (layout if "layout" in layout else "guessed") in draft.text
    read = read_whole(ingest(run, study), "trips").astype({"local_start": "M8[s]", "local_end": "M8[s]"})
    columns = dict(zip(("rider", "origin", "destination", "local_start", "local_end"), meant.split(), strict=True))
    assert read[[role for role, column in columns.items() if column == "-"]].isna().all(axis=None)
    columns = {role: column for role, column in columns.items() if column != "-"}
    assert rows(read[list(columns)]) == rows(TRIPS[list(columns.values())])


def rows(table):
    return sorted(table.astype(str).itertuples(index=False, name=None))


def test_bcycle_leaves_out_maintenance(run, tmp_path):
    header = (
        "TripId=trip, UserId=card, UserRole=role, MembershipType=kind, Bike=bike, CheckoutKioskName=a_name, "
        "ReturnKioskName=b_name, CheckoutDateLocal=a_date, ReturnDateLocal=b_date, CheckoutTimeLocal=a_clock, "
        "ReturnTimeLocal=b_clock"
    )
    draft, study = drafted(tmp_path, trips=export(TRIPS, header))
    assert "BCycle" in draft.text
    read = read_whole(ingest(run, study), "trips")
    kept = TRIPS[TRIPS["role"] != "Maintenance"]
    assert rows(read[["rider", "origin", "rider_type"]]) == rows(kept[["card", "a_name", "kind"]])


@pytest.mark.parametrize("layout", TAP_LAYOUTS)
def test_taps(run, tmp_path, layout):
    _, study = drafted(tmp_path, taps=export(TAPS, TAP_LAYOUTS[layout]))
    data = ingest(run, study)
    entries = read_whole(data, "events").query("measure == 'departures'").groupby("location")["value"].sum()
    assert entries.to_dict() == TRIPS["a"].astype(str).value_counts().to_dict()
    # A few of the simulated trips overlap their rider's next.
    assert len(set(rows(read_whole(data, "trips")[["rider", "origin", "destination"]]))) > 0.85 * N_TRIPS


def test_taps_without_a_direction_are_entries_and_say_so(tmp_path):
    draft, study = drafted(tmp_path, taps=export(TRIPS, "card=rider, when=a_at, stop=a, fare=fare"))
    assert roles(study.taps[0].columns) == {"rider": "card", "time": "when", "station": "stop"}
    assert "Every row counts as an entry" in draft.to_do[-1]


@pytest.mark.parametrize("layout", COUNT_LAYOUTS)
def test_long_counts(run, tmp_path, layout):
    header, meant = COUNT_LAYOUTS[layout]
    _, study = drafted(tmp_path, counts=export(COUNTS, header))
    read = read_whole(ingest(run, study), "counts").query("measure != 'arrivals'")
    location, count = meant.split()
    written = COUNTS.assign(link=COUNTS["a"].astype(str) + " | " + COUNTS["b"].astype(str)).astype({location: str})
    written = written.groupby([location, written["a_at"].dt.tz_localize("UTC")])[count].sum()
    assert read.set_index(["location", "start"])["value"].to_dict() == written.to_dict()


def test_a_file_sorted_by_location_is_long_though_its_first_rows_have_one(tmp_path):
    _, study = drafted(tmp_path, counts=export(COUNTS[COUNTS["a"] == 101], "time=a_at, sensor_id=a, count=count"))
    assert roles(study.counts[0].columns) == {"time": "time", "location": "sensor_id", "count": "count"}


@pytest.mark.parametrize(
    "names", [["Station 1", "Station 2", "In", "Out"], ["1234567", "45001", "East End", "Start St"]]
)
def test_wide_counts(run, tmp_path, names):
    wide = COUNTS.pivot(index="a_at", columns="a", values="count").set_axis(names, axis=1)
    wide.iloc[:3, 0] = -1
    beside = {"Weekday": wide.index.day_name(), "Temp (°C)": 12.5, "Bridge Total": wide.sum(axis=1), "Note": "ok"}
    _, study = drafted(tmp_path, counts=wide.assign(**beside).reset_index(names="Time"))
    data = ingest(run, study)
    assert read_whole(data, "counts").groupby("location")["value"].sum().to_dict() == wide.clip(0).sum().to_dict()
    assert data.read_json("summary.json")["input"]["counts"]["quarantined"] == 0


def test_thousands_of_columns(tmp_path):
    wide = pd.DataFrame(7, pd.date_range("2024-05-10", periods=48, freq="h"), [f"link {n}" for n in range(3000)])
    _, study = drafted(tmp_path, counts=wide.reset_index(names="time"))
    assert (roles(study.counts[0].columns), study.counts[0].ignore) == ({"time": "time"}, ())


@pytest.mark.parametrize(("shift", "order", "hour"), [(5, 1, 5), (0, 1, 0), (0, -1, 0)])
def test_a_service_day_is_seen_in_the_order_of_the_hours(tmp_path, shift, order, hour):
    counts = COUNTS.assign(hour=(COUNTS["hour"] + shift) % 24)[::order]
    _, study = drafted(tmp_path, counts=export(counts, "date=a_date, hour=hour, site=a, count=count"))
    assert study.counts[0].day_starts_at == hour


def test_running_totals_are_pointed_out(tmp_path):
    counts = COUNTS.assign(count=COUNTS.groupby("a")["count"].cumsum())
    draft, _ = drafted(tmp_path, counts=export(counts, "time=a_at, station=a, entries=count"))
    assert "running total" in draft.to_do[-1]


def test_an_unnamed_rider_is_offered_but_not_assumed(tmp_path):
    draft, study = drafted(tmp_path, trips=export(TRIPS, "pseudonym=rider, bike=bike, from=a, to=b, at=a_at"))
    assert study.trips[0].columns.rider is None
    assert 'If one of ["pseudonym"] is a rider' in draft.to_do[-1]


def test_dates_that_could_be_either_way_are_left_to_the_user(tmp_path):
    draft, study = drafted(tmp_path, trips=export(TRIPS[:100], "from=a, to=b, at=a_us"))
    assert study.trips[0].day_first is None
    assert "trips.day_first" in draft.to_do[-1]
