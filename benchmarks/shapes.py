"""Default runs on inputs of other sizes and shapes than the papers'."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Figure
from benchmarks.pipeline.commands import PAPERS_SIZE, phases, simulated_study, size_of, timed

SHAPES = {
    "Tiny": {"riders": 30, "stations": 8, "days": 21},
    "Thousands of stations": {"riders": 10_000, "stations": 3_000},
    "Mostly one-trip riders": {"riders": 500_000, "stations": 98, "trips_per_rider": 1},
    "Very long histories over many years": {"riders": 500, "stations": 98, "days": 3_650, "trips_per_rider": 3_000},
}


def run() -> Iterator[Figure]:
    for case, size in SHAPES.items():
        yield _default_run(case, size)
    if os.environ.get("CITYRHYTHM_BENCH_LARGE"):
        figure = _default_run("Ten times the papers' riders", PAPERS_SIZE | {"riders": 500_000})
        yield replace(figure, target="8 GB", met=figure.peak_mb is not None and figure.peak_mb <= 8000)


def _default_run(case: str, size: dict[str, int]) -> Figure:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        taken = timed("run", simulated_study(folder, **size), env={"PREFECT_HOME": str(folder / "prefect")})
        return Figure(
            case, size_of(folder / "results"), taken.seconds, quality=phases(taken.value), peak_mb=taken.peak_mb
        )
