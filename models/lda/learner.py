"""A fit in progress, for callers who bring the riders part by part."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from cityrhythm.models.lda.estep import Inference, expect, expect_tempered
from cityrhythm.models.lda.mstep import Penalty, maximise, objective
from cityrhythm.models.lda.start import first_topics
from cityrhythm.models.lda.state import Statistics, Topics, Words
from cityrhythm.models.trips import Trips

type Method = Literal["online", "batch"]

_WORDS_PER_BATCH = 8_000
# A fresh fit sees its topics to this power, which rises to 1 over this share of its first mini-batches.
_FIRST_POWER, _TEMPERED_SHARE = 0.7, 2 / 3


class Rules(NamedTuple):
    """What the estimator's settings and graphs come to."""

    penalty: Penalty
    method: Method
    inference: Inference
    learn_alpha: bool
    batch_size: int | None
    decay: float
    offset: float
    max_passes: int
    tolerance: float


@dataclass
class Learner:
    """`running` estimates the statistics of all `n_riders`, and `this_pass` sums those read since `end_pass`.

    `settled` holds the statistics of any further riders, who count in every M-step but are not read again.
    Methods replace arrays and never write into them, so a shallow copy is a snapshot.
    """

    stations: pd.Index
    times: pd.Index
    topics: Topics
    seed: int
    n_riders: int
    running: Statistics | None = None
    this_pass: Statistics | None = None
    n_steps: int = 0
    objective: list[float] = field(default_factory=list)
    settled: Statistics | None = None

    @classmethod
    def start(cls, trips: Trips, shape: tuple[int, int, int], seed: int, like: Topics | None = None) -> Self:
        topics = first_topics(trips, shape, np.random.default_rng(seed), like)
        return cls(trips.stations, trips.times, topics, seed, int(np.count_nonzero(np.diff(trips.offsets))))

    def passes(self, trips: Trips, rules: Rules) -> Iterator[None]:
        """Learn from riders who are all in memory until the stopping rule is met. Yields after each pass."""
        trips, earlier = trips.recode(self.stations, self.times), None
        while not self.finished(rules):
            if rules.method == "batch":
                statistics, _, _, earlier = expect(Words.of(trips), self.topics, rules.inference, earlier)
                self.end_pass(rules, statistics)
            else:
                self.learn_online(trips, rules)
                self.end_pass(rules)
            yield

    def learn_online(self, trips: Trips, rules: Rules) -> None:
        for _ in self.online_steps(trips, rules):
            pass

    def online_steps(self, trips: Trips, rules: Rules) -> Iterator[int]:
        """Learn from these riders in random mini-batches. Yields the number of riders after each."""
        trips = trips.recode(self.stations, self.times)
        riders = np.random.default_rng([self.seed, self.n_steps]).permutation(np.flatnonzero(np.diff(trips.offsets)))
        if rules.batch_size:
            n_batches = -(-len(riders) // rules.batch_size)
        else:  # Enough words to be worth an M-step, whose cost grows with the stations and the core.
            words = max(_WORDS_PER_BATCH, 8 * len(self.stations), len(self.topics.alpha) // 4)
            n_batches = min(-(-len(trips.count) // words), -(-len(riders) // 32))
        n_tempered = int(_TEMPERED_SHARE * n_batches) if self.running is None else 0
        powers = iter(np.linspace(_FIRST_POWER, 1, n_tempered, endpoint=False))
        for batch in np.array_split(riders, n_batches) if n_batches else []:
            found = expect_tempered(Words.of(trips.take(batch)), self.topics, rules.inference, next(powers, 1.0))
            self.this_pass = found.plus(self.this_pass)
            self.n_steps += 1
            rate = (rules.offset + self.n_steps) ** -rules.decay
            found = found.scaled(self.n_riders / len(batch))
            self.running = found if self.running is None else self.running.scaled(1 - rate).plus(found.scaled(rate))
            self.topics = maximise(self.topics, self.running.plus(self.settled), rules.penalty, rules.learn_alpha, 2)
            yield len(batch)

    def end_pass(self, rules: Rules, statistics: Statistics | None = None) -> None:
        """Record the objective, and take an M-step on a whole pass, which has none of the mini-batches' noise.

        Given the `statistics` of an E-step over all riders, this is an iteration of batch EM.
        """
        statistics, self.this_pass = statistics or self.this_pass, None
        assert statistics is not None
        self.running = statistics.scaled(self.n_riders / statistics.n_riders)
        everyone = self.running.plus(self.settled)
        self.objective = [*self.objective, objective(self.topics, everyone, rules.penalty)]
        self.topics = maximise(self.topics, everyone, rules.penalty, rules.learn_alpha, rounds=10)

    def converged(self, rules: Rules) -> bool:
        return len(self.objective) > 1 and self.objective[-1] - self.objective[-2] < rules.tolerance

    def finished(self, rules: Rules) -> bool:
        return self.converged(rules) or len(self.objective) >= rules.max_passes

    def rewind(self, n_riders: int) -> None:
        """Keep the topics, and begin the step sizes and the stopping rule again for this many riders."""
        self.grow(n_riders)
        self.this_pass, self.n_steps, self.objective = None, 0, []

    def absorb_settled(self) -> None:
        """Count the settled riders among the others again."""
        assert self.running is not None
        self.running, self.settled = self.running.plus(self.settled), None
        self.n_riders = round(self.running.n_riders)

    def grow(self, n_riders: int) -> None:
        self.running = self.running and self.running.scaled(n_riders / self.n_riders)
        self.n_riders = n_riders

    def admit(self, stations: pd.Index, times: pd.Index) -> None:
        """Add unseen labels after the known ones, each with the probability of a word that nobody has used."""
        new_stations, new_times = stations.difference(self.stations, False), times.difference(self.times, False)
        if new_stations.empty and new_times.empty:
            return
        added = (len(new_stations), len(new_stations), len(new_times))
        n_trips = self.running.n_trips if self.running else self.n_riders
        origin, destination, time = (
            np.vstack([table, np.full((n_new, table.shape[1]), 1 / n_trips)]) / (1 + n_new / n_trips)
            for table, n_new in zip(self.topics.modes, added, strict=True)
        )
        self.topics = Topics(origin, destination, time, self.topics.alpha)
        self.running, self.this_pass = (sums and _padded(sums, added) for sums in (self.running, self.this_pass))
        self.stations = self.stations.append(new_stations) if len(new_stations) else self.stations
        self.times = self.times.append(new_times) if len(new_times) else self.times

    def renumber(self, orders: Sequence[np.ndarray] | None = None) -> None:
        """Put each mode's topics in this order, or the largest first. Call it between passes."""
        assert self.running is not None
        orders = orders or [np.argsort(-trips.sum(axis=0), kind="stable") for trips in self.running[:3]]
        cells = np.arange(len(self.topics.alpha)).reshape(self.topics.shape)[np.ix_(*orders)].ravel()

        def reordered(parts: Sequence[np.ndarray]) -> list[np.ndarray]:
            return [part.take(order, axis=-1) for part, order in zip(parts, [*orders, cells], strict=True)]

        self.topics = Topics(*reordered(self.topics))
        origin, destination, time, uses = reordered(self.running[:4])
        self.running = self.running._replace(origin=origin, destination=destination, time=time, uses=uses)

    def to_arrays(self) -> dict[str, Any]:
        groups = {"topics": self.topics, "running": self.running, "this_pass": self.this_pass, "settled": self.settled}
        parts = {name: group._asdict() for name, group in groups.items() if group}
        return {
            **{f"{name}_{key}": part for name, group in parts.items() for key, part in group.items()},
            **{name: np.array(getattr(self, name).tolist()) for name in ("stations", "times")},
            **{name: np.array(getattr(self, name)) for name in ("seed", "n_riders", "n_steps", "objective")},
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        def sums(name: str) -> Statistics | None:
            if f"{name}_bound" not in arrays:
                return None
            origin, destination, time, uses, lengths, bound = (arrays[f"{name}_{key}"] for key in Statistics._fields)
            return Statistics(origin, destination, time, uses, lengths, float(bound))

        return cls(
            stations=pd.Index(arrays["stations"]),
            times=pd.Index(arrays["times"]),
            topics=Topics(*(arrays[f"topics_{key}"] for key in Topics._fields)),
            seed=int(arrays["seed"]),
            n_riders=int(arrays["n_riders"]),
            running=sums("running"),
            this_pass=sums("this_pass"),
            n_steps=int(arrays["n_steps"]),
            objective=arrays["objective"].tolist(),
            settled=sums("settled"),
        )


def _padded(sums: Statistics, added: tuple[int, int, int]) -> Statistics:
    origin, destination, time = (np.pad(part, ((0, n), (0, 0))) for part, n in zip(sums[:3], added, strict=True))
    return sums._replace(origin=origin, destination=destination, time=time)
