"""The whole analysis on Dask, from rider bags to profiles."""

import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Figure, measure
from benchmarks.segments.inputs import write_canonical
from cityrhythm.flows.network import build_graphs
from cityrhythm.flows.segments import fit_segments, update_segments
from cityrhythm.models.simulator import simulate_city
from cityrhythm.tasks.bags import bag_facts, build_bags
from cityrhythm.tasks.cluster import dask_pool
from cityrhythm.tasks.demo import write_city
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.segments.sample import sample_riders
from cityrhythm.tasks.segments.sweep import sweep_resolutions
from cityrhythm.tasks.steps import Pool, Runner
from cityrhythm.tasks.store import Store, Stored
from cityrhythm.tasks.study import load_study

STATIONS = 98


class Prepared:
    """A simulated city, taken as far as its bags and graphs."""

    def __init__(self, folder: Path, pool: Pool, n_riders: int, n_days: int, trips_per_rider: float) -> None:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:  # Its memory then goes back to the system.
            self.data = process.submit(_simulate, folder / "data", n_riders, n_days, trips_per_rider).result()
        # The network depends on the seed and the number of stations alone.
        self.study = load_study(write_city(folder, riders=10, stations=STATIONS, days=7))
        self.run = Runner(Store(Folder(str(folder / "store"))), pool)
        self.graphs, self.bags = build_graphs(self.run, self.study, self.data), self.run(build_bags, self.data)
        self.size = f"{bag_facts(self.bags).n_riders:,} simulated riders, {bag_facts(self.bags).n_trips:,} trips"

    def fit(self) -> Stored:
        return fit_segments(self.run, self.study, self.data, self.bags, self.graphs)

    def update(self, fitted: Stored) -> Stored:
        parent = Stored((fitted / "results").url, "parent")
        fitted.copy_to(parent, ["summary.json"])
        return update_segments(self.run, self.study, self.data, self.bags, self.graphs, parent)


def run() -> Iterator[Figure]:
    with TemporaryDirectory() as scratch, dask_pool(2) as pool:
        yield two_million(Path(scratch), pool)
    with TemporaryDirectory() as scratch, dask_pool(2) as pool:
        yield from papers_size(Path(scratch), pool)


def two_million(folder: Path, pool: Pool) -> Figure:
    period = (365, 134) if os.environ.get("CITYRHYTHM_BENCH_LARGE") else (30, 11)
    city = Prepared(folder, pool, 2_000_000, *period)
    fit = measure(city.fit)
    return Figure(
        "The default analysis, two workers",
        city.size,
        fit.seconds,
        quality=_outcome(fit.value),
        peak_mb=fit.peak_mb,
        target="4 GB",
        met=fit.peak_mb <= 4000,
    )


def papers_size(folder: Path, pool: Pool) -> Iterator[Figure]:
    city = Prepared(folder, pool, 50_000, 365, 134)
    fit = measure(city.fit)
    yield Figure(
        "The default analysis, two workers", city.size, fit.seconds, quality=_outcome(fit.value), peak_mb=fit.peak_mb
    )
    yield Figure("An update, two workers", city.size, measure(lambda: city.update(fit.value)).seconds)
    two = _sweep_seconds(city, Runner(Store(Folder(str(folder / "two"))), pool))
    with dask_pool(1) as single:
        one = _sweep_seconds(city, Runner(Store(Folder(str(folder / "one"))), single))
    yield Figure("The sweep on two workers", city.size, two, "one worker", one, target="1.7×", met=one >= 1.7 * two)


def _sweep_seconds(city: Prepared, run: Runner) -> float:
    settings, seed = city.study.segments, city.study.seed
    few, sample = (run(sample_riders, city.bags, settings.min_trips, size, seed) for size in (500, settings.max_riders))
    run(sweep_resolutions, few, city.graphs, settings, seed)  # Loads the kernels.
    return measure(lambda: run(sweep_resolutions, sample, city.graphs, settings, seed)).seconds


def _simulate(folder: Path, n_riders: int, n_days: int, trips_per_rider: float) -> Stored:
    city = simulate_city(n_riders, STATIONS, n_days, trips_per_rider=trips_per_rider)
    return write_canonical(folder, city.record_chunks(), city.stations)


def _outcome(fitted: Stored) -> str:
    summary = fitted.read_json("summary.json")["segments"]
    return f"K {summary['n_segments']}, agreement between seeds {summary['agreement']:.2f}"
