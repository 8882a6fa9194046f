"""Which stations and hours go together, and where will this trip end?"""

from functools import partial

from cityrhythm.flows.side_by_side import side_by_side
from cityrhythm.tasks.files import SourceFile
from cityrhythm.tasks.steps import Runner
from cityrhythm.tasks.store import Stored
from cityrhythm.tasks.study import Study
from cityrhythm.tasks.topics.convergence import trace_convergence
from cityrhythm.tasks.topics.destinations import learn_destinations
from cityrhythm.tasks.topics.evaluate import Evidence, evaluate_topics, evaluate_update
from cityrhythm.tasks.topics.predict import OpenTrips, count_flows, predict_trips, read_trips_to_predict
from cityrhythm.tasks.topics.review import review_topics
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
    # Online learning and the backtest each keep only one worker busy.
    fitted, destinations, traces = side_by_side(
        partial(run, learn_topics, riders, search),
        partial(run, learn_destinations, data, bags, study.seed),
        partial(run, trace_convergence, sample, search),
    )
    evidence = Evidence(data, graphs, riders, sample)
    return run(evaluate_topics, evidence, fitted, settings.n_clusters, [search, traces, destinations])


def update_topics(run: Runner, study: Study, data: Stored, bags: Stored, graphs: Stored, parent: Stored) -> Stored:
    riders = Riders(bags, study.topics.weekends_apart, study.seed)
    sample = run(sample_for_topics, riders)
    review = run(review_topics, sample, graphs, riders, study.topics, parent)
    updated = run(stream_changes, riders, review, parent)
    return run(evaluate_update, Evidence(data, graphs, riders, sample), updated, parent)


def predict_destinations(
    run: Runner, study: Study, data: Stored, bags: Stored, parent: Stored, file: SourceFile, top: int
) -> Stored:
    trips = run(read_trips_to_predict, OpenTrips(study, file))
    return run(predict_trips, data, bags, run(count_flows, bags), parent, trips, top)
