import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import pandas as pd
import psutil
import pytest

from cityrhythm.tasks.results.runs import open_run
from tests.command import cityrhythm, start, wait_for
from tests.flows.servers import is_gone

PROMISED = {
    "seasons/curves": "window rank beta error heldout_error hoyer",
    "seasons/outlier_days": "date score direction",
    "topics/grid": "n_origin n_destination n_time likelihood_weight perplexity pmi d_net d_poi selected",
    "segments/sweep": "min_size n_segments rmsstd rs ch ch_unweighted selected",
    "stations": "station name",
    "private/riders": "rider segment",
}


def test_mibici_runs_to_a_report_and_every_row_is_accounted_for(mibici_run):
    run = open_run(mibici_run)
    rows = run.summary["input"]["trips"]
    assert rows["read"] == 469_871 == rows["kept"] + rows["excluded"] + rows["repeated"] + rows["quarantined"]
    assert run.analyses == ["seasons", "topics", "segments"]
    for name, columns in PROMISED.items():
        assert set(columns.split()) <= set(run.table(name).columns)
    assert run.table("topics/grid")["selected"].sum() == run.table("segments/sweep")["selected"].sum() == 1
    assert len(run.table("private/riders")) == 5_191


def test_a_run_opens_with_its_models(town):
    run = open_run(town.parent / "results")
    assert [type(run.model(name)).__name__ for name in run.analyses] == ["SparseNMF", "TensorLDA", "TensorDPMM"]
    with pytest.raises(KeyError, match="seasons/curves"):
        run.table("curves")


def test_a_second_run_recomputes_nothing_and_the_ui_has_both(town, prefect):
    out = town.parent / "results"
    before = open_run(out)
    assert cityrhythm("run", town).stdout.strip() == before.report
    first, *_, second = prefect.flow_runs(out)
    assert (first["state_name"], second["state_name"]) == ("Completed", "Unchanged")
    computed, reused = prefect.of_run("task_runs", first), prefect.of_run("task_runs", second)
    assert {task["state_name"] for task in computed} == {"Completed"}
    assert {task["state_name"] for task in reused} == {"Cached"}
    assert len(computed) == len(reused) > 10


def test_rider_ids_stay_in_private_folders(town, prefect_home):
    files = [path for path in (town.parent / "results").rglob("*") if path.is_file()]
    public = [path for path in files if "private" not in path.relative_to(town.parent).parts]
    texts = [pd.read_parquet(path).to_csv() if path.suffix == ".parquet" else str(path.read_bytes()) for path in public]
    with closing(sqlite3.connect(prefect_home / "prefect.db")) as database:
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        texts += [str(database.execute(f'SELECT * FROM "{name}"').fetchall()) for name in tables]
    texts += [(town.parent / "log.txt").read_text(), (prefect_home / "server.log").read_text()]
    assert not [
        rider
        for rider in open_run(town.parent / "results").table("private/riders")["rider"][:20]
        if any(rider in text for text in texts)
    ]
    assert (town.parent / "results" / "private").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("trips/*.csv", "absent.csv", "absent.csv"),
        ('"entry_time"', '"entered"', 'no column "entered"'),
        ("timezone", "timezon = 1\ntimezone", 'Did you mean "timezone"'),
        ("trips/*.csv", "empty.csv", "empty"),
    ],
)
def test_a_faulty_study_exits_2_before_any_server_starts(study, tmp_path, old, new, message):
    (study.parent / "empty.csv").write_text(next(study.parent.glob("trips/*")).read_text().partition("\n")[0])
    study.write_text(study.read_text().replace(old, new))
    stderr = cityrhythm("run", study, status=2, env={"PREFECT_HOME": str(tmp_path / "home")}).stderr
    assert message in stderr
    assert "Traceback" not in stderr
    assert not (tmp_path / "home").exists()


def test_the_demo_keeps_a_study_that_was_edited(tmp_path):
    study = tmp_path / "simulated-city" / "study.toml"
    study.parent.mkdir()
    study.write_text("timezon = 1")
    assert "timezon" in cityrhythm("demo", "--out", tmp_path, status=2).stderr
    assert study.read_text() == "timezon = 1"


def test_help_loads_no_heavy_library():
    program = "import sys, cityrhythm.flows.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "pandas", "prefect", "pydantic", "dask"} & set(loaded)


def test_workers_still_start_when_the_temporary_folder_is_too_deep_for_a_socket(tmp_path):
    deep = tmp_path / ("x" * 120)
    deep.mkdir()
    program = """
from cityrhythm.flows.warm_start import warming_workers
from cityrhythm.tasks.cluster import dask_pool
with warming_workers(), dask_pool(1) as pool:
    print(pool.map(abs, [(-3,)], lambda _: None))
"""
    assert cityrhythm("-c", program, program="python", env={"TMPDIR": str(deep)}).stdout == "[3]\n"


def test_check_prints_what_a_run_reads_and_stores_nothing(study, town):
    printed = json.loads(cityrhythm("check", study, "--json").stdout)
    assert printed == open_run(town.parent / "results").summary["input"]
    assert not (study.parent / "results").exists()


def test_a_default_run_listens_on_loopback_only_and_ctrl_c_leaves_no_process(study, prefect):
    family, addresses = set(), set()

    def is_past_reading():
        with suppress(psutil.NoSuchProcess):
            family.update([psutil.Process(command.pid), *psutil.Process(command.pid).children(recursive=True)])
            for member in family:
                addresses.update((link.laddr.ip, *link.raddr[:1]) for link in member.net_connections())
        return len(list(study.parent.glob("results/private/store/build_bags/*/manifest.json")))

    with start("run", study, "--workers", 2, start_new_session=True) as command:
        wait_for(is_past_reading)
        os.killpg(command.pid, signal.SIGINT)
        _, stderr = command.communicate(timeout=60)
    assert command.returncode == 130
    assert "Traceback" not in stderr
    assert len(family) >= 4
    assert {address for pair in addresses for address in pair} == {"127.0.0.1"}
    wait_for(lambda: all(is_gone(member) for member in family), seconds=5)
    assert not (study.parent / "results" / "latest.json").exists()
    assert [run["state_type"] for run in prefect.flow_runs(study.parent / "results")] == ["CRASHED"]
