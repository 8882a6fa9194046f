import errno
import shutil
import subprocess

import psutil
import pytest

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.results.lease import hold_lease
from cityrhythm.tasks.results.output import Output
from cityrhythm.tasks.results.runs import open_run
from cityrhythm.tasks.store import Stored
from cityrhythm.tasks.watch.prefect_tasks import is_passing
from tests.command import cityrhythm, start, wait_for
from tests.flows.servers import assert_same_results, is_gone


@pytest.fixture
def last_good(town, study):
    """The town's published run beside a copy of its files, with nothing stored to reuse."""
    out = study.parent / "results"
    shutil.copytree(town.parent / "results", out, ignore=shutil.ignore_patterns("store", "leases"))
    # Stands in for a run of earlier data, which the next run must replace.
    run = open_run(out)
    run.folder.write_json("run.json", {**run.record, "steps": [], "inputs": ""})
    return run


def test_a_run_killed_again_and_again_resumes_on_one_worker_to_the_same_results(study, town, last_good, prefect):
    out = study.parent / "results"
    for reached in ("*/*/manifest.json", "build_bags/*/manifest.json", "write_report/*/*/summary.json"):
        with start("run", study, "--workers", 1, env=prefect.env) as command:
            wait_for(lambda: any((out / "private" / "store").glob(reached)))  # noqa: B023
            workers = psutil.Process(command.pid).children(recursive=True)
            command.kill()
        wait_for(lambda: all(map(is_gone, workers)), seconds=20)  # noqa: B023
        assert open_run(out) == last_good
        assert_same_results(last_good.folder, town.parent / "results")
    log = cityrhythm("run", study, "--workers", 1, env=prefect.env).stderr
    assert log.count("reused") > 10
    resumed = open_run(out)
    assert resumed != last_good
    assert_same_results(resumed.folder, town.parent / "results")
    assert [run["state_type"] for run in prefect.flow_runs(out)] == ["CRASHED", "CRASHED", "CRASHED", "COMPLETED"]
    matches = resumed.table("matches")
    assert set(matches["analysis"]) == {"seasons", "topics", "segments"}
    assert (matches["number"] == matches["previous_number"]).all()


def test_a_full_disk_fails_the_run_and_spares_the_last_good_results(study, town, last_good, tmp_path, prefect):
    disk = tmp_path / "disk"
    disk.mkdir()
    used = sum(path.stat().st_size + 4096 for path in (study.parent / "results").rglob("*"))
    if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={used + 300_000}", "tmpfs", disk], check=False).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        shutil.copytree(study.parent / "results", disk, dirs_exist_ok=True)
        assert "No space left" in cityrhythm("run", study, "--out", disk, status=1, env=prefect.env).stderr
        assert open_run(disk).id == last_good.id
        assert_same_results(open_run(disk).folder, town.parent / "results")
        assert [run["state_type"] for run in prefect.flow_runs(disk)] == ["FAILED"]
        subprocess.run(["mount", "-o", "remount,size=500m", disk], check=True)
        cityrhythm("run", study, "--out", disk, env=prefect.env)
        assert open_run(disk).id != last_good.id
        assert_same_results(open_run(disk).folder, town.parent / "results")
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_run_that_fails_while_it_is_copied_is_not_published(last_good, study, monkeypatch):
    output = Output(Folder(str(study.parent / "results")))
    copy = Folder.copy_to

    def copy_half(source, target):
        copy(source, target, source.files()[:3])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Folder, "copy_to", copy_half)
    with hold_lease(output.leases) as lease, pytest.raises(OSError, match="No space"):
        output.publish([Stored(last_good.folder.url, "key")], {}, lease)
    assert (output.folder / "runs").children() == [last_good.id] == [output.latest().id]


@pytest.mark.parametrize(
    ("error", "passing"),
    [
        (ConnectionResetError(), True),
        (TimeoutError(), True),
        (OSError(errno.ESTALE, "Stale file handle"), True),
        (OSError(errno.ENOSPC, "No space left on device"), False),
        (PermissionError(), False),
        (StudyError("no column"), False),
        (ValueError(), False),
    ],
)
def test_only_passing_faults_are_retried(error, passing):
    assert is_passing(error) == passing
