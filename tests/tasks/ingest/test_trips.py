from datetime import datetime

import pandas as pd
import pytest

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.files import named_file
from cityrhythm.tasks.ingest.errors import ValidationFailed
from cityrhythm.tasks.ingest.open_trips import read_open_trips
from cityrhythm.tasks.study import load_study
from tests.tasks.ingest.samples import HEADER, clock, trip_lines, trips_file, trips_study

WHEN = "2024-03-05 08:00,2024-03-05 08:10"
BAD_ROWS = {
    f"secret,,B,{WHEN}": "the origin is missing",
    "secret,A,B,never,2024-03-05 08:10": "the time is missing or unreadable",
    "secret,A,B,1970-01-01 00:00,2024-03-05 08:10": "the year is not between 1971 and 2099",
    "secret,A,B,2024-03-05 08:00,later": "the end time is unreadable",
    "secret,A,B,2024-03-05 08:00,2024-03-05 07:59": "the trip ends before it starts",
    f"secret,A, north,B,{WHEN}": "the row has more cells than the header, or a quote left open",
    f"1.23457E+15,A,B,{WHEN}": "a spreadsheet has rounded a long id",
}


def test_ids_are_text_without_what_spreadsheets_add(load):
    cells = ["007", "7", "5379.10", "12", "12.0", " 12", "old"]
    lines = "".join(f"{number},{cell},NA,{WHEN}\n" for number, cell in enumerate(cells))
    found = load(trips_study('[stations.aliases]\nold = "12"'), {"a.csv": HEADER + lines + f"NA,7,7,{WHEN}"})
    assert found.trips["origin"].tolist() == ["007", "7", "5379.10", "12", "12", "12", "12", "7"]
    assert found.trips["rider"].isna().tolist() == [False] * 7 + [True]
    assert "leading zeros: 007, 7" in found.warnings


def test_bad_rows_go_to_quarantine_with_file_row_and_reason(load):
    text = "Monthly export\n\n" + trips_file(10) + "\n" + "\n".join(BAD_ROWS) + "\nTotal,,,,\nSource: the agency\n"
    found = load(trips_study(), {"a.csv": text}, docs=True)
    assert found.fates() == (19, 10, 2, 0, 7)
    expected = [["a.csv", row, reason] for row, reason in enumerate(BAD_ROWS.values(), 15)]
    assert found.quarantine[["file", "row", "reason"]].to_numpy().tolist() == expected
    assert "7 of 19 rows are quarantined" in found.warnings
    public = [name for name in found.data.files() if name.endswith((".json", ".html"))]
    assert "results/private/data_docs/trips.html" in public
    assert not any(b"secret" in found.data.open(name).read() for name in public)


def test_too_many_bad_rows_stop_the_run(load):
    with pytest.raises(ValidationFailed, match=r"7 of 47 rows are bad \(14.9%\).*max_bad_share allows 5%") as raised:
        load(trips_study(), {"a.csv": trips_file(), "b.csv": HEADER + "\n".join(BAD_ROWS)}, max_bad_share=0.05)
    assert raised.value.details[0] == {"file": "b.csv", "row": 2, "reason": "the origin is missing"}
    assert "secret" not in str(raised.value) + str(raised.value.details)
    assert len(pd.read_csv(f"{raised.value.folder}/quarantine.csv")) == 7


def test_warnings_do_not_stop_it(load):
    lines = f",A,B,{WHEN}\nc,A,,{WHEN}\nc,A,B,2024-03-05 09:00,\nc,A,B,2024-03-05 10:00,2024-03-07 10:00\n"
    found = load(trips_study(), {"a.csv": HEADER + lines}, max_bad_share=0)
    assert found.fates() == (4, 4, 0, 0, 0)
    assert set(found.input["trips"]["reasons"]["warned"]) == {
        "no rider id",
        "no destination",
        "a trip of a day or longer",
    }
    assert (found.total("departures"), found.total("arrivals")) == (4, 1)


def test_trips_in_a_clock_change_are_kept(load):
    ends = ["03-31 01:55,2024-03-31 03:05", "03-31 02:55,2024-03-31 03:05", "10-27 02:55,2024-10-27 02:05"]
    ends += ["10-27 02:55,2024-10-27 03:05", "10-27 02:55+02:00,2024-10-27 01:05Z"]
    found = load(trips_study(), {"a.csv": HEADER + "".join(f"c,A,B,2024-{times}\n" for times in ends)})
    assert (found.trips["end"] - found.trips["start"]).tolist() == [pd.Timedelta(minutes=10)] * 5


def test_an_end_without_a_date_may_pass_midnight(load):
    study = trips_study(start='["day", "start"]', end='["day", "end"]')
    found = load(study, {"a.csv": "card,from,to,day,start,end\nc,A,B,2024-03-05,23:50,00:10\n"})
    assert found.trips["local_end"].tolist() == [datetime(2024, 3, 6, 0, 10)]


def test_selection(load):
    settings = """include = { fare = { min = 0, max = 10 } }
        exclude = { role = ["staff"] }
        shortest_trip_seconds = 60
        no_station = [264]
        carry = ["role"]
        [period]
        start = 2024-03-05
        end = 2024-03-05"""
    rows = {
        f"A,B,{WHEN},10,adult": None,
        f"A,264,{WHEN},0,child": None,
        f"A,B,{WHEN},-1,adult": "left out by include.fare",
        f",B,{WHEN},1,STAFF": "left out by exclude.role",
        f"264.0,B,{WHEN},1,adult": "no station",
        "A,B,2024-03-05 08:00:00,2024-03-05 08:00:59,1,adult": "shorter than the shortest trip",
        "A,B,2024-03-04 23:59,2024-03-05 08:00,1,adult": "before the period",
        "A,B,2024-03-05 23:00Z,2024-03-06 08:00,1,adult": "after the period",
    }
    found = load(
        trips_study(settings), {"a.csv": "card,from,to,start,end,fare,role\n" + "".join(f"c,{row}\n" for row in rows)}
    )
    assert found.input["trips"]["reasons"]["excluded"] == dict.fromkeys(filter(None, rows.values()), 1)
    assert found.trips[["destination", "role"]].fillna("").to_numpy().tolist() == [["", "child"], ["B", "adult"]]


def test_headers_dates_and_encodings_may_change_between_files(load):
    later = {"first": datetime(2024, 4, 2), "step_minutes": 90, "n": 30}
    files = {
        "a.csv": trips_file(style="%d/%m/%Y %H:%M").encode("cp1252"),
        "b.csv": trips_file(**later, style="%d/%m/%Y %H:%M").replace("card,", "Member No,").replace(",", ";"),
        "c.csv": trips_file(1, datetime(2024, 4, 6), style="%d/%m/%Y %H:%M").encode("utf-16"),
    }
    clean = {"a.csv": trips_file(), "b.csv": trips_file(**later), "c.csv": trips_file(1, datetime(2024, 4, 6))}
    found = load(trips_study(rider='{ any = ["card", "member_no"] }'), files)
    pd.testing.assert_frame_equal(found.trips, load(trips_study(), clean).trips)


def test_an_ambiguous_order_names_the_setting(load):
    files = {"a.csv": trips_file(5, style="%d/%m/%Y %H:%M")}
    with pytest.raises(StudyError, match=r"a\.csv.*Set trips\.day_first"):
        load(trips_study(), files)
    assert load(trips_study("day_first = false"), files).trips["local_start"].min() == datetime(2024, 5, 3, 6)


def test_stray_dates_keep_their_trips_but_do_not_stretch_the_span(load):
    strays = [*trip_lines(1, datetime(2008, 12, 31)), *trip_lines(2, datetime(2024, 3, 4, 1), 5)]
    strays += trip_lines(1, datetime(2088, 1, 1))
    found = load(trips_study(), {"a.csv": trips_file(720, datetime(2024, 3, 5), 20) + "".join(strays)})
    assert (str(found.facts.first_day), str(found.facts.last_day)) == ("2024-03-05", "2024-03-14")
    assert (len(found.trips), found.total("departures")) == (724, 720)
    assert "4 of 724" in found.warnings


def test_a_station_missing_from_the_list_keeps_its_trips(load):
    listed = "id;name;lat;lon;line\n12.0;Mitte;52,5;13,4;U1\n007;Zoo;0;0;U2\n5379.10;Ost;5800000;390000;U2\n"
    listed += "9;Ende;52;13;U3\n"
    found = load(trips_study('[stations]\nfile = "list.txt"'), {"a.csv": trips_file(), "list.txt": listed})
    assert len(found.trips) == 40
    assert found.stations["name"].tolist() == ["Zoo", "Mitte", "Ost", "Peña"]
    assert found.stations["latitude"].fillna(0).tolist() == [0, 52.5, 0, 0]
    assert "which are kept: Peña" in found.warnings
    assert "row 4, are not in degrees" in found.warnings
    assert found.data.read_table("station_list.parquet")["station"].tolist() == ["12", "007", "5379.10", "9"]


def test_nothing_left_says_where_the_rows_went(load):
    with pytest.raises(StudyError, match="40 read; 40 before the period"):
        load(trips_study("[period]\nstart = 2030-01-01"), {"a.csv": trips_file()})


@pytest.mark.parametrize("header", ["card,from,start", "rider,origin,start"])
def test_open_trips_keep_every_row(load, tmp_path, header):
    load(trips_study('[stations.aliases]\nold = "12"'), {"a.csv": trips_file()}, folder=tmp_path)
    (tmp_path / "open.txt").write_text(f"{header}\nc,old,13/03/2024 08:00\n\n,A,never\n")
    trips = read_open_trips(load_study(tmp_path / "study.toml"), named_file(str(tmp_path / "open.txt")))
    assert trips[["row", "rider", "origin"]].fillna("").to_numpy().tolist() == [[2, "c", "12"], [4, "", "A"]]
    assert (clock(trips["start"][:1]), clock(trips["local_start"][:1])) == (["07:00"], ["08:00"])
    assert trips["start"].isna().tolist() == [False, True]
