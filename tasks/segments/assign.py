"""Give every rider a segment and write the results, after a fit or in an update."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cityrhythm.models.dpmm.mixture import Mixture
from cityrhythm.models.dpmm.sizes import large_enough
from cityrhythm.tasks.bags import bag_facts
from cityrhythm.tasks.errors import NotEnoughData
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.ingest.canonical import read_facts, read_stations
from cityrhythm.tasks.network.stored import load_graphs
from cityrhythm.tasks.segments.breakdown import breakdown_table
from cityrhythm.tasks.segments.drift import baseline, measure_drift
from cityrhythm.tasks.segments.names import name_segments
from cityrhythm.tasks.segments.profiles import profile_tables, public_segments, station_columns
from cityrhythm.tasks.segments.settings import SegmentSettings
from cityrhythm.tasks.segments.stored import MODEL, RECORD, RIDERS, SEATS, read_mixture, write_mixture
from cityrhythm.tasks.segments.tally import Tally, tally_riders
from cityrhythm.tasks.segments.view import view_riders
from cityrhythm.tasks.settings import SMALLEST_PUBLIC_GROUP
from cityrhythm.tasks.steps import Work, step
from cityrhythm.tasks.store import Stored

_SWEEP_TABLES = ["segments/sweep.parquet", "segments/tables_by_sweep.parquet"]
_BASELINE = "segments/baseline.npz"
_VIEW = "segments/view.parquet"


@step("Assign riders and profile the segments")
def assign_riders(
    work: Work, data: Stored, bags: Stored, sample: Stored, choice: Stored, settings: SegmentSettings, seed: int
) -> None:
    results, draft = work.out / "results", work.out / "draft"
    mixture, summary = read_mixture(choice), choice.read_json("summary.json")
    while True:
        write_mixture(draft, mixture)
        tally = tally_riders(work, data, bags, draft)
        kept = large_enough(tally.n_riders, summary["min_size"])
        n_before, mixture, tally = mixture.n_segments, mixture.take(kept), tally.take(kept)
        if len(kept) == n_before:
            break
        summary["choice"] += (
            f" With every rider assigned, {n_before - len(kept)} of the sample's {n_before} segments fell short of the "
            f"minimum and joined the others, which leaves {len(kept)}."
        )
    stations = _station_names(data, bags)
    names = name_segments(tally.times.toarray(), (tally.origins + tally.destinations).toarray(), stations.tolist())
    chosen = choice.read_table(_SWEEP_TABLES[0]).query("selected").iloc[0]
    parameters = {key: chosen[key] for key in ("min_size", "alpha", "beta_place", "beta_time")}
    parameters |= {"max_iter": settings.sweeps, "min_trips": summary["min_trips"], "max_riders": settings.max_riders}
    write_mixture(results, mixture)
    results.write_json(RECORD, {"parameters": {**parameters, "random_state": seed}, "names": names})
    results.write_arrays(_BASELINE, baseline(tally))
    choice.copy_to(results, _SWEEP_TABLES)
    results.write_table(_VIEW, *work.map(view_riders, [(sample, mixture, seed)]))
    work.map(_gather_parts, [(data, draft, results, np.argsort(kept) + 1, None)])
    _describe(work.out, tally, stations, summary)


@step("Assign riders to the stored segments")
def reassign_riders(work: Work, data: Stored, bags: Stored, graphs: Stored, parent: Stored) -> None:
    results, draft = work.out / "results", work.out / "draft"
    mixture, stations = read_mixture(parent), _station_names(data, bags)
    write_mixture(draft, _with_new_stations(mixture, stations.index, graphs))
    tally = tally_riders(work, data, bags, draft)
    shown = public_segments(tally) + 1
    if not len(shown):
        raise NotEnoughData(f"no stored segment has {SMALLEST_PUBLIC_GROUP} riders left")
    if n_hidden := mixture.n_segments - len(shown):
        work.warn(f"{n_hidden} of the segments now have under {SMALLEST_PUBLIC_GROUP} riders, and are not profiled.")
    parent.copy_to(results, [MODEL, RECORD, SEATS, _BASELINE, *_SWEEP_TABLES])
    view = parent.read_table(_VIEW)
    results.write_table(_VIEW, view[view["segment"].isin(shown)])
    [moves] = work.map(_gather_parts, [(data, draft, results, np.arange(mixture.n_segments) + 1, parent)])
    drift = measure_drift(parent.read_arrays(_BASELINE), tally, mixture.vocabulary, stations.index)
    _describe(work.out, tally, stations, parent.read_json("summary.json")["segments"] | {"drift": drift | moves})


def _with_new_stations(mixture: Mixture, stations: pd.Index, graphs: Stored) -> Mixture:
    vocabulary = mixture.vocabulary
    for hops in (1, None):  # Direct neighbours first, then those within the study's own number of hops.
        if not stations.isin(vocabulary.stations).all() and (proximity := load_graphs(graphs, hops)[0]):
            vocabulary = vocabulary.with_neighbours(proximity)
    return replace(mixture, vocabulary=vocabulary)


def _station_names(data: Stored, bags: Stored) -> pd.Series:
    ids = pd.Index(bag_facts(bags).stations)
    names = read_stations(data).set_index("station")["name"].reindex(ids).astype("str")
    return names.where(names.notna() & (names != ids), "station " + ids.to_series())


def _describe(out: Folder, tally: Tally, stations: pd.Series, summary: dict[str, Any]) -> None:
    results, n_riders = out / "results", tally.n_riders.sum()
    for name, table in profile_tables(tally, results.read_json(RECORD)["names"], stations).items():
        results.write_table(f"segments/{name}.parquet", table)
    out.write_table("stations.parquet", station_columns(tally, stations.index))
    totals = {
        "n_segments": len(tally.n_riders),
        "n_riders": n_riders,
        "poor_fit_share": tally.n_poor_fits.sum() / n_riders,
    }
    out.write_json("summary.json", {"segments": summary | totals})
    out.remove("draft")


def _gather_parts(data: Stored, draft: Folder, results: Folder, numbers: np.ndarray, parent: Stored | None) -> dict:
    """Write the riders and the breakdown under the segments' public numbers. Returns what changed since `parent`."""

    def numbered(folder: Folder) -> pd.DataFrame:
        table = pd.concat([folder.read_table(name) for name in folder.children()], ignore_index=True)
        return table.assign(segment=numbers[table["segment"]])

    values = {column: numbered(draft / f"values/{number}") for number, column in enumerate(read_facts(data).carried)}
    results.write_table("segments/breakdown.parquet", breakdown_table(values))
    riders = numbered(draft / "riders")
    results.write_table(RIDERS, riders)
    if parent is None:
        return {}
    columns = ["rider", "segment"]
    now, before = pa.Table.from_pandas(riders[columns]), parent.read_arrow(RIDERS, columns)
    both = now.join(before, "rider", join_type="inner", right_suffix="_before", use_threads=False)
    n_moved = np.count_nonzero(both["segment"].to_numpy() != both["segment_before"].to_numpy())
    return {"new_riders": len(now) - len(both), "moved_share": n_moved / max(len(both), 1)}
