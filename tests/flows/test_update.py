import shutil

import pandas as pd
import pytest

from cityrhythm.flows.analyses import analyse, carry_forward
from cityrhythm.flows.ingest import ingest
from cityrhythm.flows.preflight import open_study
from cityrhythm.flows.session import Session
from cityrhythm.tasks.demo import write_city
from cityrhythm.tasks.ingest.canonical import read_whole
from cityrhythm.tasks.results import open_run
from cityrhythm.tasks.results.lease import hold_lease
from cityrhythm.tasks.steps import Runner
from tests.command import cityrhythm


def without_servers(plan, path, out=None):
    study, output, _ = open_study(path, out)
    with hold_lease(output.leases) as lease:
        return plan(Session(study, output, Runner(output.store), lease))


def canonical(session):
    data = ingest(session.run, session.study)
    return read_whole(data, "trips"), read_whole(data, "events").groupby(["measure", "location", "start"]).sum()


@pytest.fixture
def updated_study(study, town):
    """The town's files with its results, ready for an update."""
    shutil.copytree(town.parent / "results", study.parent / "results", ignore=shutil.ignore_patterns("leases"))
    return study


def test_twelve_monthly_updates_end_where_one_full_run_does(tmp_path):
    study = write_city(tmp_path, riders=400, stations=20)
    waiting, trips = (tmp_path / "trips").rename(tmp_path / "waiting"), tmp_path / "trips"
    trips.mkdir()
    months = sorted(waiting.iterdir())
    assert len(months) == 12
    runs = []
    for number, month in enumerate(months, 1):
        shutil.copy(month, trips)
        if number == 4:
            shutil.copy(months[2], trips / "delivered-again.csv")
        if number == 6:
            pd.read_csv(month).assign(exit_station=lambda table: table["entry_station"]).to_csv(
                trips / month.name, index=False
            )
        if number == 8:
            shutil.copy(months[5], trips)
        runs.append(without_servers(carry_forward, study))
    (trips / "delivered-again.csv").unlink()
    full = without_servers(analyse, study, tmp_path / "full")
    expected = without_servers(canonical, study, tmp_path / "full")
    shutil.copy(months[2], trips / "delivered-again.csv")

    for found, wanted in zip(without_servers(canonical, study), expected, strict=True):
        pd.testing.assert_frame_equal(found, wanted)
    assert [run.summary["parent"] for run in runs] == [None, *(run.id for run in runs[:-1])]
    assert runs[-1].summary["topics"]["perplexity"] <= 1.05 * full.summary["topics"]["perplexity"]
    assert without_servers(carry_forward, study) == runs[-1]


def test_an_update_keeps_the_numbers_and_announces_drift(updated_study, prefect):
    before = open_run(updated_study.parent / "results")
    # Two more months, in which everyone travels twelve hours later and between other stations.
    trips = pd.concat(map(pd.read_csv, sorted(updated_study.parent.glob("trips/*")))).dropna()
    stations = sorted(set(trips["entry_station"]))
    for end in ("entry", "exit"):
        trips[f"{end}_time"] = pd.to_datetime(trips[f"{end}_time"], errors="coerce") + pd.Timedelta(days=69.5)
        trips[f"{end}_station"] = trips[f"{end}_station"].map(
            dict(zip(stations, stations[5:] + stations[:5], strict=True))
        )
    trips.dropna().to_csv(updated_study.parent / "trips" / "later.csv", index=False)

    log = cityrhythm("update", updated_study, env=prefect.env).stderr
    after = open_run(updated_study.parent / "results")
    assert (after.summary["kind"], after.summary["parent"]) == ("update", before.id)
    assert "later.csv" in str(after.summary["input_files"])
    for analysis in before.analyses:
        for kind, profiles in before.profiles(analysis).items():
            assert set(profiles.index) <= set(after.profiles(analysis)[kind].index)
        assert after.summary[analysis]["drift"]["refit_due"]
        assert f"Drift in {analysis}" in log
    drifted = [event["payload"] for event in prefect.events("cityrhythm.drift.detected")]
    assert {event["analysis"] for event in drifted if event["report"] == after.report} == set(before.analyses)
    assert after.report in [event["payload"]["report"] for event in prefect.events("cityrhythm.outlier-days.found")]


def test_failed_validation_is_an_event_and_leaves_the_last_results(updated_study, prefect):
    before = open_run(updated_study.parent / "results")
    trips = pd.concat(map(pd.read_csv, updated_study.parent.glob("trips/*")))
    trips.assign(entry_time=trips["exit_time"], exit_time=trips["entry_time"]).to_csv(
        updated_study.parent / "trips" / "swapped.csv", index=False
    )
    stderr = cityrhythm("update", updated_study, status=2, env=prefect.env).stderr
    assert "swapped.csv" in stderr
    assert "Traceback" not in stderr
    assert open_run(updated_study.parent / "results") == before
    assert [run["state_type"] for run in prefect.flow_runs(updated_study.parent / "results")] == ["FAILED"]
    assert "swapped.csv" in str(prefect.events("cityrhythm.validation.failed"))


def test_pruning_erases_a_withdrawn_rider_and_spares_the_latest_run(updated_study):
    out = updated_study.parent / "results"
    rider = open_run(out).table("private/riders")["rider"][0]
    for path in updated_study.parent.glob("trips/*"):
        path.write_text("".join(line for line in path.read_text().splitlines(True) if rider not in line))

    def files_with_rider():
        files = [path for path in out.rglob("*") if path.is_file()]
        texts = {
            path: pd.read_parquet(path).to_csv().encode() if path.suffix == ".parquet" else path.read_bytes()
            for path in files
        }
        return [path for path, text in texts.items() if rider.encode() in text or rider.encode("utf-32-le") in text]

    latest = without_servers(carry_forward, updated_study)
    assert files_with_rider()
    assert "Removed 1 run" in cityrhythm("prune", updated_study, "--keep", 1).stderr
    assert not files_with_rider()
    stored = sorted(out.rglob("manifest.json"))
    assert without_servers(carry_forward, updated_study) == latest
    assert sorted(out.rglob("manifest.json")) == stored
