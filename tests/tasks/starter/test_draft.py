import shutil
import tomllib

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cityrhythm.flows.ingest import ingest
from cityrhythm.flows.preflight import open_study
from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.ingest.canonical import read_facts
from cityrhythm.tasks.ingest.layout import source_files
from cityrhythm.tasks.starter import draft_study
from cityrhythm.tasks.starter.section import Section
from cityrhythm.tasks.study import load_study
from tests.command import ROOT, cityrhythm
from tests.tasks.starter.exports import N_TRIPS, STATIONS, TRIPS, drafted, export, roles

PLAIN = export(TRIPS, "card=rider, from=a, to=b, at=a_at")
DOCKS = export(STATIONS, "id=a, name=a_name, lat=a_lat, lon=a_lon")


def test_a_series_whose_header_changes_is_one_source_that_later_files_join(run, tmp_path):
    later = export(TRIPS, "CARD=rider, origin=a, destination=b, date=a_date, time=a_clock")
    months = {"2024-01": PLAIN[:200], "2024-02": PLAIN[200:400], "2024-03": later[400:500]}
    _, study = drafted(tmp_path, **months, docks=DOCKS)
    [source] = study.trips
    assert source.files == ("[0-9]*.csv",)
    assert roles(source.columns)["start"] == "at|date+time"
    later[500:].to_csv(tmp_path / "2024-04.csv", index=False)
    assert read_facts(ingest(run, study)).n_trips == N_TRIPS


def test_a_pattern_never_takes_in_files_that_were_not_given(tmp_path):
    paths = [tmp_path / f"trips [{n}].csv" for n in range(3)]
    for path in paths:
        PLAIN.to_csv(path, index=False)
    for some in (paths[:2], paths):
        (tmp_path / "study.toml").write_text(draft_study(some, tmp_path, "UTC").text)
        study = load_study(tmp_path / "study.toml")
        assert [file.name for file in source_files(study.root, study.trips[0])] == [path.name for path in some]


def test_files_with_other_roles_are_sources_of_their_own(tmp_path):
    renumbered = PLAIN.drop(columns="card").assign(**{end: "N" + PLAIN[end].astype(str) for end in ("from", "to")})
    draft, study = drafted(tmp_path, old=PLAIN, new=renumbered)
    assert [source.files for source in study.trips] == [("new.csv",), ("old.csv",)]
    assert any("stations.aliases" in task for task in draft.to_do)


def test_a_workbooks_sheets_are_told_apart(run, tmp_path):
    with pd.ExcelWriter(tmp_path / "export.xlsx") as workbook:
        for name, table in {"Docks": DOCKS, "May": PLAIN[:300], "June": PLAIN[300:]}.items():
            table.to_excel(workbook, sheet_name=name, index=False, startrow=2)
    _, study = drafted(tmp_path)
    assert study.stations.sheet == "Docks"
    assert read_facts(ingest(run, study)).n_trips == N_TRIPS


def test_the_zone_comes_from_coordinates_only_near_its_city(tmp_path):
    _, study = drafted(tmp_path, None, trips=PLAIN, docks=DOCKS)
    assert (study.timezone, study.country) == ("America/New_York", "US")
    draft, study = drafted(tmp_path, None, docks=DOCKS.assign(lat=DOCKS["lat"] + 2))
    assert study.timezone == "UTC"
    assert 'such as "America/New_York"' in draft.to_do[0]


def test_instants_are_never_given_a_zone_by_default(tmp_path):
    with pytest.raises(StudyError, match='"timezone" is required'):
        drafted(tmp_path, None, trips=export(TRIPS, "from=a, to=b, at=a_iso"))
    assert "TO DO: Add the city's zone" in (tmp_path / "study.toml").read_text()
    assert drafted(tmp_path, "europe/paris")[1].timezone == "Europe/Paris"
    with pytest.raises(StudyError, match='"Paris" is not a time zone'):
        drafted(tmp_path, "Paris")


@pytest.mark.parametrize("columns", ["rider a_at a", "card a_epoch a b", "rider a", "card a_date kind"])
@pytest.mark.parametrize("header", [True, False])
def test_no_rider_id_is_shown(tmp_path, columns, header):
    PLAIN.to_csv(tmp_path / "good.csv", index=False)
    TRIPS[columns.split()].to_csv(tmp_path / "odd.csv", index=False, header=header)
    shown = str(drafted(tmp_path)[0])
    assert "odd.csv" in shown
    assert not [rider for rider in {*TRIPS["rider"], *TRIPS["card"].astype(str)} if rider in shown]


@given(st.text(), st.text(min_size=1))
def test_any_name_stays_text(name, key):
    section = Section("trips", name, {"exclude": {key: [name]}}, {"origin": name}, {"origin": name}, [name])
    assert tomllib.loads(section.text()) == {"trips": {"exclude": {key: [name]}, "columns": {"origin": name}}}


def test_the_command_says_what_it_found_and_never_overwrites(tmp_path):
    (tmp_path / "data").mkdir()
    for month in (1, 2):
        PLAIN.to_csv(tmp_path / "data" / f"trips_{month}.csv", index=False)
    (tmp_path / "data" / "empty.csv").touch()
    arguments = "init", "data/*.csv", "--study", "studies/bikes.toml"
    said = cityrhythm(*arguments, cwd=tmp_path).stdout
    for part in ('rider = "card"', "empty.csv: the table is empty", "Set timezone", "check studies/bikes.toml"):
        assert part in said
    study = tmp_path / "studies" / "bikes.toml"
    assert [file.name for file in open_study(str(study))[2]] == ["../data/trips_1.csv", "../data/trips_2.csv"]
    study.write_text("mine")
    assert "already there" in cityrhythm(*arguments, cwd=tmp_path, status=2).stderr
    assert study.read_text() == "mine"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no such file"),
        (b"\x1f\x8b\x08cut short", "damaged"),
        (b"colour,size\nred,3\n", 'It has "colour", "size"'),
        (("date,site," + ",".join(f"H{n}" for n in range(24)) + "\n2024-05-06,A" + ",5" * 24).encode(), "each hour"),
        (b"station_id,name\n1,Alder\n2,Birch\n", "describes stations, not travel"),
        (b"K1,2024-05-06 08:00,A,B\nK2,2024-05-06 09:00,B,A\n", "Add a row of column names"),
    ],
)
def test_with_nothing_to_go_on_the_cause_is_named(tmp_path, content, message):
    if content:
        (tmp_path / "file.csv").write_bytes(content)
    with pytest.raises(StudyError, match=message):
        draft_study([tmp_path / "file.csv"], tmp_path)


@pytest.mark.parametrize("name", ["auckland", "jersey-city", "mibici", "montreal", "nyc-taxi", "shenzhen"])
def test_real_data_is_read_as_its_example_study_reads_it(run, real_data, tmp_path, name):
    (tmp_path / "data").symlink_to(real_data)
    example = load_study(shutil.copy(ROOT / "deployments" / "studies" / f"{name}.toml", tmp_path))
    draft = draft_study([tmp_path / "data" / name], tmp_path, example.timezone)
    (tmp_path / "study.toml").write_text(draft.text, encoding="utf-8")
    study, _, _ = open_study(str(tmp_path / "study.toml"))
    assert not draft.unused
    assert (study.country, study.stations.columns) == (example.country, example.stations.columns)
    ours, theirs = (ingest(run, one).read_json("summary.json") for one in (study, example))
    assert [rows["kept"] for rows in ours["input"].values()] == [rows["kept"] for rows in theirs["input"].values()]
    assert all(ours["data"][fact] == theirs["data"][fact] for fact in ("first_day", "last_day", "n_riders"))
    if example.poi:
        assert roles(study.poi) == roles(example.poi)
        assert set(study.poi.counts) >= set(example.poi.counts)


@pytest.mark.parametrize("name", ["hong-kong", "gtfs"])
def test_real_networks_are_read_as_their_example_studies_read_them(real_data, tmp_path, name):
    (tmp_path / "data").symlink_to(real_data)
    example = tomllib.loads((ROOT / "deployments" / "studies" / f"{name}.toml").read_text("utf-8"))
    assert tomllib.loads(draft_study([tmp_path / "data" / name], tmp_path).text)["network"] == example["network"]
