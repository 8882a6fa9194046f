"""Learning from all riders a part at a time, with checkpoints."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from cityrhythm.models.lda import TensorLDA
from cityrhythm.models.lda.estep import expect
from cityrhythm.models.lda.learner import Rules
from cityrhythm.models.lda.state import Responsibilities, Statistics, Words
from cityrhythm.models.trips import Trips
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.steps import Work, step
from cityrhythm.tasks.store import Stored
from cityrhythm.tasks.topics.progress import between
from cityrhythm.tasks.topics.riders import TRAIN, VALIDATION, Riders
from cityrhythm.tasks.topics.stored import FINGERPRINTS, MODEL, load_model, write_model

_PARTS_PER_CHECKPOINT = 16


@dataclass(frozen=True)
class Stream:
    """The riders to learn from: all but the test riders, or only those of them whose trips changed `since` a run."""

    riders: Riders
    since: Stored | None = None

    def divide(self, part: str) -> tuple[Trips, Trips | None]:
        """A part's riders who are streamed, and those who are as they were."""
        trips = self.riders.playing(self.riders.load(part), TRAIN, VALIDATION)
        if self.since is None:
            return trips, None
        seen, present = self.since.read_arrays(FINGERPRINTS)["sorted"], self.riders.fingerprints(trips)
        unchanged = seen.take(np.searchsorted(seen, present), mode="clip") == present
        return trips.take(~unchanged), trips.take(unchanged)


@step("Learn TensorLDA from all riders")
def learn_topics(work: Work, riders: Riders, search: Stored) -> None:
    model = load_model(search)
    model.learner_.objective = []
    write_model(work.out, learn_from(work, Stream(riders), model))


def learn_from(work: Work, stream: Stream, model: TensorLDA) -> TensorLDA:
    """Pass over the stream until the stopping rule is met, from the last checkpoint if there is one.

    Turn n reads checkpoint n and writes n + 1, so a turn that runs twice does no harm.
    """
    home, parts, rules = work.checkpoints, stream.riders.parts, model.rules()
    turns_per_pass = 1 if rules.method == "batch" else -(-len(parts) // _PARTS_PER_CHECKPOINT)
    turn = max((int(name) for name in home.children() if name.isdigit() and _is_whole(home, name)), default=0)
    if not turn:
        write_model(home / "0", model)
    while not (model := load_model(home / str(turn))).learner_.finished(rules):
        now, following = home / str(turn), home / str(turn + 1)
        pass_number, group = divmod(turn, turns_per_pass)
        this_turn = between(work, *(n / (n + 2 * turns_per_pass) for n in (turn, turn + 1)))  # The end is unknown.
        if rules.method == "batch":
            found = this_turn.map(_expect_part, [(stream, part, now, following) for part in parts])
            _end_pass(model, rules, reduce(Statistics.plus, found))
            write_model(following, model)
        else:
            order = np.random.default_rng([stream.riders.seed, pass_number]).permutation(parts)
            chosen = np.array_split(order, turns_per_pass)[group].tolist()
            this_turn.map(_learn_online, [(stream, chosen, group == turns_per_pass - 1, now, following)])
        home.remove(str(turn - 1))
        turn += 1
    if not model.learner_.converged(rules):
        work.warn(f"The topics were still improving after {rules.max_passes} passes. Raise topics.max_passes.")
    model.learner_.absorb_settled()
    return model


def _is_whole(home: Folder, name: str) -> bool:
    return (home / name).exists(MODEL)


def _learn_online(stream: Stream, parts: list[str], ends_pass: bool, now: Folder, following: Folder) -> None:
    model = load_model(now)
    rules = model.rules()
    for part in parts:
        model.learner_.learn_online(stream.divide(part)[0], rules)
    if ends_pass:
        _end_pass(model, rules, model.learner_.this_pass)
    write_model(following, model)


def _expect_part(stream: Stream, part: str, now: Folder, following: Folder) -> Statistics:
    """Each rider goes on from their responsibilities of the pass before, so that the objective cannot fall."""
    model, name = load_model(now), f"{part}.npz"
    words = Words.of(stream.divide(part)[0].recode(model.stations_, model.times_))
    earlier = Responsibilities(**now.read_arrays(name)) if now.exists(name) else None
    found = expect(words, model.learner_.topics, model.inference, earlier)
    following.write_arrays(name, found.responsibilities._asdict())
    return found.statistics


def _end_pass(model: TensorLDA, rules: Rules, statistics: Statistics | None) -> None:
    assert statistics is not None
    model.learner_.grow(round(statistics.n_riders))
    model.learner_.end_pass(rules, statistics)
