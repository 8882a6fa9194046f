"""Memory as riders grow, and shapes that the defaults were not made on."""

import tracemalloc
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Figure, measure
from cityrhythm.flows.topics import fit_topics
from cityrhythm.models import TensorLDA
from cityrhythm.models.simulator import simulate_city
from cityrhythm.tasks.bags import bag_facts, build_bags, load_bags
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.steps import Runner
from cityrhythm.tasks.store import Store, Stored
from cityrhythm.tasks.topics.riders import Riders
from cityrhythm.tasks.topics.stored import write_model
from cityrhythm.tasks.topics.stream import learn_topics
from tests.tasks.topics.inputs import study_of, write_data, write_graphs

RIDERS_PER_PART = 3_600


def figures(folder: Path) -> Iterator[Figure]:
    run = Runner(Store(Folder(str(folder / "scale"))))
    yield _memory(run, folder)
    yield _whole_analysis(run, folder, "5,000 stations", 10_000, 5_000, 30)
    yield _whole_analysis(run, folder, "Mostly one-trip riders", 100_000, 98, 0.5)


def _whole_analysis(run: Runner, folder: Path, case: str, n_riders: int, n_stations: int, trips_each: float) -> Figure:
    city = simulate_city(n_riders, n_stations, trips_per_rider=trips_each)
    data, graphs = write_data(folder, city.records()), write_graphs(folder, city)
    bags = run(build_bags, data)
    fit = measure(lambda: fit_topics(run, study_of(), data, bags, graphs))
    summary = fit.value.read_json("summary.json")["topics"]
    return Figure(
        f"The whole analysis: {case.lower()}",
        f"simulated: {summary['n_riders']:,} riders, {summary['n_trips']:,} trips",
        fit.seconds,
        quality=f"perplexity {summary['perplexity']:,.0f}",
    )


def _memory(run: Runner, folder: Path) -> Figure:
    """One part's trips stand for every part's, under other ids, since memory does not depend on what they are."""
    bags = run(build_bags, write_data(folder, simulate_city(RIDERS_PER_PART, 98).records()))
    facts, start = bag_facts(bags), Stored(str(folder / "start"), "start")
    [part] = facts.riders_by_part
    write_model(start, TensorLDA(max_iter=1, random_state=0).partial_fit(load_bags(bags, part)))

    def peak_mb(n_parts: int) -> float:
        copies, ids = Stored(str(folder / f"copies-{n_parts}"), f"copies-{n_parts}"), bags.read_table(f"{part}.parquet")
        for number in range(n_parts):
            copies.write_arrays(f"{number}.npz", bags.read_arrays(f"{part}.npz"))
            copies.write_table(f"{number}.parquet", ids + f"-{number}")
        sizes = {str(number): facts.n_riders for number in range(n_parts)}
        copies.write_json("facts.json", facts._replace(riders_by_part=sizes)._asdict())
        tracemalloc.start()
        run(learn_topics, Riders(copies, False, 0), start)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak / 1e6

    few, many = peak_mb(14), peak_mb(140)
    return Figure(
        "Memory of an online pass",
        f"simulated: {14 * facts.n_riders:,} and {140 * facts.n_riders:,} riders",
        quality=f"{few:.1f} MB and {many:.1f} MB allocated at the peak",
        target="no more for ten times the riders (within 10%)",
        met=many <= 1.1 * few,
    )
