"""Keeping Prefect's list of runs true after an outage or a crash."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from uuid import UUID

from prefect import get_client
from prefect.client.schemas import filters
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.sorting import FlowRunSort
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, Crashed

SUPERSEDED = "A later scheduled run does this work."


def is_superseded(this: FlowRun) -> bool:
    """Whether a later run with this deployment and these parameters is due. Those waiting between are cancelled."""
    if not this.deployment_id:
        return False
    with get_client(sync_client=True) as client:
        due = client.read_flow_runs(
            deployment_filter=filters.DeploymentFilter(id=filters.DeploymentFilterId(any_=[this.deployment_id])),
            flow_run_filter=filters.FlowRunFilter(
                expected_start_time=filters.FlowRunFilterExpectedStartTime(
                    after_=this.expected_start_time, before_=datetime.now(UTC)
                )
            ),
            sort=FlowRunSort.EXPECTED_START_TIME_DESC,
        )
        later = sorted((run for run in due if _will_do_the_work_of(run, this)), key=_order)
        for run in later[:-1]:
            if run.state and run.state.is_scheduled():
                client.set_flow_run_state(run.id, Cancelled(name="Skipped", message=SUPERSEDED))
    return bool(later)


def mark_crashed(flow_runs: Iterable[str]) -> None:
    """A run that was killed outright could not say so itself."""
    with get_client(sync_client=True) as client:
        for flow_run in map(UUID, flow_runs):
            with suppress(ObjectNotFound):
                state = client.read_flow_run(flow_run).state
                if state and not state.is_final():
                    client.set_flow_run_state(flow_run, Crashed(message="Its process was found gone."), force=True)


def _will_do_the_work_of(run: FlowRun, this: FlowRun) -> bool:
    # A Pending run may have been stranded by a crash, so it is not counted on.
    alive = run.state and (run.state.is_scheduled() or run.state.is_running() or run.state.is_completed())
    return bool(alive and _order(run) > _order(this) and run.parameters == this.parameters)


def _order(run: FlowRun) -> tuple:
    return run.expected_start_time, run.id
