"""Which stations and hours go together, and where will this trip end?"""

from cityrhythm.tasks.steps import Runner
from cityrhythm.tasks.store import Stored
from cityrhythm.tasks.study import Study
from cityrhythm.tasks.topics.convergence import trace_convergence
from cityrhythm.tasks.topics.evaluate import Evidence, evaluate_topics, evaluate_update
from cityrhythm.tasks.topics.riders import Riders
from cityrhythm.tasks.topics.sample import sample_for_topics
from cityrhythm.tasks.topics.search import search_topics
from cityrhythm.tasks.topics.stream import learn_topics
from cityrhythm.tasks.topics.update import stream_changes


def fit_topics(run: Runner, study: Study, data: Stored, bags: Stored, graphs: Stored) -> Stored:
    settings = study.topics
    riders = Riders(bags, settings.weekends_apart, study.seed)
    sample = run(sample_for_topics, riders)
    search = run(search_topics, sample, graphs, bags, settings, study.seed)
    fitted = run(learn_topics, riders, search)
    traces = run(trace_convergence, sample, search)
    evidence = Evidence(data, graphs, riders, sample)
    return run(evaluate_topics, evidence, fitted, settings.n_clusters, [search, traces])


def update_topics(run: Runner, study: Study, data: Stored, bags: Stored, graphs: Stored, parent: Stored) -> Stored:
    riders = Riders(bags, study.topics.weekends_apart, study.seed)
    sample = run(sample_for_topics, riders)
    updated = run(stream_changes, riders, sample, graphs, parent)
    return run(evaluate_update, Evidence(data, graphs, riders, sample), updated, parent)
