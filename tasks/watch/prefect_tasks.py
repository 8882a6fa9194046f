"""Running each step as a Prefect task."""

import errno
import time
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from prefect import get_client, get_run_logger, task
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.filters import TaskRunFilter, TaskRunFilterId
from prefect.runtime import task_run
from prefect.states import Completed, State

from cityrhythm.tasks.steps import Pool, Runner, Step, title_of
from cityrhythm.tasks.store import Store, Stored, stored_in
from cityrhythm.tasks.watch.terminal import say, showing

RETRY_DELAYS_SECONDS = [2.0, 15.0]

_PROGRESS_SECONDS = 3
_RECORDING_SECONDS = 15
_PASSING_ERRNOS = {errno.EAGAIN, errno.EBUSY, errno.EIO, errno.ESTALE, errno.ENETUNREACH, errno.EHOSTUNREACH}
# By name, since the S3 libraries are optional.
_PASSING_ERRORS = {"ConnectionError", "TimeoutError", "CommClosedError", "HTTPClientError", "FSTimeoutError"}


@dataclass(frozen=True)
class PrefectRunner(Runner):
    """Prefect records and retries the steps. Whether one needs computing is the store's call, not Prefect's cache's."""

    task_runs: list[str] = field(default_factory=list)
    _states: dict[str, State] = field(default_factory=dict)

    def find_or_compute(self, key: str, function: Step[...], arguments: tuple) -> Stored:
        title, outputs = title_of(function), []

        def run_step() -> State:
            self.task_runs.append(str(task_run.id))
            found = self.store.find(key)
            outputs.append(found or self._compute_watched(key, function, arguments))
            if outputs[-1].left_out:
                return Completed(name="Skipped", message=f"Left out: {outputs[-1].left_out}.")
            if found:
                say(f"reused  {title}", style="dim")
            return Completed(name="Cached" if found else "Completed")

        as_task = task(
            name=title,
            task_run_name=title,
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=len(RETRY_DELAYS_SECONDS),
            retry_delay_seconds=RETRY_DELAYS_SECONDS,
            retry_condition_fn=_failed_in_passing,
        )(run_step)
        upstream = [self._states[stored.key] for stored in stored_in(arguments) if stored.key in self._states]
        state = as_task(return_state=True, wait_for=upstream)
        if not state.is_completed():
            state.result()
        self._states[key] = state
        return outputs[-1]

    def wait_until_recorded(self) -> None:
        """Task states reach the server in the background, and one that is stopped too soon loses them."""
        ids = TaskRunFilter(id=TaskRunFilterId(any_=[UUID(run) for run in set(self.task_runs)]))
        deadline = time.monotonic() + _RECORDING_SECONDS
        with get_client(sync_client=True) as client:
            while time.monotonic() < deadline:
                recorded = client.read_task_runs(task_run_filter=ids)
                if sum(bool(run.state and run.state.is_final()) for run in recorded) == len(set(self.task_runs)):
                    return
                time.sleep(0.1)

    def _compute_watched(self, key: str, function: Step[...], arguments: tuple) -> Stored:
        if any(stored.left_out for stored in stored_in(arguments)):
            return self.compute(key, function, arguments)
        with showing(title_of(function)) as show:
            bar = _ProgressArtifact(title_of(function), show)
            stored = self.compute(key, function, arguments, bar.advance)
            bar.finish()
        inherited = {text for source in stored_in(arguments) for text in source.warnings}
        for text in stored.warnings:
            if text not in inherited:
                get_run_logger().warning(text)
        return stored


@contextmanager
def watched(store: Store, pool: AbstractContextManager[Pool]) -> Generator[PrefectRunner]:
    """A runner on this pool. At the end the pool closes, and then every step's state has reached the server."""
    with ExitStack() as afterwards, pool as workers:
        runner = PrefectRunner(store, workers)
        afterwards.callback(runner.wait_until_recorded)
        yield runner


class _ProgressArtifact:
    """A bar in the Prefect UI, for steps that last long enough to need one."""

    def __init__(self, title: str, show: Callable[[float], None]) -> None:
        self._title, self._show = title, show
        self._sent_at = time.monotonic()
        self._id: Any = None

    def advance(self, share: float) -> None:
        self._show(share)
        if time.monotonic() - self._sent_at < _PROGRESS_SECONDS:
            return
        self._sent_at = time.monotonic()
        if self._id:
            update_progress_artifact(self._id, 100 * share)
        else:
            self._id = create_progress_artifact(100 * share, description=self._title)

    def finish(self) -> None:
        if self._id:
            update_progress_artifact(self._id, 100)


def is_passing(error: BaseException | None) -> bool:
    """Whether a second try might succeed: a lost connection might, bad data or a full disk will not."""
    if error is None:
        return False
    kinds = {kind.__name__ for kind in type(error).__mro__}
    return (
        bool(kinds & _PASSING_ERRORS) or getattr(error, "errno", None) in _PASSING_ERRNOS or is_passing(error.__cause__)
    )


def _failed_in_passing(_task: Any, _run: Any, state: State) -> bool:
    error = state.result(raise_on_failure=False)
    return isinstance(error, BaseException) and is_passing(error)
