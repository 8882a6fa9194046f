"""Running a step's jobs on other processes."""

import ctypes
import os
import platform
import socket
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, ProcessPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from functools import cache, partial
from multiprocessing import get_context

import pyarrow as pa
from threadpoolctl import threadpool_limits

from cityrhythm.tasks.errors import SetupError
from cityrhythm.tasks.files import SourceFile
from cityrhythm.tasks.steps import InProcess, Pool, Progress
from cityrhythm.tasks.version import versions

_MOST_DEFAULT_WORKERS = 8
_BYTES_PER_WORKER = 2 * 2**30
_BYTES_WORTH_PROCESSES = 50 * 10**6
_MALLOC_SETTINGS = {-1: 256 * 2**20, -2: 64 * 2**20, -3: 32 * 2**20}  # M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD


class ExecutorPool:
    """Starts its workers when the first job comes, so that a run with nothing to compute starts none."""

    def __init__(self, start: Callable[[ExitStack], Executor], required: dict[str, str] | None = None) -> None:
        self._start = start
        self._required = required
        self._started = ExitStack()
        self._executor: Executor | None = None
        self._starting = threading.Lock()
        self._closed = False

    def executor(self) -> Executor:
        with self._starting:
            if self._closed:
                raise CancelledError
            self._executor = self._executor or self._start(self._started)
            return self._executor

    def map[Result](self, function: Callable[..., Result], jobs: Sequence[tuple], progress: Progress) -> list[Result]:
        # `partial` keeps Dask from searching the arguments for tasks of its own.
        futures = [self.executor().submit(_run_job, partial(function, *job), self._required) for job in jobs]
        waiting = set(futures)
        try:
            while waiting:
                finished, waiting = wait(waiting, timeout=0.5, return_when=FIRST_COMPLETED)
                if self._closed:
                    raise CancelledError
                for future in finished:
                    future.result()
                progress(1 - len(waiting) / len(futures))
        finally:
            for future in waiting:
                future.cancel()
        return [future.result() for future in futures]

    def close(self) -> None:
        with self._starting:
            self._closed = True
            self._started.close()


@contextmanager
def serverless_pool(inputs: Sequence[SourceFile]) -> Generator[Pool]:
    """For commands that open no socket: plain processes, or this one if the inputs would not repay starting them."""

    def start(stack: ExitStack) -> Executor:
        return stack.enter_context(ProcessPoolExecutor(default_workers(), get_context("spawn")))

    if sum(file.size_bytes for file in inputs) < _BYTES_WORTH_PROCESSES:
        yield InProcess()
        return
    with closing(ExecutorPool(start)) as pool:
        yield pool


def default_workers() -> int:
    """One for each core that this process may use, as far as memory allows."""
    from dask.system import CPU_COUNT
    from distributed.system import MEMORY_LIMIT

    return max(1, min(CPU_COUNT, MEMORY_LIMIT // _BYTES_PER_WORKER, _MOST_DEFAULT_WORKERS))


def use_one_thread() -> None:
    """Sums then come in one order whatever the machine, and workers do not fight over cores."""
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
    threadpool_limits(1)
    pa.set_cpu_count(1)


def _run_job[Result](job: Callable[[], Result], required: dict[str, str] | None) -> Result:
    if required and required != versions():
        raise SetupError(f"A worker on {socket.gethostname()} joined the cluster with other versions: {versions()}.")
    use_one_thread()
    _reuse_freed_memory()
    return job()


@cache
def _reuse_freed_memory() -> None:
    """Dask has glibc hand each freed array back to the system, and the next one then pays for it in page faults."""
    if platform.libc_ver()[0] == "glibc":
        for setting, n_bytes in _MALLOC_SETTINGS.items():
            ctypes.CDLL(None).mallopt(setting, n_bytes)
