import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cityrhythm.tasks.exports import write_csv, write_exports
from cityrhythm.tasks.folder import Folder


def exported(table):
    folder = Folder("memory://exports")
    write_csv(folder, "table.csv", table)
    with folder.open("table.csv") as file:
        return list(csv.reader(io.StringIO(file.read().decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("dtype", ["str", object, "category"])
@pytest.mark.parametrize("name", ["=1+1", "+1+1", "-1+1", "@SUM(A1)", " =1+1", "\t=1+1", "\uff1d1+1", "-1\n=1"])
def test_a_formula_stays_text_in_cells_and_headers(name, dtype):
    assert exported(pd.DataFrame({name: pd.Series([name], dtype=dtype)})) == [[f"'{name}"], [f"'{name}"]]


def test_numbers_times_and_ordinary_names_are_unchanged():
    table = pd.DataFrame(
        {
            "name": ["Niños Héroes", "罗湖, <b>", None],
            "id": ["-1", "007", "a-b"],
            "score": [-1.5, np.nan, np.inf],
            "at": pd.to_datetime(["2024-03-01 08:00", None, "2024-03-02 00:00"]),
        }
    )
    assert exported(table)[1:] == [
        ["Niños Héroes", "-1", "-1.5", "2024-03-01 08:00:00"],
        ["罗湖, <b>", "007", "", ""],
        ["", "a-b", "", "2024-03-02 00:00:00"],
    ]


@given(st.lists(st.text(), min_size=1))
def test_any_text_comes_back_with_at_most_a_leading_quote(names):
    cells = [row[0] for row in exported(pd.DataFrame({"name": names, "n": 1}))[1:]]
    assert all(cell in (name, f"'{name}") for cell, name in zip(cells, names, strict=True))
    assert not any(cell.startswith(("=", "+", "@")) for cell in cells)


def test_public_tables_and_stations_are_exported_and_private_ones_are_not(tmp_path):
    run = Folder(str(tmp_path / "private" / "run"))
    stations = {"station": ["1", "2"], "latitude": [20.5, None], "longitude": [-103.0, None], "share": [np.nan, 0.5]}
    run.write_table("stations.parquet", pd.DataFrame(stations))
    run.write_table("topics/grid.parquet", pd.DataFrame({"pmi": pd.Series([], dtype=float)}))
    run.write_table("private/riders.parquet", pd.DataFrame({"rider": ["card-1"]}))
    write_exports(run)

    assert [name for name in run.files() if name.endswith(".csv")] == ["stations.csv", "topics/grid.csv"]
    assert pd.read_csv(run.path("stations.csv"))["longitude"][0] == -103
    placed, unplaced = run.read_json("stations.geojson")["features"]
    assert placed["geometry"] == {"type": "Point", "coordinates": [-103.0, 20.5]}
    assert placed["properties"] == {"station": "1", "share": None}
    assert unplaced["geometry"] is None
