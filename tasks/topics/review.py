"""Keeping updated topics as good as a refit's, once the data has outgrown the search that chose them."""

from dataclasses import replace

import numpy as np
from sklearn.preprocessing import normalize

from cityrhythm.models.lda import MODES, TensorLDA
from cityrhythm.models.lda.graft import graft
from cityrhythm.tasks.bags import bag_facts
from cityrhythm.tasks.steps import Work, step
from cityrhythm.tasks.store import Stored
from cityrhythm.tasks.topics.progress import between
from cityrhythm.tasks.topics.riders import Riders
from cityrhythm.tasks.topics.sample import load_sample
from cityrhythm.tasks.topics.scores import usable_graphs
from cityrhythm.tasks.topics.search import Fit, Inputs, advance_candidate, race
from cityrhythm.tasks.topics.settings import TopicSettings
from cityrhythm.tasks.topics.stored import GRID, load_model, write_model

_REVIEW_AFTER_CHANGE = 0.1
# Replacing a topic changes what its number means, so it must gain this much, in nats per trip.
_WORTH_A_GRAFT = 0.02
_GRAFT_SIZES = (0, 1, 2, 4)
_SAME_TOPIC_COSINE = 0.7


@step("Review the stored topics")
def review_topics(
    work: Work, sample: Stored, graphs: Stored, riders: Riders, settings: TopicSettings, parent: Stored
) -> None:
    """Write the model that the update starts from, its grid and its summary."""
    inputs = Inputs(sample, graphs, riders.bags, settings.max_passes)
    summary, model = parent.read_json("summary.json")["topics"], load_model(parent)
    model.graphs_ = (None, None)
    model.prepare(load_sample(sample).training, **usable_graphs(graphs, riders.bags))
    if abs(bag_facts(riders.bags).n_trips / summary["n_trips_at_choice"] - 1) < _REVIEW_AFTER_CHANGE:
        write_model(work.out, model)
        parent.copy_to(work.out, [GRID])
        work.out.write_json("summary.json", summary | {"drift": {"reviewed": False, "replaced_topics": []}})
        return

    sized = dict(zip(("n_origin", "n_destination", "n_time"), model.n_topics, strict=True))
    candidates = list(dict.fromkeys(candidate._replace(**sized) for candidate in inputs.candidates(settings)))
    plain = Fit(candidates[0].without_graphs(), model.learner_.seed)
    [fresh] = between(work, 0, 0.1).run_each(advance_candidate, [(inputs, plain, 2 * inputs.first_passes)])
    starts = between(work, 0.1, 0.15).run_each(graft_topics, [(sample, parent, fresh, n) for n in _GRAFT_SIZES])
    jobs = [(inputs, replace(plain, stored=start), 2 * inputs.first_passes) for start in starts]
    trials = between(work, 0.15, 0.5).run_each(advance_candidate, jobs)
    gains = [trial.read_json("scores.json")["objective"] - n * _WORTH_A_GRAFT for n, trial in enumerate(trials)]
    fits = [Fit(candidate, plain.seed, starts[np.argmax(gains)]) for candidate in candidates]
    summary |= race(between(work, 0.5, 1), inputs, fits, settings)

    if replaced := _replaced(model, load_model(work.out)):
        work.warn(f"To fit the new trips, these topics now describe other stations or hours: {', '.join(replaced)}.")
    work.out.write_json("summary.json", summary | {"drift": {"reviewed": True, "replaced_topics": replaced}})


@step("Graft new topics onto the stored ones")
def graft_topics(work: Work, sample: Stored, parent: Stored, fresh: Stored, n_replaced: int) -> None:
    model, donor, training = load_model(parent), load_model(fresh).learner_, load_sample(sample).training
    learner = model.learner_
    learner.admit(donor.stations, donor.times)
    donor.admit(learner.stations, learner.times)
    learner.rewind(training.n_riders)
    if n_replaced:
        rows = donor.stations.get_indexer(learner.stations)
        aligned = donor.topics._replace(origin=donor.topics.origin[rows], destination=donor.topics.destination[rows])
        learner.topics, learner.running = graft(learner.topics, aligned, n_replaced), None
    write_model(work.out, model)


def _replaced(before: TensorLDA, after: TensorLDA) -> list[str]:
    replaced = []
    for mode in MODES:
        old, new = (normalize(model.topic_table(mode).to_numpy()) for model in (before, after))
        replaced += [f"{mode} {topic + 1}" for topic in np.flatnonzero((old * new).sum(axis=1) < _SAME_TOPIC_COSINE)]
    return replaced
