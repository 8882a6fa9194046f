"""Reading and validating simulated CSV files, beside DuckDB's bare copy of them to Parquet."""

import os
import time
from collections.abc import Generator, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from multiprocessing import get_context
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pandas as pd

from benchmarks.harness import Figure, Measured, measure
from benchmarks.pipeline.commands import simulated_study
from cityrhythm.flows.ingest import ingest
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.ingest.inputs import find_inputs
from cityrhythm.tasks.ingest.reading import read_sources
from cityrhythm.tasks.pools import ExecutorPool, default_workers
from cityrhythm.tasks.steps import Runner
from cityrhythm.tasks.store import Store
from cityrhythm.tasks.study import load_study

RIDERS_FOR_20_MILLION = 160_000
PEER = "DuckDB, CSV to Parquet"


def run() -> Iterator[Figure]:
    with TemporaryDirectory() as scratch:
        study = simulated_study(Path(scratch), riders=RIDERS_FOR_20_MILLION, stations=98)
        bare = _bare_copy(study.parent / "trips")
        with _runner(study) as runner:
            began, reading = time.perf_counter(), []

            def read_and_merge() -> int:
                runner(read_sources, find_inputs(load_study(study)).sources)
                reading.append(time.perf_counter() - began)
                return _ingest(runner, study)

            whole = measure(read_and_merge)
    size = f"{whole.value:,} trips in 12 files"
    yield Figure(
        "Read and validate",
        size,
        reading[0],
        PEER,
        bare,
        "workers' start included",
        None,
        "4× the peer",
        reading[0] <= 4 * bare,
    )
    yield Figure(
        "The same, then remove repeats and write the canonical tables",
        size,
        whole.seconds,
        PEER,
        bare,
        peak_mb=whole.peak_mb,
    )
    yield _a_days_update()
    yield _wide_counts()
    if os.environ.get("CITYRHYTHM_BENCH_LARGE"):
        yield _five_times(whole)


def _five_times(small: Measured[int]) -> Figure:
    with TemporaryDirectory() as scratch:
        study = simulated_study(Path(scratch), riders=5 * RIDERS_FOR_20_MILLION, stations=98)
        with _runner(study) as runner:
            large = measure(lambda: _ingest(runner, study))
    growth = (large.seconds / large.value) / (small.seconds / small.value)
    return Figure(
        "Five times the rows, to the canonical tables",
        f"{large.value:,} trips in 12 files",
        large.seconds,
        quality=f"{growth:.2f}× the time a row",
        peak_mb=large.peak_mb,
        target="4 GB, and 1.2× the time a row",
        met=large.peak_mb <= 4000 and growth <= 1.2,
    )


def _a_days_update() -> Figure:
    with TemporaryDirectory() as scratch:
        study = simulated_study(Path(scratch), riders=50_000, stations=98)
        month = max(study.parent.glob("trips/*.csv"))
        header, *lines = month.read_text().splitlines(keepends=True)
        n_earlier = len(lines) - len(lines) // 28
        month.write_text("".join([header, *lines[:n_earlier]]))
        with _runner(study) as runner:
            first = measure(lambda: _ingest(runner, study))
            (month.parent / "today.csv").write_text("".join([header, *lines[n_earlier:]]))
            update = measure(lambda: _ingest(runner, study))
    size = f"{update.value - first.value:,} new trips after {first.value:,}"
    return Figure("A day's update, workers running", size, update.seconds, "The first run", first.seconds)


def _wide_counts() -> Figure:
    hours = pd.date_range("2024-01-01", periods=8760, freq="h", name="hour")
    counts = pd.DataFrame(np.random.default_rng(0).poisson(400, (len(hours), 2302)), hours).add_prefix("link-")
    with TemporaryDirectory() as scratch:
        study = Path(scratch, "study.toml")
        study.write_text('timezone = "UTC"\n[counts]\nfiles = ["counts/*.csv"]\ncolumns = { time = "hour" }')
        (study.parent / "counts").mkdir()
        counts.to_csv(study.parent / "counts" / "2024.csv")
        with _runner(study) as runner:
            taken = measure(lambda: _ingest(runner, study), own_memory=False)
        bare = _bare_copy(study.parent / "counts")
    size = f"{taken.value:,} hours × {counts.shape[1]:,} locations"
    return Figure(
        "Counts, a column each, to the canonical tables", size, taken.seconds, PEER, bare, peak_mb=taken.peak_mb
    )


@contextmanager
def _runner(study: Path) -> Generator[Runner]:
    pool = ExecutorPool(lambda stack: stack.enter_context(ProcessPoolExecutor(default_workers(), get_context("spawn"))))
    with closing(pool):
        yield Runner(Store(Folder(str(study.parent / "store"))), pool)
    rmtree(study.parent / "store")


def _ingest(runner: Runner, study: Path) -> int:
    [rows] = ingest(runner, load_study(study)).read_json("summary.json")["input"].values()
    return rows["read"]


def _bare_copy(folder: Path) -> float:
    """The best of two, with as many threads as we have workers, in a process whose memory is not counted as ours."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return min(process.map(_copy, [folder] * 2))


def _copy(folder: Path) -> float:
    with duckdb.connect(config={"threads": default_workers()}) as connection:
        connection.execute("SET enable_progress_bar = false")
        began = time.perf_counter()
        # Without `ignore_errors`, the files' few bad dates would stop it.
        connection.read_csv(str(folder / "*.csv"), ignore_errors=True).write_parquet(str(folder / "copy.parquet"))
        return time.perf_counter() - began
