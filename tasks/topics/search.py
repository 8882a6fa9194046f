"""The search over sizes, graph weights and learning settings, in rounds that drop poor candidates."""

from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from cityrhythm.models.lda import TensorLDA
from cityrhythm.models.lda.learner import Learner
from cityrhythm.tasks.bags import bag_facts
from cityrhythm.tasks.steps import Work, step
from cityrhythm.tasks.store import Stored
from cityrhythm.tasks.topics.choice import choose
from cityrhythm.tasks.topics.progress import between
from cityrhythm.tasks.topics.sample import load_sample
from cityrhythm.tasks.topics.scores import READABILITY, mean_scores, topic_scores, usable_graphs
from cityrhythm.tasks.topics.settings import Candidate, TopicSettings
from cityrhythm.tasks.topics.stored import GRID, MODEL, load_learner, write_model

# The first round reads about this many words, in 1 to 8 passes.
_FIRST_ROUND_WORDS = 250_000
# After the first and second rounds, how far beyond the margin an unfinished fit may be and still go on.
_SLACK = (1.12, 1.04)


@dataclass(frozen=True)
class Inputs:
    """What every fit of one search shares."""

    sample: Stored
    graphs: Stored
    bags: Stored
    max_passes: int

    @property
    def first_passes(self) -> int:
        return int(np.clip(_FIRST_ROUND_WORDS // self.sample.read_json("facts.json")["n_words"], 1, 8))

    def candidates(self, settings: TopicSettings) -> list[Candidate]:
        facts = bag_facts(self.bags)
        return settings.candidates(len(facts.stations), len(usable_graphs(self.graphs, self.bags)))


@dataclass(frozen=True)
class Fit:
    """`stored` holds the model to go on from."""

    candidate: Candidate
    seed: int
    stored: Stored


@step("Search TensorLDA settings")
def search_topics(work: Work, sample: Stored, graphs: Stored, bags: Stored, settings: TopicSettings, seed: int) -> None:
    inputs = Inputs(sample, graphs, bags, settings.max_passes)
    seeds = np.random.default_rng(seed).integers(2**31, size=settings.restarts).tolist()
    pairs = [(candidate, start) for start in seeds for candidate in inputs.candidates(settings)]
    starts = between(work, 0, 0.1).run_each(start_topics, [(sample, one.shape, start) for one, start in pairs])
    fits = [Fit(*pair, stored) for pair, stored in zip(pairs, starts, strict=True)]
    work.out.write_json("summary.json", race(between(work, 0.1, 1), inputs, fits, settings))


@step("Start TensorLDA")
def start_topics(work: Work, sample: Stored, shape: tuple[int, int, int], seed: int) -> None:
    """Candidates of one size start alike, so that they differ by their settings and not by luck."""
    work.out.write_arrays(MODEL, Learner.start(load_sample(sample).training, shape, seed).to_arrays())


def race(work: Work, inputs: Inputs, racing: list[Fit], settings: TopicSettings) -> dict[str, Any]:
    """Write the grid and the selected model, and return what the summary says of them."""
    candidates = list(dict.fromkeys(fit.candidate for fit in racing))
    best: dict[Candidate, Fit] = {}
    scores: dict[Candidate, dict] = {}
    for number, n_passes in enumerate((inputs.first_passes, 2 * inputs.first_passes, settings.max_passes)):
        unfinished = [fit for fit in racing if not scores.get(fit.candidate, {}).get("finished")]
        this_round = between(work, number / 3, (number + 1) / 3)
        outputs = this_round.run_each(advance_candidate, [(inputs, fit, n_passes) for fit in unfinished])
        results = zip(unfinished, outputs, (out.read_json("scores.json") for out in outputs), strict=True)
        for fit, out, found in sorted(results, key=lambda result: result[2]["objective"]):  # The best restart stays.
            best[fit.candidate], scores[fit.candidate] = replace(fit, stored=out), found
        if number < len(_SLACK):
            alive = {fit.candidate: scores[fit.candidate]["perplexity"] for fit in racing}
            racing = [best[kept] for kept in _promising(alive, (1 + settings.perplexity_margin) * _SLACK[number])]

    grid = pd.DataFrame([{**candidate._asdict(), **scores[candidate]} for candidate in candidates])
    grid = grid.assign(dropped=~grid["finished"]).drop(columns=["finished", "objective"])
    grid, summary = choose(grid.astype({"batch_size": "Int64"} | dict.fromkeys(READABILITY, float)), settings)
    winner = best[candidates[grid["selected"].argmax()]]
    winner.stored.copy_to(work.out, [MODEL])
    work.out.write_table(GRID, grid)
    return summary | {"n_trips_at_choice": bag_facts(inputs.bags).n_trips}


def _promising(perplexities: dict[Candidate, float], ratio: float) -> list[Candidate]:
    """Those within this ratio of the best, and the fits without graphs that they will be compared with."""
    limit = ratio * min(perplexities.values())
    near = [candidate for candidate, perplexity in perplexities.items() if perplexity <= limit]
    return list(dict.fromkeys([*near, *(candidate.without_graphs() for candidate in near)]))


@step("Fit a TensorLDA candidate")
def advance_candidate(work: Work, inputs: Inputs, fit: Fit, n_passes: int) -> None:
    training, history, heldout = load_sample(inputs.sample)
    parameters = {name: value for name, value in fit.candidate._asdict().items() if not name.startswith("n_")}
    model = TensorLDA(fit.candidate.shape, **parameters, max_iter=inputs.max_passes, random_state=fit.seed)
    model.learner_ = load_learner(fit.stored)
    rules, learner = model.prepare(training, **usable_graphs(inputs.graphs, inputs.bags)), model.learner_
    for _ in islice(learner.passes(training, rules), n_passes):
        pass
    write_model(work.out, model)
    state = {"passes": len(learner.objective), "finished": learner.finished(rules), "objective": learner.objective[-1]}
    quality = {"perplexity": model.perplexity(heldout, history), **mean_scores(topic_scores(model, training))}
    work.out.write_json("scores.json", state | quality)
