"""Timing commands from outside, as a user meets them."""

import re
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from benchmarks.harness import Measured, measure
from cityrhythm.tasks.demo import write_city
from cityrhythm.tasks.results import open_run
from tests.command import start

# When each step began and ended, in seconds from the command's start.
type Spans = dict[str, tuple[float, float]]

# The simulated city records about 3% fewer trips than it is asked for, so this gives 6.7 million.
PAPERS_SIZE = {"riders": 50_000, "stations": 98, "trips_per_rider": 139}


def timed(*arguments: object, **options: Any) -> Measured[Spans]:
    def follow() -> Spans:
        spans, log, began = {}, [], time.perf_counter()
        with start(*arguments, **options) as command:
            for line in command.stderr:
                log.append(line)
                if done := re.fullmatch(r"done +(.*) \(([\d.]+) s\)\n", line):
                    ended = time.perf_counter() - began
                    spans[done[1]] = (ended - float(done[2]), ended)
        if command.returncode:
            raise RuntimeError("".join(log))
        return spans

    return measure(follow, own_memory=False)


def analyses_seconds(spans: Spans) -> float:
    """From the rider bags to the report: the three analyses' grids and their evaluation."""
    return spans["Write the report"][0] - spans["Gather each rider's trips"][1]


def phases(spans: Spans) -> str:
    reading = spans["Gather each rider's trips"][1]
    began, ended = spans["Write the report"]
    return f"start and reading {reading:.0f} s, analyses {analyses_seconds(spans):.0f} s, report {ended - began:.0f} s"


def simulated_study(folder: Path, **size: int) -> Path:
    """Written by another process, whose memory then goes back to the system."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(write_city, folder, **size).result()


def size_of(out: Path) -> str:
    run = open_run(out)
    trips, riders = run.summary["input"]["trips"]["read"], len(run.table("private/riders"))
    return f"{trips:,} trips, {riders:,} riders, {len(run.table('stations')):,} stations"
