"""The public tables of a model's topics."""

import numpy as np
import pandas as pd

from cityrhythm.models.lda import MODES, TensorLDA, poi_profiles
from cityrhythm.tasks.bags import HOURS
from cityrhythm.tasks.settings import SMALLEST_PUBLIC_GROUP
from cityrhythm.tasks.topics.tally import Tally

_PLACE_MODES = MODES[:2]
_CELL_COLUMNS = [f"{mode}_topic" for mode in MODES]
_NAMED_STATIONS = 3
_NAMED_HOURS_SHARE = 0.7


def public_tables(
    model: TensorLDA, tally: Tally, scores: pd.DataFrame, names: pd.Series, poi: pd.DataFrame | None
) -> dict[str, pd.DataFrame]:
    """`scores` is `topic_scores`, and `names` are those of the stations that the data has now."""
    places, hours = _places(model, names), _hours(model)
    busiest = places[places["rank"] <= _NAMED_STATIONS].groupby(["mode", "topic"], sort=False)["name"].agg(", ".join)
    topic_names = [*busiest, *(_name_hours(weights) for weights in model.time_topics_)]
    shares = np.concatenate(tally.topic_trips()) / tally.trips.sum()
    topics = scores[["mode", "topic"]].assign(name=topic_names, n_riders=tally.topic_riders, trip_share=shares)
    shown = topics[topics["n_riders"] >= SMALLEST_PUBLIC_GROUP]
    keys = shown[["mode", "topic"]]
    return {
        "topics": shown.merge(scores),
        "places": keys.merge(places),
        "hours": keys.merge(hours.assign(mode="time")).drop(columns="mode"),
        "poi": keys.merge(_poi(model, tally, poi)),
        "flows": _flows(tally),
        "clusters": _clusters(tally),
    }


def station_columns(model: TensorLDA, topics: pd.DataFrame, stations: pd.Index) -> pd.DataFrame:
    """Each station's main topics among those that are public."""
    columns = pd.DataFrame(index=stations.rename("station"))
    for mode, shown in topics[topics["mode"] != "time"].groupby("mode", sort=False):
        weights = model.topic_table(mode)[stations].to_numpy()[shown["topic"] - 1]
        trips = weights * shown[["trip_share"]].to_numpy()
        columns[f"{mode}_topic"] = shown["topic"].to_numpy()[trips.argmax(axis=0)]
        columns[f"{mode}_topic_share"] = trips.max(axis=0) / trips.sum(axis=0)
    return columns.reset_index()


def _places(model: TensorLDA, names: pd.Series) -> pd.DataFrame:
    ranked = []
    for mode in _PLACE_MODES:
        for topic, weights in model.topic_table(mode)[names.index].iterrows():
            weights = weights.sort_values(ascending=False, kind="stable") / weights.sum()
            columns = {"mode": mode, "topic": topic + 1, "rank": np.arange(len(weights)) + 1, "station": weights.index}
            ranked.append(pd.DataFrame(columns).assign(name=names[weights.index].array, weight=weights.array))
    return pd.concat(ranked, ignore_index=True)


def _hours(model: TensorLDA) -> pd.DataFrame:
    topic, time = np.indices(model.time_topics_.shape).reshape(2, -1)
    days = np.where(time < HOURS, "weekday", "weekend") if len(model.times_) > HOURS else "all"
    return pd.DataFrame({"topic": topic + 1, "days": days, "hour": time % HOURS, "weight": model.time_topics_.ravel()})


def _name_hours(weights: np.ndarray) -> str:
    """The spans of the fewest hours that hold most of a topic, such as "07–10h"."""
    order = np.argsort(-weights, kind="stable")
    main = np.zeros(len(weights), np.int8)
    main[order[: np.searchsorted(np.cumsum(weights[order]), _NAMED_HOURS_SHARE) + 1]] = 1
    phrases = []
    for days, hours in zip(("weekdays ", "weekends "), main.reshape(-1, HOURS), strict=False):
        spans = np.flatnonzero(np.diff(hours, prepend=0, append=0)).reshape(-1, 2)
        if len(spans):
            phrases.append(days * (len(main) > HOURS) + ", ".join(f"{begin:02d}–{end:02d}h" for begin, end in spans))
    return "; ".join(phrases)


def _poi(model: TensorLDA, tally: Tally, poi: pd.DataFrame | None) -> pd.DataFrame:
    rows = []
    if poi is not None and poi.index.isin(model.stations_).any():
        for mode, trips in zip(_PLACE_MODES, tally.topic_trips(), strict=False):
            topics = model.topic_table(mode)
            everyone = poi_profiles((trips @ topics).to_frame().T, poi).iloc[0]
            for (topic, category), count in poi_profiles(topics, poi).stack().items():
                rows.append((mode, topic + 1, category, count, count / (everyone[category] or np.nan)))
    types = {"mode": "str", "topic": int, "category": "str", "count": float, "lift": float}
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def _flows(tally: Tally) -> pd.DataFrame:
    public = tally.cell_riders >= SMALLEST_PUBLIC_GROUP
    flows = pd.DataFrame(np.argwhere(public) + 1, columns=_CELL_COLUMNS).assign(
        n_riders=tally.cell_riders[public], trip_share=tally.trips.sum(axis=0)[public] / tally.trips.sum()
    )
    return flows.sort_values("trip_share", ascending=False, kind="stable")


def _clusters(tally: Tally) -> pd.DataFrame:
    public = np.flatnonzero(tally.cluster_riders >= SMALLEST_PUBLIC_GROUP)
    trips = tally.trips.reshape(len(tally.trips), -1)[public]
    shown = trips * (tally.cell_riders.ravel() >= SMALLEST_PUBLIC_GROUP)
    busiest = np.unravel_index(shown.argmax(axis=1), tally.cell_riders.shape)
    clusters = pd.DataFrame(
        {
            "cluster": public + 1,
            "n_riders": tally.cluster_riders[public],
            "rider_share": tally.cluster_riders[public] / tally.cluster_riders.sum(),
            "trip_share": trips.sum(axis=1) / tally.trips.sum(),
            **{name: topic + 1 for name, topic in zip(_CELL_COLUMNS, busiest, strict=True)},
            "cell_share": shown.max(axis=1) / trips.sum(axis=1),
        }
    )
    return clusters[clusters["cell_share"] > 0]
