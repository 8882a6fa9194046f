from datetime import date

import numpy as np
import pandas as pd
import pytest

from cityrhythm.models.matching import match_rows
from cityrhythm.models.nmf import path
from cityrhythm.models.simulator import simulate_counts
from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.seasons import grid
from cityrhythm.tasks.seasons.stored import component_profiles, load_model
from cityrhythm.tasks.steps import Runner
from cityrhythm.tasks.store import Store
from tests.tasks.seasons.studies import Analysed, canonical, count_rows

QUICK = {"ranks": [2, 3], "betas": 0.001}


def analysed(run, wide, parent=None, minutes=60, **settings):
    return Analysed(run, canonical(run, counts=count_rows(wide, minutes)), parent, **settings)


def weeks(n_weeks, **settings):
    return simulate_counts(n_weeks * 168, 12, 3, holidays=False, **settings).to_frame()


def days_of(table):
    return table["date"].dt.strftime("%Y-%m-%d").tolist()


def test_a_planted_year_is_found_again(run):
    truth = simulate_counts(8760, 20, 4, disorder={"autumn": 0.2}, n_outliers=4, missing_share=0.03)
    found = analysed(run, truth.to_frame(), country="DE")
    assert match_rows(truth.signatures.T, load_model(found.folder).signatures_.T)[2].min() >= 0.95
    assert (found.summary["rank"], found.summary["disorder"]["least_regular"]) == (4, "autumn")
    assert found["curves"].groupby("window")["selected"].sum().to_dict() == dict.fromkeys(
        ["all", "spring", "summer", "autumn", "winter"], 1
    )
    outliers, planted = found["outlier_days"].set_index("date"), truth.days.set_index("date").query("surge != 1")
    assert outliers.loc[planted.index, "ratio"].tolist() == pytest.approx(planted["surge"].tolist(), rel=0.15)
    assert set(outliers.index[outliers["holiday"].isna()]) == set(planted.index)
    assert found["mixes"].groupby("station")["share"].sum().tolist() == pytest.approx([1] * 20)
    assert component_profiles(found.folder)["signatures"].index.tolist() == [1, 2, 3, 4]


def test_an_event_is_traced_to_its_hours_and_place_and_a_dead_sensor_is_none(run):
    wide = weeks(10)
    wide.loc["2024-04-17 19:00":"2024-04-17 20:00", "L05"] += 2500
    wide.loc["2024-04-22":, wide.sum().idxmax()] = 0
    found = analysed(run, wide)
    assert found["outlier_days"][["direction", "top_station"]].to_numpy().tolist() == [["high", "L05"]]
    assert found["outlier_hours"]["time"].astype(str).tolist() == ["2024-04-17 19:00:00", "2024-04-17 20:00:00"]
    assert found["outlier_locations"]["difference"][0] == pytest.approx(5000, rel=0.05)
    assert found["masked"]["reason"].tolist() == ["zeros"]
    assert found["disorder"].empty
    assert "No two windows" in found.summary["disorder"]["note"]


def test_a_lockdown_is_one_episode_and_the_return_from_it_none(run):
    wide = weeks(30, volume=200)
    wide["2024-05-01":"2024-06-30"] //= 5
    found = analysed(run, wide, seasons=QUICK)
    assert found["episodes"][["first_day", "direction"]].to_numpy().tolist() == [[pd.Timestamp("2024-05-01"), "low"]]
    assert set(found["outlier_days"]["direction"]) == set(found["outlier_hours"]["direction"]) == {"low"}
    assert (found["days"]["cause"] == "recovery").sum() >= 21


def test_declared_closures_and_named_ranges(run):
    wide = weeks(8)
    wide.loc["2024-04-10"] //= 10
    closures = [
        {"first_day": date(2024, 4, 10), "last_day": date(2024, 4, 10)},
        {"station": "L01", "first_day": date(2024, 1, 1), "last_day": date(2025, 1, 1)},
        {"station": 99, "first_day": date(2024, 4, 1), "last_day": date(2024, 4, 2)},
    ]
    spans = {"early": ("2024-03-01", "2024-03-15"), "late": ("2024-03-16", "2024-04-09"), "never": ("2030-01-01",) * 2}
    ranges = [{"name": name, "first_day": first, "last_day": last} for name, (first, last) in spans.items()]
    found = analysed(run, wide, seasons={"closures": closures, **QUICK}, windows={"ranges": ranges})
    assert found["outlier_days"].empty
    assert found.summary["n_locations"] == 11
    assert found["masked"]["reason"].tolist() == ["declared", "declared"]
    assert '"99"' in found.stored.warnings[0]
    assert found["windows"]["compared"].tolist() == [True, True, False]


def test_years_stand_side_by_side_and_values_that_are_no_counts_say_so(run):
    daily = simulate_counts(24 * 730, 8, 3).to_frame().resample("D").mean()
    found = analysed(run, daily, minutes=1440, windows={"hemisphere": "south"})
    assert {"summer 2024–25", "summer 2025–26"} <= set(found["disorder"]["window"])
    assert found["disorder_by_season"]["n_windows"].tolist() == [2] * 4
    assert "not counts" in found.summary["disorder"]["note"]


@pytest.mark.parametrize(("n_hours", "n_locations"), [(5, 12), (24, 3), (100, 1), (4000, 1), (4000, 2)])
def test_tiny_inputs_get_signatures(run, n_hours, n_locations):
    found = analysed(run, simulate_counts(n_hours, n_locations, 2, volume=300).to_frame())
    assert np.isfinite(found["curves"][["error", "heldout_error"]]).all(axis=None)
    assert found["signatures"]["share"].sum() == pytest.approx(1)


def test_what_cannot_be_fitted_is_explained(run):
    assert "every count is zero" in analysed(run, weeks(2) * 0).stored.left_out
    assert "too little traffic" in analysed(run, weeks(1).iloc[12:13, :1] + 1).stored.left_out
    assert "left out" in analysed(run, weeks(2), seasons={"ranks": [2, 50]}).stored.warnings[0]
    with pytest.raises(StudyError, match="at most 12 signatures"):
        analysed(run, weeks(2), seasons={"ranks": 50})


def test_an_interrupted_path_resumes_from_its_checkpoint(run, tmp_path, monkeypatch):
    data, score_point, scored = canonical(run, counts=count_rows(weeks(2))), path.score_point, []
    expected = Analysed(Runner(Store(Folder(str(tmp_path / "other")))), data)["curves"]

    def fail_once(*arguments):
        scored.append(arguments)
        if len(scored) == 9:
            raise KeyboardInterrupt
        return score_point(*arguments)

    monkeypatch.setattr(grid, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(path, "score_point", fail_once)
    with pytest.raises(KeyboardInterrupt):
        Analysed(run, data)
    pd.testing.assert_frame_equal(Analysed(run, data)["curves"], expected)
    assert len(scored) == len(expected) + 1


def test_an_update_keeps_the_signatures_and_reports_only_new_outliers(run):
    wide = weeks(14)
    wide.loc["2024-04-10"] //= 4
    wide.loc["2024-05-29"] *= 2
    first = analysed(run, wide[:"2024-05-20"], seasons=QUICK)
    second = analysed(run, wide.drop(columns="L02"), first, seasons=QUICK)
    assert first.summary["new_outlier_days"] == ["2024-04-10"]
    assert second.summary["new_outlier_days"] == ["2024-05-29"]
    assert days_of(second["outlier_days"]) == ["2024-04-10", "2024-05-29"]
    pd.testing.assert_frame_equal(*(component_profiles(found.folder)["signatures"] for found in (first, second)))
    assert (second.summary["fitted_until"], second.summary["last_day"]) == ("2024-05-20", "2024-06-06")
    drift = second.summary["drift"]
    assert (drift["refit_due"], drift["n_new_days"], drift["misfit"]) == (False, 17, pytest.approx(1, abs=0.15))
    assert analysed(run, wide, second, seasons=QUICK).summary["new_outlier_days"] == []


def test_an_update_advises_a_refit_for_new_patterns_or_new_locations(run):
    wide = weeks(12)
    first = analysed(run, wide[:"2024-05-01"], seasons=QUICK)
    moved = wide.copy()
    moved["2024-05-02":] = np.roll(wide["2024-05-02":], 3, axis=1)
    assert "times worse" in analysed(run, moved, first, seasons=QUICK).summary["drift"]["advice"]

    grown = analysed(run, wide.assign(new=3 * wide["L01"]["2024-05-02":]), first, seasons=QUICK)
    assert "have not seen" in grown.summary["drift"]["advice"]
    assert grown["outlier_days"].empty
    shares = grown["mixes"].pivot(index="signature", columns="station", values="share")
    np.testing.assert_allclose(shares["new"], shares["L01"], atol=0.1)
    assert analysed(run, wide.add_prefix("renamed"), first, seasons=QUICK).summary["drift"]["unknown_share"] == 1


def test_mibici_flags_its_holidays_and_the_hurricane(mibici_run):
    outliers = Folder(f"{mibici_run}/seasons").read_table("outlier_days.parquet").set_index("date")
    known = outliers.loc[pd.to_datetime(["2015-03-16", "2015-10-23", "2015-12-25"])]
    assert known["direction"].tolist() == ["low"] * 3
    assert known["holiday"].notna().tolist() == [True, False, True]
    assert len(outliers) < 36.5


def test_auckland_shows_its_lockdown_and_dead_sensors(auckland_run):
    results = Folder(f"{auckland_run}/seasons")
    episodes = results.read_table("episodes.parquet").query("first_day <= '2020-03-26' and last_day >= '2020-04-15'")
    assert episodes["direction"].tolist() == ["low"]
    assert results.read_table("masked.parquet").query("station == '107 Quay Street'")["days"].max() >= 1065
    assert results.read_table("windows.parquet")["window"][0] == "summer 2018–19"
