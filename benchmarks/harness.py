"""What every suite measures with and reports in."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

REAL_DATA = Path(os.environ.get("CITYRHYTHM_DATA", Path(__file__).parents[2] / "shared" / "data"))


@dataclass(frozen=True)
class Measured[Value]:
    value: Value
    seconds: float
    peak_mb: float
    added_mb: float


@dataclass(frozen=True)
class Figure:
    """One row of the table. `quality` says what each side reached, and `met` is computed from the measurements."""

    case: str
    input: str
    seconds: float | None = None
    peer: str = ""
    peer_seconds: float | None = None
    quality: str = ""
    peak_mb: float | None = None
    target: str = ""
    met: bool | None = None


def measure[Value](action: Callable[[], Value], own_memory: bool = True) -> Measured[Value]:
    """Wall time, and the sampled peak memory of the processes that the action starts, with or without this one's."""
    this = psutil.Process()
    bystanders = set() if own_memory else {this, *this.children(recursive=True)}
    before = _tree_mb(bystanders)
    samples, finished = [before], threading.Event()

    def watch() -> None:
        while not finished.wait(0.1):
            samples.append(_tree_mb(bystanders))

    watcher = threading.Thread(target=watch)
    watcher.start()
    started = time.perf_counter()
    try:
        value = action()
        seconds = time.perf_counter() - started
    finally:
        finished.set()
        watcher.join()
    peak = max(*samples, _tree_mb(bystanders))
    return Measured(value, seconds, peak, peak - before)


def _tree_mb(bystanders: set[psutil.Process]) -> float:
    total, this = 0, psutil.Process()
    for process in {this, *this.children(recursive=True)} - bystanders:
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total / 1e6
