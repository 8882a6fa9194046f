"""The window × rank × β grid, and the signatures of the point that it picks."""

import time
import warnings
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from cityrhythm.models.nmf import SparseNMF
from cityrhythm.models.nmf.path import GridPoint, PathState, hold_out, walk_path
from cityrhythm.models.seasons.days import as_hours
from cityrhythm.models.seasons.disorder import Recipe
from cityrhythm.models.seasons.ranks import ETA, choose_point, default_ranks
from cityrhythm.tasks.errors import NotEnoughData, StudyError
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.seasons.settings import WHOLE_PERIOD
from cityrhythm.tasks.seasons.stored import write_model
from cityrhythm.tasks.seasons.traffic import COUNTS, read_traffic
from cityrhythm.tasks.seasons.windows import compared_files
from cityrhythm.tasks.steps import Work, step
from cityrhythm.tasks.store import Stored

CURVES = "curves.parquet"
CHECKPOINT = "path.npz"
CHECKPOINT_SECONDS = 10
N_STARTS, FEW_CELLS = 3, 5_000_000


@dataclass(frozen=True)
class Search:
    """The settings that the fits depend on."""

    ranks: tuple[int, ...] | None
    betas: tuple[float, ...]
    balanced: bool
    seed: int


@step("Sparse NMF grid")
def fit_grid(work: Work, counted: Stored, windows: Stored, search: Search) -> None:
    # The whole period is the longest job, so it goes first.
    files = {WHOLE_PERIOD: (counted, COUNTS)} | {
        name: (windows, file) for name, file in compared_files(windows).items()
    }
    paths = work.run_each(fit_window, [(*file, search) for file in files.values()])
    if paths[0].left_out:
        raise NotEnoughData(paths[0].left_out)
    found = {name: path.read_table(CURVES) for name, path in zip(files, paths, strict=True) if not path.left_out}
    curves = pd.concat(found, names=["window"]).reset_index("window")
    whole, parts = (curves[(curves["window"] == WHOLE_PERIOD) == wanted] for wanted in (True, False))
    chosen = [
        table[(table[["rank", "beta"]] == list(choose_point(table))).all(axis=1)]
        for table in (whole, parts)
        if len(table)
    ]
    keys = ["window", "rank", "beta"]
    curves["selected"] = curves.set_index(keys).index.isin(pd.concat(chosen).set_index(keys).index)
    work.out.write_table(CURVES, curves)
    if search.ranks and max(search.ranks) > whole["rank"].max():
        work.warn(f"seasons.ranks: those above {whole['rank'].max()} exceed the hours or locations, and were left out.")


@step("Sparse NMF path")
def fit_window(work: Work, source: Stored, file: str, search: Search) -> None:
    counts = as_hours(source.read_arrays(file)["counts"])
    allowed = [rank for rank in search.ranks or default_ranks(*counts.shape) if rank <= min(counts.shape)]
    if not allowed and file == COUNTS:
        raise StudyError(
            f"seasons.ranks: {counts.shape[0]:,} hours at {counts.shape[1]:,} locations have at most "
            f"{min(counts.shape)} signatures. List a smaller rank, or leave the setting out."
        )
    try:
        split = hold_out(counts, search.seed, balanced=search.balanced)
    except ValueError as reason:
        raise NotEnoughData("there is too little traffic to fit signatures and test them") from reason
    allowed = allowed or [min(counts.shape)]
    del counts
    state = (
        PathState.from_arrays(work.checkpoints.read_arrays(CHECKPOINT)) if work.checkpoints.exists(CHECKPOINT) else None
    )
    saved = time.monotonic()
    for state in walk_path(split, allowed, search.betas, ETA, search.seed, state):  # noqa: B020
        if time.monotonic() - saved >= CHECKPOINT_SECONDS:
            work.checkpoints.write_arrays(CHECKPOINT, state.to_arrays())
            saved = time.monotonic()
    assert state
    curves = pd.DataFrame(state.points, columns=list(GridPoint._fields)).astype({"hoyer": float})
    work.out.write_table(CURVES, curves.drop(columns="objective").sort_values(["rank", "beta"]))


def chosen_recipe(grid: Folder, search: Search, whole_period: bool) -> Recipe:
    point = selected_point(grid, whole_period)
    return Recipe(int(point["rank"]), float(point["beta"]), search.balanced, search.seed)


def selected_point(grid: Folder, whole_period: bool) -> pd.Series:
    """The row chosen for the whole period, or that of one of the compared windows, which share a rank and β."""
    curves = grid.read_table(CURVES)
    return curves[curves["selected"] & ((curves["window"] == WHOLE_PERIOD) == whole_period)].iloc[0]


@step("Signatures")
def fit_signatures(work: Work, counted: Stored, grid: Stored, search: Search) -> None:
    work.map(_fit_best, [(counted, chosen_recipe(grid, search, whole_period=True), work.out)])


def _fit_best(counted: Folder, recipe: Recipe, out: Folder) -> None:
    """All cells count now, the held-out ones too."""
    traffic, (rank, beta, balanced, seed) = read_traffic(counted), recipe
    counts = pd.DataFrame(traffic.hours, columns=traffic.labels, copy=False)
    seeds = np.random.default_rng(seed).integers(2**31, size=N_STARTS if counts.size <= FEW_CELLS else 1).tolist()
    model = partial(SparseNMF, rank, beta=beta, eta=ETA, balanced=balanced, max_iter=500, tol=1e-6)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fits = [model(random_state=start).fit(counts) for start in seeds]
    write_model(out, min(fits, key=lambda fit: fit.error_))
