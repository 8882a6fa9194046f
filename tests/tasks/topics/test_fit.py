import re

import numpy as np
import pandas as pd
import pytest

from cityrhythm.flows.topics import fit_topics
from cityrhythm.tasks.bags import build_bags
from cityrhythm.tasks.topics.stored import GRID, RIDERS, component_profiles, load_model
from tests.command import ROOT
from tests.tasks.topics.inputs import study_of, write_data, write_graphs


def fit(run, folder, records, **settings):
    data = write_data(folder, records)
    study = study_of(**{"n_origin": 3, "restarts": 1} | settings)
    return fit_topics(run, study, data, run(build_bags, data), write_graphs(folder))


def test_every_table_column_and_summary_key_is_documented(fitted):
    documented = set(re.findall(r"`([^`\n]+)`", (ROOT / "docs" / "topics.md").read_text("utf-8")))
    tables = [name for name in fitted.run.files() if name.endswith(".parquet")]
    columns = {
        re.sub(r"(origin|destination|time)_\d+$", r"\1_1", c) for name in tables for c in fitted.run.read_table(name)
    }
    assert {*tables, *columns, *fitted.summary, *fitted.output.read_table("stations.parquet")} - documented == set()


def test_the_search_drops_poor_candidates_and_keeps_one_without_graphs(fitted):
    grid = fitted.run.read_table(GRID)
    assert grid["likelihood_weight"].tolist() == [1, 0.5, 0.05] * 2
    assert not grid.query("n_origin == 2")["near_best"].any()
    assert grid.query("selected")[["n_origin", "near_best", "dropped"]].to_numpy().tolist() == [[6, True, False]]
    assert grid.query("n_origin == 6")["d_net"].is_monotonic_decreasing


def test_the_tables_the_riders_and_the_model_share_one_numbering(fitted):
    riders, topics = fitted.run.read_table(RIDERS), fitted.run.read_table("topics/topics.parquet")
    assert riders["n_trips"].sum() == len(fitted.records)
    for mode, rows in topics.groupby("mode"):
        shares = riders["n_trips"] @ riders[[f"{mode}_{topic}" for topic in rows["topic"]]] / len(fitted.records)
        np.testing.assert_allclose(shares, rows["trip_share"], atol=1e-5)
        assert rows["trip_share"].is_monotonic_decreasing
    first = fitted.run.read_table("topics/places.parquet").query("mode == 'origin' and rank == 1")
    assert first["station"].tolist() == component_profiles(fitted.run)["origin topics"].idxmax(axis=1).tolist()
    clusters = fitted.run.read_table("topics/clusters.parquet").set_index("cluster")["n_riders"]
    assert clusters.to_dict() == {k: n for k, n in riders["cluster"].value_counts().items() if n >= 10}
    loyal = riders.loc[riders["origin_1"].idxmax(), "rider"]
    origins = fitted.records[fitted.records["rider"] == loyal]["origin"].mode().iloc[0]
    assert fitted.output.read_table("stations.parquet").set_index("station")["origin_topic"][origins] == 1


def test_history_helps_on_test_riders_and_online_leads_batch(fitted):
    summary = fitted.summary
    assert summary["perplexity_own_counts"] < summary["perplexity"] < summary["perplexity_without_history"] / 2
    traces = fitted.run.read_table("topics/convergence.parquet").groupby("method")["log_likelihood"]
    assert traces.first().nunique() == 1
    assert (traces.last() > traces.first()).all()


def test_nothing_public_names_a_rider_or_profiles_a_small_group(fitted):
    rider = str(fitted.records["rider"].iloc[0])
    for name in (name for name in fitted.run.files() if name.endswith(".parquet") and "private" not in name):
        table = fitted.run.read_table(name)
        assert rider not in table.to_csv()
        assert "n_riders" not in table or table["n_riders"].min() >= 10


def test_test_riders_leave_no_mark_on_the_topics(fitted, run, tmp_path):
    tested = fitted.records["rider"].isin(fitted.run.read_table(RIDERS).query("role == 'test'")["rider"])
    assert 0.05 < tested.mean() < 0.15
    changed = fitted.records.assign(origin=fitted.records["origin"].mask(tested, fitted.records["destination"]))
    one, other = (load_model(fit(run, tmp_path, trips) / "results") for trips in (fitted.records, changed))
    assert {*map(tuple, one.origin_topics_)} == {*map(tuple, other.origin_topics_)}


def test_weekends_can_be_kept_apart(fitted, run, tmp_path):
    results = fit(run, tmp_path, fitted.records, weekends_apart=True) / "results"
    weights = results.read_table("topics/hours.parquet").pivot_table("weight", "topic", "days", "sum")
    assert weights.columns.tolist() == ["weekday", "weekend"]
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    assert results.read_table("topics/poi.parquet").empty
    assert results.read_table(GRID)["likelihood_weight"].tolist() == [1]


@pytest.mark.parametrize("stations", ["x", "xy"])
def test_a_dozen_one_trip_riders_are_enough_and_nine_are_not(run, tmp_path, stations):
    start = pd.Timestamp("2024-01-01 08:00")
    records = pd.DataFrame(
        {"rider": range(12), "origin": "x", "destination": stations[-1], "start": start, "end": pd.NaT}
    )
    output = fit(run, tmp_path, records, n_origin=10)
    summary = output.read_json("summary.json")["topics"]
    assert summary["perplexity"] < 10
    assert summary["accuracy"] is None
    assert "none is held out" in output.warnings[0]
    assert "at least 10 riders" in fit(run, tmp_path, records.head(9)).left_out
