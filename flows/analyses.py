"""From the files to the report, step by step."""

from collections.abc import Callable, Sequence
from functools import partial

from cityrhythm.flows.ingest import ingest
from cityrhythm.flows.network import build_graphs
from cityrhythm.flows.seasons import fit_seasons, update_seasons
from cityrhythm.flows.segments import fit_segments, update_segments
from cityrhythm.flows.session import Session
from cityrhythm.flows.side_by_side import side_by_side
from cityrhythm.flows.topics import fit_topics, update_topics
from cityrhythm.tasks.bags import build_bags
from cityrhythm.tasks.results.runs import ANALYSES, Run
from cityrhythm.tasks.store import Stored


def analyse(session: Session, only: Sequence[str] = ANALYSES, parent: Run | None = None) -> Run:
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
    analyses: dict[str, tuple] = {
        "segments": (fit_segments, update_segments, data, bags, graphs),
        "topics": (fit_topics, update_topics, data, bags, graphs),
        "seasons": (fit_seasons, update_seasons, data),
    }
    names = [name for name in analyses if name in only]
    results = side_by_side(*(partial(fit_or_update, name, *analyses[name]) for name in names))
    return session.publish(data, graphs, dict(zip(names, results, strict=True)), parent)


def carry_forward(session: Session) -> Run:
    parent = session.output.latest()
    return analyse(session, parent.summary["asked_for"], parent) if parent else analyse(session)
