"""What kinds of rider are there?"""

from cityrhythm.tasks.segments.assign import assign_riders, reassign_riders
from cityrhythm.tasks.segments.evaluate import evaluate_segments
from cityrhythm.tasks.segments.sample import sample_riders
from cityrhythm.tasks.segments.sweep import sweep_resolutions
from cityrhythm.tasks.steps import Runner
from cityrhythm.tasks.store import Stored
from cityrhythm.tasks.study import Study


def fit_segments(run: Runner, study: Study, data: Stored, bags: Stored, graphs: Stored) -> Stored:
    settings = study.segments
    sample = run(sample_riders, bags, settings.min_trips, settings.max_riders, study.seed)
    sweep = run(sweep_resolutions, sample, graphs, settings, study.seed)
    choice = run(evaluate_segments, sample, sweep, settings.readable)
    return run(assign_riders, data, bags, sample, choice, settings, study.seed)


def update_segments(run: Runner, study: Study, data: Stored, bags: Stored, graphs: Stored, parent: Stored) -> Stored:
    return run(reassign_riders, data, bags, graphs, parent)
