"""Overlapping exports, and canonical data that is the same however the files arrived."""

from collections import Counter
from datetime import datetime
from functools import reduce
from operator import or_

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from cityrhythm.tasks.ingest import building, canonical, delimited, reading
from tests.tasks.ingest.samples import HEADER, trip_lines, trips_file, trips_study

TRIP = "c,A,B,2024-03-15 08:00,2024-03-15 08:10"


@settings(max_examples=15)
@given(st.lists(st.lists(st.sampled_from("abcd"), min_size=1, max_size=6), min_size=1, max_size=4))
def test_the_most_copies_in_any_one_file_stay(load, files):
    header = "card,from,to,start,end,gate\n"
    texts = {f"{n}.csv": header + "".join(f"{TRIP},{gate}\n" for gate in gates) for n, gates in enumerate(files)}
    found, expected = load(trips_study('carry = ["gate"]'), texts), reduce(or_, map(Counter, files))
    assert Counter(found.trips["gate"]) == expected
    assert found.input["trips"]["repeated"] == sum(map(len, files)) - expected.total()


def test_columns_that_the_study_does_not_name_tell_rows_apart(load):
    header = "card,from,to,start,end,bike\n"
    found = load(trips_study(), {"a.csv": f"{header}{TRIP},1", "b.csv": f"{header}{TRIP},2"})
    assert found.fates() == (2, 2, 0, 0, 0)
    assert "1 rows have the rider, station and time of a row in another file" in found.warnings


def test_a_copy_saved_by_a_spreadsheet_is_still_a_repeat(load):
    copy = ";Fare;end;start;to;from;card\n0;2,5;15.03.2024 08:10;15.03.2024 08:00;B;A;c"
    found = load(trips_study(), {"a.csv": f"card,from,to,start,end,fare\n{TRIP},2.50", "b.csv": copy})
    assert (found.fates(), found.warnings) == ((2, 1, 0, 1, 0), "")


def test_the_last_row_with_a_trip_id_stays(load):
    header, corrected = "id,card,from,to,start,end\n", TRIP.replace("B", "C")
    files = {"a.csv": f"{header}1,{TRIP}\n2,{TRIP}\n,{TRIP}\n,{TRIP}", "b.csv": f"{header}1,{corrected}\n,{TRIP}"}
    found = load(trips_study(trip_id='"id"'), files)
    assert found.fates() == (6, 4, 0, 2, 0)
    assert found.trips["destination"].tolist() == ["B", "B", "B", "C"]


def test_the_parts_are_the_same_bytes_however_the_files_are_cut(load, monkeypatch):
    monkeypatch.setattr(canonical, "PART_ROWS", 2000)
    lines = trip_lines(9000, step_minutes=7, style="%d/%m/%Y %H:%M")
    whole = load(trips_study(), {"a.csv": HEADER + "".join(lines)})
    cuts = {"z.csv": lines[:4000], "m.csv": lines[3000:][::-1], "again.csv": lines[:4000]}
    pieces = load(trips_study(), {name: HEADER + "".join(some) for name, some in cuts.items()})
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 50_000)
    monkeypatch.setattr(building, "_ENOUGH_JOBS", 2)
    shares = load(trips_study(), {"a.csv": HEADER + "".join([*lines[:8000], "c,,B,,\n", *lines[8000:]])})
    assert shares.quarantine["row"].tolist() == [8002]

    names = [*canonical.parts(whole.data, "trips"), *canonical.parts(whole.data, "events"), "facts.json"]
    riders = [set(whole.data.read_table(name)["rider"]) for name in canonical.parts(whole.data, "trips")]
    assert len(riders) > 1
    assert sum(map(len, riders)) == whole.facts.n_riders == 7
    for other in (pieces, shares):
        assert [other.data.open(name).read() for name in names] == [whole.data.open(name).read() for name in names]


def test_an_update_reads_only_new_and_changed_files(load, tmp_path, monkeypatch):
    opened, open_sheets = [], reading.open_sheets
    monkeypatch.setattr(
        reading, "open_sheets", lambda file, *rest: opened.append(file.name) or open_sheets(file, *rest)
    )
    files = {f"{month}.csv": trips_file(first=datetime(2024, month, 1)) for month in (1, 2, 3)}
    load(trips_study(), files, folder=tmp_path)
    opened.clear()
    (tmp_path / "1.csv").unlink()
    changes = {"2.csv": trips_file(9, datetime(2024, 2, 1)), "4.csv": trips_file(first=datetime(2024, 4, 1))}
    updated = load(trips_study(), changes, folder=tmp_path)
    assert opened == ["2.csv", "4.csv"]
    pd.testing.assert_frame_equal(updated.trips, load(trips_study(), changes | {"3.csv": files["3.csv"]}).trips)
