"""Steps: functions that write a folder, run at most once for the same arguments."""

import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Concatenate, Protocol

from cityrhythm.tasks.errors import NotEnoughData
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.store import Store, Stored, key_of, stored_in

type Step[**Arguments] = Callable[Concatenate[Work, Arguments], None]
type Progress = Callable[[float], None]


def step[**Arguments](title: str) -> Callable[[Step[Arguments]], Step[Arguments]]:
    """Give a step the name that people see in the terminal and the Prefect UI."""

    def name(function: Step[Arguments]) -> Step[Arguments]:
        vars(function)["title"] = title
        return function

    return name


def title_of(function: Step[...]) -> str:
    return str(vars(function)["title"])


class Pool(Protocol):
    """Where a step's jobs run."""

    def map[Result](
        self, function: Callable[..., Result], jobs: Sequence[tuple], progress: Progress
    ) -> list[Result]: ...


class InProcess:
    """Runs jobs one after another, as a step does that is already on a worker."""

    def map[Result](self, function: Callable[..., Result], jobs: Sequence[tuple], progress: Progress) -> list[Result]:
        results = []
        for job in jobs:
            results.append(function(*job))
            progress(len(results) / len(jobs))
        return results


def _unwatched(_share: float) -> None:
    pass


@dataclass(frozen=True)
class Runner:
    """`run(step, *arguments)` returns the step's output, from the store if it is there."""

    store: Store
    pool: Pool = field(default_factory=InProcess)

    def __call__[**Arguments](
        self, function: Step[Arguments], /, *arguments: Arguments.args, **_: Arguments.kwargs
    ) -> Stored:
        return self.find_or_compute(key_of(function.__name__, arguments), function, arguments)

    def find_or_compute(self, key: str, function: Step[...], arguments: tuple) -> Stored:
        return self.store.find(key) or self.compute(key, function, arguments)

    def compute(self, key: str, function: Step[...], arguments: tuple, progress: Progress = _unwatched) -> Stored:
        attempt = uuid.uuid4().hex[:12]
        home = self.store.folder / key
        inputs = list(stored_in(arguments))
        work = Work(home / attempt, home / "checkpoints", Runner(self.store, self.pool), progress, inputs)
        left_out = next((stored.left_out for stored in inputs if stored.left_out), None)
        try:
            if not left_out:
                function(work, *arguments)
        except NotEnoughData as reason:
            left_out = str(reason)
        except BaseException:
            work.out.remove()
            raise
        warnings = dict.fromkeys([*(text for stored in work.uses for text in stored.warnings), *work.warnings])
        stored = self.store.commit(key, attempt, (stored.key for stored in work.uses), warnings, left_out)
        work.checkpoints.remove()
        return stored


@dataclass
class Work:
    """What a running step is handed: `out` is its folder, and `checkpoints` outlives a crash."""

    out: Folder
    checkpoints: Folder
    runner: Runner
    progress: Progress
    uses: list[Stored]
    warnings: list[str] = field(default_factory=list)

    def warn(self, message: str) -> None:
        """Tell the user, in the terminal, the summary and the report."""
        self.warnings.append(message)

    def map[Result](self, function: Callable[..., Result], jobs: Iterable[tuple]) -> list[Result]:
        """`function(*job)` for each job on the workers, in the jobs' order. A job may run twice."""
        return self.runner.pool.map(function, list(jobs), self.progress)

    def run_each(self, function: Step[...], jobs: Iterable[tuple[Any, ...]]) -> list[Stored]:
        """Like `map`, but each job is a step of its own, so a later run or update computes only the missing ones."""
        keyed = [(key_of(function.__name__, job), job) for job in jobs]
        outputs = {key: stored for key, _ in keyed if (stored := self.runner.store.find(key))}
        missing = {key: (key, function, job) for key, job in keyed if key not in outputs}
        on_worker = Runner(self.runner.store)
        outputs |= zip(missing, self.map(on_worker.compute, missing.values()), strict=True)
        self.uses += outputs.values()
        return [outputs[key] for key, _ in keyed]
