"""The default study on MiBici: what the graphs bring, the paper's other comparisons, and destinations."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.harness import REAL_DATA, Figure, measure
from cityrhythm.flows.ingest import ingest
from cityrhythm.flows.network import build_graphs
from cityrhythm.flows.topics import fit_topics
from cityrhythm.models import TensorLDA, Trips
from cityrhythm.models.lda import coherence, graph_distance
from cityrhythm.tasks.bags import build_bags
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.steps import Runner
from cityrhythm.tasks.store import Store
from cityrhythm.tasks.study import load_study
from cityrhythm.tasks.topics.riders import TEST, TRAIN, VALIDATION, Riders
from cityrhythm.tasks.topics.scores import mean_scores, topic_scores
from cityrhythm.tasks.topics.stored import ACCURACY, load_model
from tests.command import ROOT

NAME = "MiBici"
PLAIN_STARTS = 5


class Fitted(NamedTuple):
    results: Folder
    seconds: float
    riders: Riders
    trips: Trips

    @classmethod
    def of(cls, folder: Path) -> Fitted:
        (folder / "data").symlink_to(REAL_DATA)
        study = load_study(shutil.copy(ROOT / "deployments" / "studies" / "mibici.toml", folder))
        run = Runner(Store(Folder(str(folder / "store"))))
        data = ingest(run, study)
        bags, graphs = run(build_bags, data), build_graphs(run, study, data)
        fit = measure(lambda: fit_topics(run, study, data, bags, graphs))
        riders = Riders(bags, False, study.seed)
        columns = (data.read_table(f"trips/{part}.parquet").dropna(subset="destination") for part in riders.parts)
        table = pd.concat(columns)
        trips = Trips.from_arrays(table["rider"], table["origin"], table["destination"], table["local_start"].dt.hour)
        return cls(fit.value / "results", fit.seconds, riders, trips)


def figures(fitted: Fitted) -> Iterator[Figure]:
    yield Figure("The whole analysis, with its defaults", NAME, fitted.seconds)
    model, learned_from = load_model(fitted.results), fitted.riders.playing(fitted.trips, TRAIN, VALIDATION)
    yield _against_no_graphs(fitted, model, learned_from)
    yield from _against_decompositions(model, learned_from)
    accuracy = fitted.results.read_table(ACCURACY).set_index(["trips", "method"])
    for trips, case in (("all", "Destinations"), ("between_stations", "Destinations, without same-station returns")):
        top_1 = accuracy.loc[trips, "top_1"]
        is_met = top_1["predictor"] >= max(0.5, top_1["own_history"] + 0.04)
        yield Figure(
            case,
            f"{NAME}: {accuracy.loc[trips, 'n_trips'].max():,} trips, each rider's last fifth",
            quality="top-1: " + ", ".join(f"{method.replace('_', ' ')} {share:.1%}" for method, share in top_1.items()),
            target="50%, and 4 points over own history" if trips == "all" else "",
            met=bool(is_met) if trips == "all" else None,
        )


def _against_no_graphs(fitted: Fitted, model: TensorLDA, trips: Trips) -> Figure:
    """The best fit without graphs has the best test perplexity of several starts, and of going on from ours."""
    history, heldout = fitted.riders.split(fitted.riders.playing(fitted.trips, TEST))
    proximity, function = model.graphs_

    def scores(fit: TensorLDA) -> pd.Series:
        return pd.Series({"perplexity": fit.perplexity(heldout, history), **mean_scores(topic_scores(fit, trips))})

    plain = [TensorLDA(model.n_topics, random_state=seed) for seed in range(PLAIN_STARTS)]
    plain.append(load_model(fitted.results).set_params(warm_start=True))
    fits = (fit.set_params(likelihood_weight=1).fit(trips, proximity=proximity, function=function) for fit in plain)
    ratio = scores(model) / min(map(scores, fits), key=lambda found: found["perplexity"])
    return Figure(
        f"The selected model, at λ = {model.likelihood_weight}",
        NAME,
        peer=f"the best of {len(plain)} fits without graphs",
        quality=", ".join(f"{name} {ratio[name]:.2f}×" for name in ("d_net", "d_poi", "pmi", "perplexity")),
        target="d_net 0.5× or less, PMI 0.95× or more, perplexity 1.1× or less",
        met=bool(ratio["d_net"] <= 0.5 and ratio["pmi"] >= 0.95 and ratio["perplexity"] <= 1.1),
    )


def _against_decompositions(model: TensorLDA, trips: Trips) -> Iterator[Figure]:
    from tensorly.decomposition import non_negative_parafac_hals, non_negative_tucker

    flows = np.zeros((len(trips.stations), len(trips.stations), len(trips.times)))
    np.add.at(flows, (trips.origin, trips.destination, trips.time), trips.count)
    proximity, function = model.graphs_
    ours = measure(lambda: TensorLDA(**model.get_params()).fit(trips, proximity=proximity, function=function))

    def describe(origins: pd.DataFrame) -> str:
        pmi, d_net = coherence(origins, trips, "origin")["pmi"], graph_distance(origins, proximity)
        return f"PMI {pmi.mean():.2f}, d_net {d_net.mean():.2f}"

    decompositions = {
        "Tucker": lambda: non_negative_tucker(flows, list(model.n_topics), n_iter_max=200, random_state=0),
        "CP": lambda: non_negative_parafac_hals(flows, model.n_topics[0], random_state=0),
    }
    for name, decompose in decompositions.items():
        peer = measure(decompose)
        factor = peer.value.factors[0].T
        theirs = pd.DataFrame(factor / factor.sum(axis=1, keepdims=True), columns=trips.stations)
        reached = f"{describe(ours.value.topic_table('origin'))} against {describe(theirs)}"
        yield Figure("Origin topics", NAME, ours.seconds, f"TensorLy, non-negative {name}", peer.seconds, reached)
