import numpy as np
import pandas as pd
import pytest

from cityrhythm.flows.topics import predict_destinations
from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.files import named_file
from cityrhythm.tasks.study import load_study

STUDY = """timezone = "UTC"
[trips]
files = ["unused.csv"]
columns = { rider = "rider", origin = "origin", destination = "destination", start = "start" }
"""


@pytest.fixture
def predict(fitted, run, tmp_path):
    def predict_rows(rows, top=3):
        (tmp_path / "study.toml").write_text(STUDY)
        pd.DataFrame(rows, columns=["rider", "origin", "start"]).to_csv(tmp_path / "open.csv", index=False)
        study, file = load_study(tmp_path / "study.toml"), named_file(str(tmp_path / "open.csv"))
        return predict_destinations(run, study, fitted.data, fitted.bags, fitted.run, file, top)

    return predict_rows


def test_known_riders_get_their_own_destinations_in_the_files_order(fitted, predict):
    trips = fitted.records.groupby("rider").tail(1).sample(frac=1, random_state=0)
    found = predict(trips[["rider", "origin", "start"]]).read_table("predictions.parquet")
    best = found.query("rank == 1")
    assert best["row"].tolist() == list(range(2, len(trips) + 2))
    assert best["rider"].tolist() == trips["rider"].tolist()
    assert np.mean(best["destination"].to_numpy() == trips["destination"].to_numpy()) > 0.7
    assert found["known_rider"].all()
    assert (found["destination_name"] == "Stop " + found["destination"]).all()
    assert (found.groupby("row")["probability"].diff().dropna() <= 0).all()


def test_a_new_rider_is_expected_back_where_they_set_out(fitted, predict):
    home, work = fitted.records[["origin", "destination"]].value_counts().index[30]
    rows = [("new", home, "2030-01-07 08:00"), ("new", work, "2030-01-07 17:00"), (None, work, "2030-01-07 17:00")]
    found = predict(rows, top=500).read_table("predictions.parquet")
    np.testing.assert_allclose(found.groupby("row")["probability"].sum(), 1, atol=1e-3)
    homeward = found.query("destination == @home").set_index("row")["probability"]
    assert homeward[3] > 2 * homeward[4]
    assert not found["known_rider"].any()


def test_unknown_stations_and_unreadable_rows_are_counted(fitted, predict):
    output = predict([("a", "nowhere", "2030-01-07 08:00"), ("b", None, "2030-01-07 08:00")])
    found = output.read_table("predictions.parquet")
    assert found["row"].tolist() == [2, 2, 2]
    assert found["destination"].isin(fitted.records["destination"]).all()
    assert "1 of 2 rows have no origin" in output.warnings[0]
    assert "1 of 1 trips start at a station" in output.warnings[1]
    with pytest.raises(StudyError, match="no row has both"):
        predict([("b", None, "2030-01-07 08:00")])
