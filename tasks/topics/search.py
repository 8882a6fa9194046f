"""The search over sizes, graph weights and learning settings, in rounds that drop poor candidates."""

from copy import copy
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice

import numpy as np
import pandas as pd

from cityrhythm.models.lda import TensorLDA
from cityrhythm.models.lda.learner import Learner
from cityrhythm.tasks.steps import Work, step
from cityrhythm.tasks.store import Stored
from cityrhythm.tasks.topics.choice import choose
from cityrhythm.tasks.topics.progress import between
from cityrhythm.tasks.topics.sample import load_sample
from cityrhythm.tasks.topics.scores import READABILITY, mean_scores, topic_scores, usable_graphs
from cityrhythm.tasks.topics.settings import Candidate, TopicSettings
from cityrhythm.tasks.topics.stored import GRID, MODEL, load_model, write_model

# The first round reads about this many words, in 2 to 8 passes.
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


@dataclass(frozen=True)
class _Fit:
    candidate: Candidate
    seed: int
    stored: Stored | None = None


@step("Search TensorLDA settings")
def search_topics(work: Work, sample: Stored, graphs: Stored, bags: Stored, settings: TopicSettings, seed: int) -> None:
    facts, inputs = sample.read_json("facts.json"), Inputs(sample, graphs, bags, settings.max_passes)
    candidates = settings.candidates(facts["n_stations"], len(usable_graphs(graphs, bags)))
    seeds = np.random.default_rng(seed).integers(2**31, size=settings.restarts).tolist()
    racing = [_Fit(candidate, start) for start in seeds for candidate in candidates]
    first = int(np.clip(_FIRST_ROUND_WORDS // facts["n_words"], 2, 8))
    best: dict[Candidate, _Fit] = {}
    scores: dict[Candidate, dict] = {}
    for number, n_passes in enumerate((first, 2 * first, settings.max_passes)):
        unfinished = [fit for fit in racing if not scores.get(fit.candidate, {}).get("finished")]
        jobs = [(inputs, fit, n_passes) for fit in unfinished]
        outputs = between(work, number / 3, (number + 1) / 3).run_each(advance_candidate, jobs)
        results = [
            (replace(fit, stored=out), out.read_json("scores.json"))
            for fit, out in zip(unfinished, outputs, strict=True)
        ]
        for fit, found in sorted(results, key=lambda result: result[1]["objective"]):  # The best restart stays.
            best[fit.candidate], scores[fit.candidate] = fit, found
        alive = {fit.candidate: scores[fit.candidate]["perplexity"] for fit in racing}
        kept = _promising(alive, (1 + settings.perplexity_margin) * _SLACK[number]) if number < 2 else alive
        racing = [best[candidate] for candidate in kept]

    grid = pd.DataFrame([{**candidate._asdict(), **scores[candidate]} for candidate in candidates])
    grid = grid.assign(dropped=~grid.pop("finished")).drop(columns="objective")
    grid, summary = choose(grid.astype({"batch_size": "Int64"} | dict.fromkeys(READABILITY, float)), settings)
    winner = best[candidates[grid["selected"].argmax()]]
    assert winner.stored
    winner.stored.copy_to(work.out, [MODEL])
    work.out.write_table(GRID, grid)
    work.out.write_json("summary.json", summary)


def _promising(perplexities: dict[Candidate, float], ratio: float) -> list[Candidate]:
    """Those within this ratio of the best, and the fits without graphs that they will be compared with."""
    limit = ratio * min(perplexities.values())
    near = [candidate for candidate, perplexity in perplexities.items() if perplexity <= limit]
    return list(dict.fromkeys([*near, *(candidate.without_graphs() for candidate in near)]))


@step("Fit a TensorLDA candidate")
def advance_candidate(work: Work, inputs: Inputs, fit: _Fit, n_passes: int) -> None:
    training, history, heldout = load_sample(inputs.sample)
    if fit.stored:
        model = load_model(fit.stored)
    else:
        others = dict(list(fit.candidate._asdict().items())[3:])
        model = TensorLDA(fit.candidate.shape, **others, max_iter=inputs.max_passes, random_state=fit.seed)
        model.learner_ = first_learner(inputs.sample, fit.candidate.shape, fit.seed)
    rules, learner = model.prepare(training, **usable_graphs(inputs.graphs, inputs.bags)), model.learner_
    for _ in islice(learner.passes(training, rules), n_passes):
        pass
    write_model(work.out, model)
    state = {"passes": len(learner.objective), "finished": learner.finished(rules), "objective": learner.objective[-1]}
    quality = {"perplexity": model.perplexity(heldout, history), **mean_scores(topic_scores(model, training))}
    work.out.write_json("scores.json", state | quality)


def first_learner(sample: Stored, shape: tuple[int, int, int], seed: int) -> Learner:
    """Candidates of one size start alike, so that they differ by their settings and not by luck."""
    return copy(_shared_start(sample, shape, seed))


@lru_cache(maxsize=4)
def _shared_start(sample: Stored, shape: tuple[int, int, int], seed: int) -> Learner:
    return Learner.start(load_sample(sample).training, shape, seed)
