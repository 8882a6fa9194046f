import pandas as pd
import pytest

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.ingest.merge.span import real_span
from tests.tasks.ingest.samples import clock

LONG = '[counts]\nfiles = ["*.csv"]\ncolumns = { time = "time", location = "site", count = "n" }\n'
WIDE = '[counts]\nfiles = ["*.csv"]\ncolumns = { time = ["date", "hour"] }\n'


def series(site="A", start="2024-03-05", periods=24, freq="h", n=1):
    return "".join(f"{time},{site},{n}\n" for time in pd.date_range(start, periods=periods, freq=freq))


def long_file(*lines):
    return "time,site,n\n" + "".join(lines)


def wide_file(hours, date="2024-03-05"):
    return "date,hour,A\n" + "".join(f"{date},{hour},{number}\n" for number, hour in enumerate(hours))


def test_missing_codes_ignored_columns_and_one_bad_cell(load):
    rows = ["0,5,-1,9,14,fine", "1,n/a,7,9,16,", "2,oops,8,9,17,rain", "3,-1.0,,9,9,", "4,0,-5,9,4,"]
    text = "date,hour,A,B,temperature,Total,notes\n" + "".join(f"2024-03-05,{row}\n" for row in rows)
    found = load(f'{WIDE}missing_values = [-1]\nignore = ["Temperature"]', {"a.csv": text})
    assert found.counts[["location", "value"]].to_numpy().tolist() == [["A", 5], ["A", 0], ["B", 7], ["B", 8]]
    assert found.fates() == (5, 2, 1, 0, 2)
    assert found.quarantine["values"].str.rpartition(" ")[2].tolist() == ["A=oops", "B=-5"]
    assert '"notes" is passed over' in found.warnings


@pytest.mark.parametrize(("freq", "minutes"), [("15min", 15), ("h", 60), ("3h", 180), ("D", 1440)])
def test_the_interval_survives_gaps_and_a_clock_change(load, freq, minutes):
    lines = series(start="2024-03-30 12:00" if minutes < 180 else "2024-03-29", periods=40, freq=freq).splitlines(True)
    found = load(LONG, {"a.csv": long_file(*lines[:20], *lines[23:])})
    assert set(found.counts["minutes"]) == {minutes}
    assert len(found.counts) == 37 - (minutes == 60)


def test_a_day_a_file(load):
    files = {f"{day}.csv": long_file(series(start=f"2024-03-0{day}", periods=1)) for day in (1, 2, 4)}
    assert load(LONG, files).counts["minutes"].tolist() == [1440] * 3


@pytest.mark.parametrize("hourly_days", [1, 200])
def test_counters_in_one_file_may_differ(load, hourly_days):
    lines = series("A", "2024-04-01", 24 * hourly_days), series("B", "2024-04-01", 96, "15min")
    counts = load(LONG, {"a.csv": long_file(*lines)}).counts
    assert counts.groupby(["location", "minutes"]).size().to_dict() == {("A", 60): 24 * hourly_days, ("B", 15): 96}


def test_a_quarter_of_an_hour_is_not_passed_off_as_an_hour(load):
    counts = load(LONG, {"a.csv": long_file(series("A", periods=96, freq="15min"), series("B", periods=3))}).counts
    assert set(counts["minutes"]) == {15}


def test_the_same_hours_in_finer_periods_count_once(load):
    files = {
        "a.csv": long_file(series(n=4)),
        "b.csv": long_file(series(start="2024-03-05 12:00", periods=96, freq="15min")),
    }
    found = load(LONG, files)
    assert (found.counts["value"].sum(), found.fates()) == (4 * 36, (120, 72, 0, 48, 0))


def test_weekly_counts_are_refused(load):
    with pytest.raises(StudyError, match="10,080 minutes apart"):
        load(LONG, {"a.csv": long_file(series(freq="7D"))})


@pytest.mark.parametrize(
    ("hours", "setting", "first"),
    [
        (range(24), "", "2024-03-05 00:00"),
        (range(1, 25), "", "2024-03-05 00:00"),
        ([f"{hour}:00" for hour in range(1, 10)], 'time_marks = "end"', "2024-03-05 00:00"),
        ([f"{hour % 24}:00-{hour % 24}:59" for hour in range(4, 28)], "day_starts_at = 4", "2024-03-05 04:00"),
    ],
)
def test_hour_columns(load, hours, setting, first):
    counts = load(WIDE + setting, {"a.csv": wide_file(hours)}).counts
    assert counts["start"].tolist() == list(pd.date_range(first, periods=len(hours), freq="h", tz="Europe/Berlin"))
    assert counts["value"].tolist() == list(range(len(hours)))


def test_conflicts_are_quarantined_and_copies_count_once(load):
    found = load(LONG, {"a.csv": long_file(series()), "b.csv": long_file(series(periods=2), "2024-03-05 02:00,A,9\n")})
    assert found.fates() == (27, 23, 0, 2, 2)
    assert found.quarantine[["file", "row"]].to_numpy().tolist() == [["a.csv", 4], ["b.csv", 4]]
    assert "01:00" not in clock(found.counts["start"])


def test_the_repeated_hour_is_no_conflict_even_when_delivered_twice(load):
    text = wide_file([1, 2, 2, 3], "2024-10-27")
    found = load(WIDE, {"a.csv": text, "b.csv": text})
    assert found.fates() == (8, 4, 0, 4, 0)
    assert (clock(found.counts["start"]), found.counts["value"].tolist()) == (
        ["23:00", "00:00", "01:00", "02:00"],
        [0, 1, 2, 3],
    )


def test_road_links_and_categories(load):
    study = (
        '[counts]\nfiles = ["a.csv"]\ncolumns = { time = "t", location = ["a", "b"], category = "kind", count = "n" }'
    )
    rows = ["08:00,1,2,car,5", "08:00,1.0,2,van,2", "08:00,2,1,car,3", "09:00,1,2,car,5", "09:00,1,2,van,"]
    found = load(study, {"a.csv": "t,a,b,kind,n\n" + "".join(f"2024-03-05 {row}\n" for row in rows)})
    assert found.counts[["location", "value"]].to_numpy().tolist() == [["1 | 2", 7], ["2 | 1", 3]]


def test_tides_station_activities_need_no_columns(load):
    periods = [("06:00", "09:00", "50,NA"), ("09:00", "09:15", "4,6"), ("10:00", "09:00", "1,1")]
    lines = "".join(f"A,2024-03-05T{start}:00Z,2024-03-05T{end}:00Z,{totals}\n" for start, end, totals in periods)
    header = "stop_id,time_period_start,time_period_end,total_entries,total_exits\n"
    found = load('[counts]\nfiles = ["a.csv"]', {"a.csv": header + lines})
    expected = [["arrivals", 15, 6], ["departures", 180, 50], ["departures", 15, 4]]
    assert found.counts[["measure", "minutes", "value"]].to_numpy().tolist() == expected
    assert found.fates() == (3, 2, 0, 0, 1)


def test_a_number_that_may_be_thousands_names_the_setting(load):
    files = {"a.csv": long_file(series(n="1.234"))}
    with pytest.raises(StudyError, match=r"counts\.decimal"):
        load(LONG, files)
    assert set(load(f'{LONG}decimal = ","', files).counts["value"]) == {1234}


@pytest.mark.parametrize(
    ("days", "span"),
    [
        (dict.fromkeys((-9000, -400, *range(300), 900), 1), (0, 299)),
        ({-1: 3, 100: 2} | dict.fromkeys(range(100), 500), (0, 99)),
        ({day: int(5 * 1.05**day) for day in range(150)}, (0, 149)),
        (dict.fromkeys([*range(5), *range(200, 900)], 500), (0, 899)),
        ({0: 1, 50: 1}, (0, 50)),
    ],
    ids=["far off", "nearly empty", "a slow start is real", "a pilot is real", "too few to tell"],
)
def test_the_real_span(days, span):
    assert real_span(days) == span


@pytest.mark.parametrize(("freq", "minutes"), [("20min", 20), ("h", 60), ("3h", 180)])
def test_rows_that_a_file_has_twice_do_not_shorten_the_interval(load, freq, minutes):
    found = load(LONG, {"a.csv": long_file(series(periods=72, freq=freq) * 2)})
    assert (set(found.counts["minutes"]), found.fates()) == ({minutes}, (144, 72, 0, 72, 0))


def test_a_wide_table_read_in_slices_is_the_same(load, monkeypatch):
    files = {"a.csv": wide_file(range(24)).replace(",20,20", ",20,oops")}
    whole = load(WIDE, files)
    monkeypatch.setattr("cityrhythm.tasks.ingest.reading._MOST_RECORDS", 5)
    sliced = load(WIDE, files)
    pd.testing.assert_frame_equal(sliced.counts, whole.counts)
    assert sliced.quarantine["row"].tolist() == whole.quarantine["row"].tolist() == [22]
