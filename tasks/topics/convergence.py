"""The selected candidate learned again from its start, online and in batch, to compare how fast each gets there."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd

from cityrhythm.models.lda.learner import Learner, Rules
from cityrhythm.models.trips import Trips
from cityrhythm.tasks.steps import Work, step
from cityrhythm.tasks.store import Stored
from cityrhythm.tasks.topics.sample import load_sample
from cityrhythm.tasks.topics.search import start_topics
from cityrhythm.tasks.topics.stored import CONVERGENCE, load_learner, load_model

_MOST_WORDS = 120_000
_MOST_PASSES = 6
_FIRST_PASS_POINTS = 4


@step("Compare online with batch learning")
def trace_convergence(work: Work, sample: Stored, search: Stored) -> None:
    chosen = load_learner(search)
    [start] = work.run_each(start_topics, [(sample, chosen.topics.shape, chosen.seed)])
    traces = work.map(_trace, [(sample, search, start, method) for method in ("batch", "online")])
    work.out.write_table(CONVERGENCE, pd.concat(traces))


def _trace(sample: Stored, search: Stored, start: Stored, method: str) -> pd.DataFrame:
    training, history, heldout = load_sample(sample)
    training = training.take(np.arange(0, training.n_riders, -(-len(training.count) // _MOST_WORDS)))
    model = load_model(search).set_params(learning_method=method)
    model.learner_ = load_learner(start)
    model.learner_.rewind(training.n_riders)
    scored = history if history.n_trips else heldout
    points = [
        (method, passes, model.score(scored), model.perplexity(heldout, history))
        for passes in _learn(model.learner_, training, model.rules())
    ]
    return pd.DataFrame(points, columns=["method", "passes", "log_likelihood", "perplexity"])


def _learn(learner: Learner, trips: Trips, rules: Rules) -> Iterator[float]:
    """Pauses at each point of the trace. Online learning does most in its first pass, so that has several."""
    yield 0.0
    if rules.method == "online":
        n_read, n_points = 0, 1
        for n_riders in learner.online_steps(trips, rules):
            n_read += n_riders
            if n_points / _FIRST_PASS_POINTS <= n_read / trips.n_riders < 1:
                n_points += 1
                yield n_read / trips.n_riders
        learner.end_pass(rules)
        yield 1.0
    for _ in islice(learner.passes(trips, rules), _MOST_PASSES - len(learner.objective)):
        yield float(len(learner.objective))
