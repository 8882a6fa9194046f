"""What surrounds the steps of a Prefect flow: the checks, the lease, the cluster, artifacts and events."""

from collections.abc import Callable
from datetime import datetime

from prefect import get_client
from prefect.context import FlowRunContext
from prefect.states import Completed, State

from cityrhythm.flows.preflight import open_study
from cityrhythm.flows.session import Session
from cityrhythm.tasks.cluster import dask_pool, remote_pool
from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.pools import use_one_thread
from cityrhythm.tasks.results.lease import hold_lease
from cityrhythm.tasks.results.runs import Run
from cityrhythm.tasks.watch.announce import emit, emit_findings, publish_artifacts
from cityrhythm.tasks.watch.backlog import SUPERSEDED, is_superseded, mark_crashed
from cityrhythm.tasks.watch.prefect_tasks import watched
from cityrhythm.tasks.watch.terminal import say

NOTHING_NEW = "Nothing has changed since the last run."


class _SupersededError(Exception):
    pass


def in_session(
    plan: Callable[[Session], Run],
    path: str,
    out: str | None,
    scheduler: str | None,
    workers: int | None,
    keep: int | None,
) -> State:
    """Carry out a plan inside the running flow. The state's data is the folder of the run that now stands."""
    context = FlowRunContext.get()
    assert context
    assert context.flow_run
    flow_run, name = context.flow_run, path

    def step_aside() -> None:
        if is_superseded(flow_run):
            raise _SupersededError

    try:
        step_aside()
        study, output, inputs = open_study(path, out)
        name = study.title
        with get_client(sync_client=True) as client:
            client.set_flow_run_name(flow_run.id, f"{name}, {datetime.now():%Y-%m-%d %H:%M}")
        output.prepare()
        use_one_thread()
        with hold_lease(output.leases, str(flow_run.id), step_aside) as lease:
            mark_crashed(claim.flow_run for claim in lease.crashed if claim.flow_run)
            before = output.latest()
            pool = remote_pool(scheduler, output.private, inputs) if scheduler else dask_pool(workers)
            with watched(output.store, pool) as runner:
                result = plan(Session(study, output, runner, lease))
            if keep:
                output.prune(keep)
            if result == before:
                say(NOTHING_NEW)
                return Completed(name="Unchanged", message=NOTHING_NEW, data=result.folder.url)
            publish_artifacts(result, name)
            emit_findings(result, name)
            return Completed(message=result.report, data=result.folder.url)
    except _SupersededError:
        return Completed(name="Skipped", message=SUPERSEDED)
    except StudyError as error:
        emit("validation.failed", name, {"message": str(error)})
        raise
