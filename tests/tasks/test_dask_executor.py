import time

import pytest
from distributed import Client, Event

from cityrhythm.tasks.dask_executor import DaskExecutor
from tests.command import wait_for


@pytest.fixture
def client():
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp", "processes": False}
    with Client(n_workers=1, threads_per_worker=1, set_as_default=False, **local) as client:
        yield client


def test_results_and_errors_come_back_and_are_then_forgotten(client):
    executor = DaskExecutor(client)
    assert executor.submit(divmod, 7, 2).result(30) == (3, 1)
    with pytest.raises(ZeroDivisionError):
        executor.submit(divmod, 7, 0).result(30)
    assert wait_for(lambda: not client.cluster.scheduler.tasks)


def test_a_lost_connection_is_a_passing_fault_and_later_jobs_run(client):
    executor, started = DaskExecutor(client), Event("started", client)
    job = executor.submit(lambda: Event("started").set() or time.sleep(1))
    assert started.wait(30)
    client.loop.add_callback(client.scheduler_comm.comm.abort)
    with pytest.raises(ConnectionError, match="dropped a job"):
        job.result(30)
    time.sleep(2)  # As long as a step waits before its second try.
    assert executor.submit(abs, -1).result(30) == 1


def test_a_failure_to_fetch_the_result_ends_the_job(client, monkeypatch):
    async def broken(*_):
        raise ConnectionResetError

    monkeypatch.setattr(client, "_gather_remote", broken)
    with pytest.raises(ConnectionResetError):
        DaskExecutor(client).submit(abs, -1).result(30)
