"""One table saved in many ways, damaged in many ways, and too large."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
from contextlib import suppress

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.files import named_file
from cityrhythm.tasks.ingest import delimited, limits
from cityrhythm.tasks.ingest.preflight import check_sources
from cityrhythm.tasks.ingest.tables import read_text_table
from cityrhythm.tasks.study import load_study
from tests.tasks.ingest.samples import HEADER, trip_lines, trips_file, trips_study

TEXT = trips_file()
TYPED = pd.read_csv(io.StringIO(TEXT), dtype={"from": str, "to": str}, parse_dates=["start", "end"])


def zipped(method=zipfile.ZIP_DEFLATED, /, **members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return packed.getvalue()


def workbook():
    with pd.ExcelWriter(saved := io.BytesIO(), engine="openpyxl") as writer:
        pd.DataFrame({"About": ["Simulated trips"]}).to_excel(writer, sheet_name="Notes")
        TYPED.replace("12", 12.0).to_excel(writer, sheet_name="Trips", startrow=2, index=False)
    return saved.getvalue()


SAVED = {
    "Windows": ("\ufeff" + TEXT.replace("\n", "\r\n")).encode(),
    "old Mac": TEXT.replace("\n", "\r").encode(),
    "semicolons in Latin-1": ("sep=;\n" + TEXT.replace(",", ";")).encode("cp1252"),
    "Unicode text": TEXT.replace(",", "\t").encode("utf-16"),
    "all quoted": TYPED.to_csv(quoting=csv.QUOTE_ALL).encode(),
    "spaces and empty columns": TEXT.replace(",", " , ").replace("\n", ",,\n").encode(),
    "pasted together": f"{HEADER}{''.join(trip_lines()[:9])}\n,,,,\n{HEADER}{''.join(trip_lines()[9:])}".encode(),
    "American dates": trips_file(style="%m/%d/%y %I:%M %p").encode(),
    "gzip": gzip.compress(TEXT.encode(), mtime=0),
    "bzip2": bz2.compress(TEXT.encode()),
    "xz": lzma.compress(TEXT.encode()),
    "zstd": pa.compress(TEXT.encode(), "zstd", asbytes=True),
    "zip of zstd": zipped(zipfile.ZIP_ZSTANDARD, **{"a.csv": TEXT}),
    "zip": zipped(**{"__MACOSX/._a.csv": "\0\5", "README.txt": "Simulated trips", "a.csv": TEXT}),
    "Parquet": TYPED.to_parquet(),
    "Parquet with a zone": TYPED.assign(start=TYPED["start"].dt.tz_localize("Europe/Berlin")).to_parquet(),
    "xlsx": workbook(),
}


@pytest.fixture(scope="module")
def clean(load):
    return load(trips_study(), {"a.csv": TEXT}).trips


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_trips(load, clean, way):
    pd.testing.assert_frame_equal(load(trips_study(), {"a.csv": SAVED[way]}, max_bad_share=0).trips, clean)


@settings(max_examples=60)
@given(
    st.sampled_from([way for way in SAVED if way != "xlsx"]),
    st.floats(0, 1),
    st.integers(0, 9999),
    st.binary(max_size=4),
)
def test_a_damaged_file_is_accounted_for_or_refused(load, way, where, n_lost, noise):
    at = int(where * len(SAVED[way]))
    with suppress(StudyError):
        found = load(trips_study(), {"a.csv": SAVED[way][:at] + noise + SAVED[way][at + n_lost :]})
        read, kept, *gone = found.fates()
        assert (kept, read, gone[-1]) == (len(found.trips), kept + sum(gone), len(found.quarantine))


@given(st.integers(1, 38), st.text('",;\t\r\n\0 ax1-é', max_size=12))
def test_a_line_of_junk_costs_no_other_row(load, clean, row, junk):
    lines = trip_lines()
    found = load(trips_study(), {"a.csv": HEADER + "".join([*lines[:row], junk + "\n", *lines[row:]])})
    pd.testing.assert_frame_equal(found.trips, clean)


@given(
    st.lists(st.lists(st.text('ab,;"\n é', max_size=4).map("x{}x".format), min_size=6, max_size=6), min_size=1),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.integers(70, 400),
)
def test_cells_come_back_as_the_csv_module_wrote_them(tmp_path_factory, rows, delimiter, encoding, block_bytes):
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([list("uvwxyz"), *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_BYTES", block_bytes)
        assert read_text_table(named_file(str(path)), list("uvwxyz")).to_numpy().tolist() == rows


@pytest.mark.parametrize(
    ("content", "study", "message"),
    [
        (None, trips_study(), r'No file matches "\*\.csv"'),
        (b"", trips_study(), "a.csv: the table is empty"),
        (HEADER.encode(), trips_study(), "a.csv: the table is empty"),
        (TEXT.encode(), trips_study(start='"began"'), 'no column "began". It has: card, from.*trips.columns.start'),
        (TEXT.encode(), trips_study("exclude = { role = 1 }"), 'no column "role".*trips.exclude'),
        (TEXT.encode(), trips_study(start='"card"'), 'holds no dates. Row 2 is like "xxxx-0"'),
        (trips_file(style="%Y-%m-%d").encode(), trips_study(), "dates but no time of day"),
        ("".join(trip_lines()).encode(), trips_study(), "add a row of column names"),
        (SAVED["gzip"][:-20], trips_study(), "damaged"),
        (SAVED["zstd"][:-20], trips_study(), "damaged"),
        (SAVED["zip of zstd"].replace(SAVED["zstd"][:4], b"junk"), trips_study(), "damaged"),
        (b"x" * 3 * 2**20, trips_study(), "longer than 1 MB"),
        (zipped(a=zipped(b=zipped(c=zipped(d=zipped(e=TEXT))))), trips_study(), "packed more than 4 times"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) and "[trips]" not in value else "",
)
def test_faults_are_found_before_reading(tmp_path, content, study, message):
    if content is not None:
        (tmp_path / "a.csv").write_bytes(content)
    (tmp_path / "study.toml").write_text(f'timezone = "UTC"\n{study}')
    with pytest.raises(StudyError, match=message) as raised:
        check_sources(load_study(tmp_path / "study.toml"))
    assert "card-" not in str(raised.value)


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped(a=content)])
def test_a_file_that_unpacks_too_far_is_refused(load, monkeypatch, pack):
    monkeypatch.setattr(limits, "FREE_UNPACKED_BYTES", 2**20)
    with pytest.raises(StudyError, match="200 times its size"):
        load(trips_study(), {"a.csv": pack((HEADER + trip_lines(1)[0] * 100_000).encode())})


def test_too_many_locations_are_refused_unless_a_filter_removes_them(load):
    lines = "".join(f"c{number % 2},S{number},B,2024-03-05 08:00,\n" for number in range(20_001))
    with pytest.raises(StudyError, match=r"columns\.origin: 20,001 locations are more than the limit of 20,000"):
        load(trips_study(), {"a.csv": HEADER + lines})
    assert len(load(trips_study('include = { card = "c1" }'), {"a.csv": HEADER + lines}).stations) == 10_001


def test_too_many_hours_by_locations_are_refused(load):
    lines = "".join(f"c,S{number},B,{2000 + number % 20}-03-05 08:00,\n" for number in range(10_000))
    with pytest.raises(StudyError, match=r"hours × locations.*\[period\]"):
        load(trips_study(), {"a.csv": HEADER + lines})


@pytest.mark.parametrize(("name", "encoding"), [("前海湾", "gb18030"), ("Арбат", "cp1251")])
def test_other_scripts_need_their_encoding(load, name, encoding):
    files = {"a.csv": TEXT.replace("Peña", name).encode(encoding)}
    with pytest.raises(StudyError, match="Set `encoding`"):
        load(trips_study(), files)
    assert name in set(load(trips_study(f'encoding = "{encoding}"'), files).stations["station"])
