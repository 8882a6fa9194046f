"""The Prefect flows: a full run, and an update."""

from collections.abc import Callable, Sequence
from functools import partial

from prefect import flow
from prefect.states import State

from cityrhythm.flows.ingest import ingest
from cityrhythm.flows.network import build_graphs
from cityrhythm.flows.preflight import check_choices
from cityrhythm.flows.seasons import fit_seasons, update_seasons
from cityrhythm.flows.segments import fit_segments, update_segments
from cityrhythm.flows.session import Session, in_session, side_by_side
from cityrhythm.flows.topics import fit_topics, update_topics
from cityrhythm.tasks.bags import build_bags
from cityrhythm.tasks.results.runs import ANALYSES, Run
from cityrhythm.tasks.store import Stored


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
    return in_session(partial(_analyse, only=only or ANALYSES), study, out, scheduler, workers, keep)


@flow(name="cityrhythm update", persist_result=False)
def update_study(
    study: str,
    out: str | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    keep: int | None = None,
) -> State:
    """Take in new, corrected and withdrawn files, and carry the stored models forward."""

    def carry_forward(session: Session) -> Run:
        parent = session.output.latest()
        return _analyse(session, parent.summary["asked_for"] if parent else ANALYSES, parent)

    return in_session(carry_forward, study, out, scheduler, workers, keep)


def _analyse(session: Session, only: Sequence[str], parent: Run | None = None) -> Run:
    run, study = session.run, session.study
    data = ingest(run, study)
    graphs = build_graphs(run, study, data)
    if parent and session.is_current(parent, data, graphs):
        return parent
    bags = run(build_bags, data) if {"topics", "segments"} & set(only) else None

    def fit_or_update(name: str, fit: Callable[..., Stored], update: Callable[..., Stored], *inputs: object) -> Stored:
        if parent and session.can_carry_forward(parent, name):
            return update(run, study, *inputs, parent.as_input())
        return fit(run, study, *inputs)

    # Segments start first, since their sampler is the longest job that cannot be split.
    analyses = {
        "segments": (fit_segments, update_segments, data, bags, graphs),
        "topics": (fit_topics, update_topics, data, bags, graphs),
        "seasons": (fit_seasons, update_seasons, data),
    }
    results = side_by_side({name: partial(fit_or_update, name, *analyses[name]) for name in analyses if name in only})
    return session.publish(data, graphs, results, parent)
