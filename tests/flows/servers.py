"""Real servers on loopback, and what tests ask of them."""

import json
import socket
from contextlib import ExitStack, contextmanager, suppress
from subprocess import DEVNULL

import httpx
import numpy as np
import pandas as pd
import psutil

from cityrhythm.tasks.results.runs import open_run
from tests.command import start, wait_for


@contextmanager
def running(*arguments, **options):
    with start(*arguments, **{"stderr": DEVNULL, **options}) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                family = psutil.Process(process.pid).children(recursive=True)
                process.kill()
                for member in family:
                    with suppress(psutil.NoSuchProcess):
                        member.kill()


class Prefect:
    def __init__(self, address):
        self.address = address
        self.env = {"PREFECT_API_URL": f"{address}/api"}

    def ask(self, route, **query):
        answer = httpx.post(f"{self.address}/api/{route}", json=query, timeout=60, trust_env=False)
        return answer.raise_for_status().json()

    def flow_runs(self, out):
        """The runs that wrote to this results folder, oldest first."""
        runs = self.ask("flow_runs/filter", sort="EXPECTED_START_TIME_ASC")
        return [run for run in runs if run["parameters"].get("out") == str(out)]

    def of_run(self, kind, flow_run):
        return self.ask(f"{kind}/filter", flow_runs={"id": {"any_": [flow_run["id"]]}})

    def events(self, name):
        return self.ask("events/filter", filter={"event": {"name": [name]}})["events"]


@contextmanager
def dask_cluster(folder, worker_envs, env=None, protocol="tcp", threads=2):
    """A `dask scheduler` and a `dask worker` for each environment. Yields the address and the workers' processes."""
    contact = folder / "scheduler.json"
    local = ["--host", "127.0.0.1", "--protocol", protocol, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        stack.enter_context(
            running("scheduler", *local, "--port", 0, "--scheduler-file", contact, program="dask", env=env)
        )
        address = wait_for(
            lambda: contact.exists() and contact.read_text().endswith("}") and json.loads(contact.read_text())
        )["address"]
        workers = []
        for name, own in worker_envs.items():
            log = folder / f"{name}.log"
            arguments = ["worker", address, *local, "--name", name, "--nthreads", threads, "--no-nanny"]
            errors = stack.enter_context(log.open("w"))
            workers.append(
                stack.enter_context(running(*arguments, program="dask", env={**(env or {}), **own}, stderr=errors))
            )
        wait_for(lambda: all("Registered to" in (folder / f"{name}.log").read_text() for name in worker_envs))
        yield address, workers


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def assert_same_results(folder, expected):
    """Every table, array and summary entry is equal, clock readings aside."""
    run = open_run(expected).folder
    assert json.loads(folder.open("summary.json").read()) == run.read_json("summary.json")
    compared = [name for name in run.files() if name.endswith((".parquet", ".npz"))]
    assert len(compared) > 10
    for name in compared:
        if name.endswith(".npz"):
            np.testing.assert_equal(folder.read_arrays(name), run.read_arrays(name), err_msg=name)
        else:
            tables = [side.read_table(name).drop(columns="seconds", errors="ignore") for side in (folder, run)]
            pd.testing.assert_frame_equal(*tables, check_exact=True, obj=name)


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
