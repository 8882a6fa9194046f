"""The resolution sweep: a chain for each setting and repeat, and from each chain a partition for every minimum size."""

import time
from dataclasses import asdict, dataclass, replace
from itertools import product

import numpy as np

from cityrhythm.models.dpmm.sampler import Sampler
from cityrhythm.models.dpmm.sizes import as_count, in_sample
from cityrhythm.models.dpmm.state import Priors
from cityrhythm.models.dpmm.words import Vocabulary
from cityrhythm.models.graphs import StationGraph
from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.network.stored import load_graphs
from cityrhythm.tasks.segments.sample import load_sample, split_sample
from cityrhythm.tasks.segments.settings import SegmentSettings
from cityrhythm.tasks.settings import SMALLEST_PUBLIC_GROUP
from cityrhythm.tasks.steps import Work, step
from cityrhythm.tasks.store import Stored

# Segments come out about half as large again as the minimum, so these give from about 27 down to 6.
_DEFAULT_SHARES = (0.025, 0.03, 0.04, 0.05, 0.065, 0.08, 0.1)
_CHECKPOINT = "chain.npz"
CHECKPOINT_SECONDS = 10.0


@dataclass(frozen=True)
class Setting:
    """A graph setting of None is the study's own."""

    places: str
    hops: int | None
    min_similarity: float | None
    alpha: float
    beta_place: float
    beta_time: float

    @property
    def betas(self) -> tuple[float, float, float]:
        return self.beta_place, self.beta_place, self.beta_time


@step("Sweep the segments' resolution")
def sweep_resolutions(work: Work, sample: Stored, graphs: Stored, settings: SegmentSettings, seed: int) -> None:
    facts = sample.read_json("facts.json")
    min_sizes = _min_sizes(work, settings, facts["n_riders"], facts["n_represented"])
    sampled = [in_sample(size, facts["n_sampled"], facts["n_represented"]) for size in min_sizes]
    [grid] = work.map(_grid, [(graphs, settings)])
    points = list(product(range(len(grid)), range(settings.repeats)))
    jobs = [(sample, graphs, grid[number], sampled, settings.sweeps, seed, repeat) for number, repeat in points]
    for (number, repeat), chain in zip(points, work.run_each(run_chain, jobs), strict=True):
        chain.copy_to(work.out / chain_name(number, repeat))
    plan = {"settings": [asdict(setting) for setting in grid], "repeats": settings.repeats, "min_sizes": min_sizes}
    work.out.write_json("plan.json", plan)


def chain_name(setting: int, repeat: int) -> str:
    return f"chains/{setting}-{repeat}"


@step("Run one chain")
def run_chain(
    work: Work,
    sample: Stored,
    graphs: Stored,
    setting: Setting,
    min_sizes: list[int],
    n_sweeps: int,
    seed: int,
    repeat: int,
) -> None:
    """Writes, for each size, `blind` labels that never saw the held-out trips, and `labels` settled on all trips."""
    trips = load_sample(sample)
    vocabulary = Vocabulary.of(trips, *_graphs_for(graphs, setting.places, setting.hops, setting.min_similarity), seed)
    if vocabulary.n_words[0] == 1:  # A single community would say nothing about place.
        vocabulary = Vocabulary.of(trips)
    priors = Priors.of(vocabulary.n_words, setting.betas)
    is_sample = trips.n_riders < sample.read_json("facts.json")["n_represented"]
    whole = Sampler(vocabulary.encode(trips), priors, setting.alpha, seed + (repeat << 32), is_sample)
    training = replace(whole, riders=vocabulary.encode(split_sample(sample)[0]))
    tables, trace = run_sweeps(training, n_sweeps, work.checkpoints)
    blind = list(map(training.settle, training.disband(tables, min_sizes), min_sizes, strict=True))
    labels = list(map(whole.settle, blind, min_sizes, strict=True))
    partitions = {"blind": np.array(blind, np.int32), "labels": np.array(labels, np.int32)}
    work.out.write_arrays("chain.npz", {**partitions, "trace": trace, "place": vocabulary.place})


def run_sweeps(sampler: Sampler, n_sweeps: int, checkpoints: Folder) -> tuple[np.ndarray, list[int]]:
    labels, trace = sampler.unseated(), []
    if checkpoints.exists(_CHECKPOINT):
        saved = checkpoints.read_arrays(_CHECKPOINT)
        labels, trace = saved["labels"], saved["trace"].tolist()
    saved_at = time.monotonic()
    for number in range(len(trace), n_sweeps):
        labels = sampler.advance(labels, number)
        trace.append(labels.max() + 1)
        if time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
            checkpoints.write_arrays(_CHECKPOINT, {"labels": labels, "trace": trace})
            saved_at = time.monotonic()
    return labels, trace


def _min_sizes(work: Work, settings: SegmentSettings, n_riders: int, n_represented: int) -> list[int]:
    wanted, among = (settings.min_size, n_riders) if settings.min_size else (_DEFAULT_SHARES, n_represented)
    sizes = sorted({max(as_count(size, among), SMALLEST_PUBLIC_GROUP) for size in wanted})
    possible = [size for size in sizes if size <= n_riders]
    if possible != sizes:
        problem = f"segments.min_size asks for segments of {sizes[len(possible)]:,} riders, and there are {n_riders:,}"
        if not possible:
            raise StudyError(f"{problem} in all. Lower it in the study file, or give a share such as 0.05.")
        work.warn(f"{problem} in all. Only the smaller sizes were tried.")
    return possible


def _graphs_for(
    graphs: Stored, places: str, hops: int | None, min_similarity: float | None
) -> tuple[StationGraph | None, StationGraph | None]:
    return load_graphs(graphs, hops, min_similarity) if places == "communities" else (None, None)


def _grid(graphs: Stored, settings: SegmentSettings) -> list[Setting]:
    """Every combination, less those that differ only in the setting of a graph that is not there."""
    vocabularies: list[tuple[str, int | None, float | None]] = []
    for places, hops, similarity in product(
        settings.places, settings.hops or [None], settings.min_similarity or [None]
    ):
        proximity, function = _graphs_for(graphs, places, hops, similarity)
        words = "communities" if proximity or function else "stations"
        vocabularies.append((words, hops if proximity else None, similarity if function else None))
    priors = list(product(settings.alpha, settings.beta_place, settings.beta_time))
    return list(dict.fromkeys(Setting(*words, *prior) for words, prior in product(vocabularies, priors)))
