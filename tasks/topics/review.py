"""Keeping updated topics as good as a refit's, once the data has outgrown the search that chose them."""

import numpy as np

from cityrhythm.models.lda.learner import Learner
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

# EM moves topics, but makes none for a newly opened district, so other starts are tried. Each of these changes more
# of what the topics' numbers mean, and must gain that much more, in nats per trip.
_COST_OF_START = {"stored": 0.0, "regrouped": 0.015, "fresh": 0.04}
_REVIEW_AFTER_CHANGE = 0.1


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
        work.out.write_json("summary.json", summary | {"drift": {"reviewed": False}})
        return

    n_origin, n_destination, n_time = model.n_topics
    sized = (
        c._replace(n_origin=n_origin, n_destination=n_destination, n_time=n_time) for c in inputs.candidates(settings)
    )
    candidates, seed = list(dict.fromkeys(sized)), model.learner_.seed
    starts = between(work, 0, 0.1).run_each(restart_topics, [(sample, parent, kind, seed) for kind in _COST_OF_START])
    jobs = [(inputs, Fit(candidates[0].without_graphs(), seed, start), 3 * inputs.first_passes) for start in starts]
    trials = between(work, 0.1, 0.4).run_each(advance_candidate, jobs)
    merits = np.subtract([trial.read_json("scores.json")["objective"] for trial in trials], [*_COST_OF_START.values()])
    fits = [Fit(candidate, seed, starts[np.argmax(merits)]) for candidate in candidates]
    summary |= race(between(work, 0.4, 1), inputs, fits, settings)
    work.out.write_json("summary.json", summary | {"drift": {"reviewed": True}})


@step("Restart the stored topics")
def restart_topics(work: Work, sample: Stored, parent: Stored, kind: str, seed: int) -> None:
    model, training = load_model(parent), load_sample(sample).training
    model.learner_.admit(training.stations, training.times)
    model.learner_.rewind(training.n_riders)
    if kind != "stored":
        like = model.learner_.topics if kind == "regrouped" else None
        model.learner_ = Learner.start(training.recode(model.stations_, model.times_), model.n_topics, seed, like)
    write_model(work.out, model)
