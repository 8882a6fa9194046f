import numpy as np
import pandas as pd
import pytest

from cityrhythm.flows.topics import fit_topics, update_topics
from cityrhythm.models.matching import match_rows
from cityrhythm.tasks.bags import build_bags
from cityrhythm.tasks.topics.stored import RIDERS, component_profiles
from tests.tasks.topics.inputs import as_run, write_data


@pytest.fixture
def analyse(fitted, run, tmp_path):
    """Fits these records, or updates a parent with them. Gives the run and its summary."""

    def fit_or_update(records, parent=None):
        data = write_data(tmp_path, records, n_parts=2)
        inputs = (run, fitted.study, data, run(build_bags, data), fitted.graphs)
        output = update_topics(*inputs, parent) if parent else fit_topics(*inputs)
        return as_run(output), output.read_json("summary.json")["topics"]

    return fit_or_update


def cosines_by_number(before, after):
    cosines = []
    for old, new in zip(component_profiles(before).values(), component_profiles(after).values(), strict=True):
        topics, partners, found = match_rows(old.reindex(columns=new.columns, fill_value=0), new)
        np.testing.assert_array_equal(topics, partners)
        cosines += found.tolist()
    return cosines


def test_only_changed_riders_are_streamed_and_they_do_not_take_over(fitted, analyse):
    roles = fitted.run.read_table(RIDERS).set_index("rider")
    few = roles.query("role == 'train'").nlargest(8, "origin_1").index
    more = fitted.records[fitted.records["rider"].isin(few)].groupby("rider").head(2)
    updated, summary = analyse(pd.concat([fitted.records, more]), fitted.run)
    assert [summary["drift"][key] for key in ("riders_streamed", "reviewed", "refit_due")] == [8, False, False]
    assert min(cosines_by_number(fitted.run, updated)) > 0.99
    assert sorted(updated.files()) == sorted(fitted.run.files())
    assert updated.read_table(RIDERS).set_index("rider")["role"].to_dict() == roles["role"].to_dict()


def test_withdrawn_riders_are_gone(fitted, analyse):
    gone = fitted.records["rider"].unique()[:5]
    updated, summary = analyse(fitted.records[~fitted.records["rider"].isin(gone)], fitted.run)
    assert summary["drift"]["riders_streamed"] == 0
    assert summary["n_riders"] == fitted.summary["n_riders"] - 5
    assert not updated.read_table(RIDERS)["rider"].isin(gone).any()


def test_a_new_district_gets_topics_as_a_refit_would_and_is_reported(fitted, analyse):
    records = fitted.records.astype(dict.fromkeys(["rider", "origin", "destination"], "str"))
    district = records.iloc[: len(records) // 4].copy()
    district["rider"] = "new " + district["rider"]
    district[["origin", "destination"]] = np.random.default_rng(0).choice(["n1", "n2", "n3"], (len(district), 2))
    everything = pd.concat([records, district])
    (updated, summary), (_, refit) = analyse(everything, fitted.run), analyse(everything)
    assert summary["perplexity"] <= 1.05 * refit["perplexity"]
    n_replaced = sum(cosine < 0.5 for cosine in cosines_by_number(fitted.run, updated))
    assert summary["drift"]["new_station_share"] == pytest.approx(0.2, abs=0.001)
    assert summary["drift"]["refit_due"]
    assert "new stations" in summary["drift"]["advice"]
    assert 1 <= len(summary["drift"]["replaced_topics"]) == n_replaced <= 4
