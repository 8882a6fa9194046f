import shutil
import signal
from datetime import UTC, datetime, timedelta
from subprocess import DEVNULL

import psutil

from cityrhythm.tasks.results.runs import open_run
from tests.browser import browser_page
from tests.command import ROOT, cityrhythm, wait_for
from tests.flows.servers import Prefect, is_gone, running


def test_a_cron_run_completes_and_its_tasks_artifacts_and_events_stay(study, town, tmp_path, prefect):
    out = study.parent / "results"
    shutil.copytree(town.parent / "results" / "private" / "store", out / "private" / "store")
    every_ten_seconds = "* * * * * */10"
    with running(
        "serve", study, "--cron", every_ten_seconds, "--port", 0, env={"PREFECT_RUNNER_POLL_FREQUENCY": "1"}
    ) as serve:
        own = Prefect(serve.stdout.readline().strip())
        (finished, *_) = wait_for(lambda: [run for run in own.flow_runs(out) if run["state_name"] == "Completed"])
        family = psutil.Process(serve.pid).children(recursive=True)
        serve.send_signal(signal.SIGINT)
        assert serve.wait(60) == 0
        wait_for(lambda: all(map(is_gone, family)), seconds=15)

    assert finished["auto_scheduled"]
    assert open_run(out).analyses == ["seasons", "topics", "segments"]
    assert "Write the report" in {task["name"] for task in prefect.of_run("task_runs", finished)}
    artifacts = prefect.of_run("artifacts", finished)
    titles = {"Findings", "Data quality", "Chosen settings", "Outlier days", "TensorLDA grid", "DPMM resolution sweep"}
    assert titles <= {artifact["description"] for artifact in artifacts}
    assert "image" in {artifact["type"] for artifact in artifacts}


def test_a_backlog_on_a_work_pool_collapses_into_one_run(study, town, tmp_path, prefect):
    shutil.copytree(town.parent / "results", study.parent / "results", ignore=shutil.ignore_patterns("leases"))
    env = {**prefect.env, "CITYRHYTHM_STUDY": str(study), "CITYRHYTHM_TIMEZONE": "Europe/Berlin"}
    options = {"program": "prefect", "env": env, "cwd": tmp_path}
    prefect.ask("work_pools/", name="cityrhythm", type="process")
    cityrhythm("--no-prompt", "deploy", "--all", "--prefect-file", ROOT / "deployments" / "prefect.yaml", **options)
    nightly, monthly = prefect.ask(
        "deployments/filter", deployments={"name": {"any_": ["nightly", "monthly"]}}, sort="NAME_DESC"
    )
    assert monthly["schedules"][0]["schedule"]["timezone"] == "Europe/Berlin"

    def add_run(days_ago, state):
        details = {"scheduled_time": (datetime.now(UTC) - timedelta(days=days_ago)).isoformat()}
        return prefect.ask(
            f"deployments/{nightly['id']}/create_flow_run", state={"type": state, "state_details": details}
        )

    add_run(0, "PENDING")  # As a crashed worker leaves one behind.
    missed = [add_run(days_ago, "SCHEDULED")["id"] for days_ago in (4, 3, 2, 1)]

    def states():
        runs = prefect.ask("flow_runs/filter", flow_runs={"id": {"any_": missed}}, sort="EXPECTED_START_TIME_ASC")
        return all(run["state_type"] in ("COMPLETED", "CANCELLED", "FAILED", "CRASHED") for run in runs) and [
            run["state_name"] for run in runs
        ]

    env["PREFECT_WORKER_QUERY_SECONDS"] = "1"
    with running(
        "worker", "start", "--pool", "cityrhythm", "--type", "process", "--limit", 1, stdout=DEVNULL, **options
    ):
        assert wait_for(states) == ["Skipped", "Skipped", "Skipped", "Unchanged"]


def test_the_ui_shows_a_command_line_run(town, prefect):
    (first, *_) = prefect.flow_runs(town.parent / "results")
    with browser_page(allow=(prefect.address,)) as visit:
        visit.page.goto(f"{prefect.address}/runs/flow-run/{first['id']}?tab=Task+Runs")
        visit.page.get_by_text("Write the report").first.wait_for()
    assert not [url for url in visit.requests if url.startswith("http") and not url.startswith(prefect.address)]
