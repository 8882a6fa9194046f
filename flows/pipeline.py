"""The Prefect flows: a full run, and an update."""

from functools import partial

from prefect import flow
from prefect.states import State

from cityrhythm.flows.analyses import analyse, carry_forward
from cityrhythm.flows.flow_run import in_session
from cityrhythm.flows.preflight import check_choices
from cityrhythm.tasks.results.runs import ANALYSES


@flow(name="cityrhythm run", persist_result=False)
def run_study(
    study: str,
    out: str | None = None,
    only: list[str] | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    keep: int | None = None,
) -> State:
    """Fit every analysis from the data alone."""
    check_choices(only)
    return in_session(partial(analyse, only=only or ANALYSES), study, out, scheduler, workers, keep)


@flow(name="cityrhythm update", persist_result=False)
def update_study(
    study: str,
    out: str | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    keep: int | None = None,
) -> State:
    """Take in new, corrected and withdrawn files, and carry the stored models forward."""
    return in_session(carry_forward, study, out, scheduler, workers, keep)
