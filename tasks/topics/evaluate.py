"""Score a finished model and write its results, after a fit or in an update."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cityrhythm.models.lda import MODES, JensenShannonKMeans, TensorLDA
from cityrhythm.tasks.bags import bag_facts
from cityrhythm.tasks.errors import NotEnoughData
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.ingest.canonical import read_stations
from cityrhythm.tasks.network.stored import load_poi
from cityrhythm.tasks.settings import SMALLEST_PUBLIC_GROUP
from cityrhythm.tasks.steps import Work, step
from cityrhythm.tasks.store import Stored
from cityrhythm.tasks.topics import stored
from cityrhythm.tasks.topics.drift import baseline, measure_drift
from cityrhythm.tasks.topics.progress import between
from cityrhythm.tasks.topics.riders import Riders
from cityrhythm.tasks.topics.sample import load_sample
from cityrhythm.tasks.topics.scores import mean_scores, topic_scores
from cityrhythm.tasks.topics.tables import public_tables, station_columns
from cityrhythm.tasks.topics.tally import Tally, gather_riders, tally_riders


@dataclass(frozen=True)
class Evidence:
    """What a model is described with."""

    data: Stored
    graphs: Stored
    riders: Riders
    sample: Stored


@step("Evaluate the topics")
def evaluate_topics(work: Work, evidence: Evidence, fitted: Stored, n_clusters: int, others: list[Stored]) -> None:
    """`others` are the fit's other steps, whose tables and summaries join the results."""
    results, draft = work.out / "results", work.out / "draft"
    fitted.copy_to(draft, [stored.MODEL])
    between(work, 0, 0.2).map(_find_centres, [(evidence, n_clusters, draft)])
    tally = tally_riders(between(work, 0.2, 0.8), evidence.riders, evidence.sample, draft)

    clusters, *topics = (np.argsort(-sizes, kind="stable") for sizes in (tally.cluster_riders, *tally.topic_trips()))
    model, centres = stored.load_model(fitted), draft.read_arrays(stored.CENTRES)["centres"]
    centres = centres.reshape(tally.trips.shape)[np.ix_(clusters, *topics)].reshape(centres.shape)
    model.learner_.renumber(topics)
    tally = tally.reordered(clusters, topics)
    _check_group_sizes(work, tally)
    stored.write_model(results, model)
    results.write_arrays(stored.CENTRES, {"centres": centres})
    results.write_arrays(stored.BASELINE, baseline(model, tally))

    summary: dict[str, Any] = {}
    for other in others:
        other.copy_to(results, [name for name in other.files() if name not in (stored.MODEL, "summary.json")])
        summary |= other.read_json("summary.json") if other.exists("summary.json") else {}
    between(work, 0.8, 1).map(_write_results, [(evidence, tally, [clusters, *topics], summary, work.out)])
    draft.remove()


@step("Evaluate the updated topics")
def evaluate_update(work: Work, evidence: Evidence, updated: Stored, parent: Stored) -> None:
    results, draft = work.out / "results", work.out / "draft"
    for folder in (results, draft):
        updated.copy_to(folder, [stored.MODEL])
        parent.copy_to(folder, [stored.CENTRES])
    updated.copy_to(results, [stored.GRID])
    parent.copy_to(results, [stored.CONVERGENCE, stored.ACCURACY, stored.BASELINE, stored.PREDICTOR])
    tally = tally_riders(between(work, 0, 0.8), evidence.riders, evidence.sample, draft)
    _check_group_sizes(work, tally)
    drift = measure_drift(parent.read_arrays(stored.BASELINE), stored.load_model(updated), tally)
    summary = updated.read_json("summary.json")
    summary["drift"] |= drift
    orders = [np.arange(size) for size in tally.trips.shape]
    between(work, 0.8, 1).map(_write_results, [(evidence, tally, orders, summary, work.out)])
    draft.remove()


def _check_group_sizes(work: Work, tally: Tally) -> None:
    hidden = tally.topic_riders < SMALLEST_PUBLIC_GROUP
    if any(mode.all() for mode in np.split(hidden, np.cumsum(tally.cell_riders.shape[:2]))):
        raise NotEnoughData(
            f"the topics have under {SMALLEST_PUBLIC_GROUP} riders each, too few to show; "
            "lower topics.n_origin or topics.n_time"
        )
    if hidden.any():
        work.warn(
            f"{hidden.sum()} of the {len(hidden)} topics have under {SMALLEST_PUBLIC_GROUP} riders, and are not shown."
        )


def _find_centres(evidence: Evidence, n_clusters: int, draft: Folder) -> None:
    training = load_sample(evidence.sample).training
    n_clusters = int(np.clip(training.n_riders // (2 * SMALLEST_PUBLIC_GROUP), 1, n_clusters))
    clusters = JensenShannonKMeans(n_clusters, random_state=evidence.riders.seed)
    clusters.fit(stored.load_model(draft).transform(training))
    draft.write_arrays(stored.CENTRES, {"centres": clusters.cluster_centers_})


def _write_results(
    evidence: Evidence, tally: Tally, orders: list[np.ndarray], summary: dict[str, Any], out: Folder
) -> None:
    results = out / "results"
    model: TensorLDA = stored.load_model(results)
    facts, scores = bag_facts(evidence.riders.bags), topic_scores(model, load_sample(evidence.sample).training)
    names = station_names(evidence.data, pd.Index(facts.stations))
    tables = public_tables(model, tally, scores, names, load_poi(evidence.graphs))
    for name, table in tables.items():
        results.write_table(f"topics/{name}.parquet", table)
    gather_riders(evidence.riders, out / "draft", results, orders[0], orders[1:])
    out.write_table("stations.parquet", station_columns(model, tables["topics"], names.index))

    perplexities = np.exp(tally.losses / tally.n_scored)
    measured = {
        "n_riders": facts.n_riders,
        "n_trips": facts.n_trips,
        "n_clusters": len(tables["clusters"]),
        "perplexity": perplexities.get("joint"),
        "perplexity_by_mode": {mode: perplexities.get(mode) for mode in MODES},
        "perplexity_without_history": perplexities.get("without_history"),
        "perplexity_own_counts": perplexities.get("own_counts"),
    }
    out.write_json("summary.json", {"topics": summary | measured | mean_scores(scores)})


def station_names(data: Folder, stations: pd.Index) -> pd.Series:
    names = read_stations(data).set_index("station")["name"].reindex(stations).astype("str")
    return names.fillna(stations.to_series())
