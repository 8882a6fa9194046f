"""The results of a full run, and of an update against the stored signatures."""

from typing import Any

import numpy as np
import pandas as pd

from cityrhythm.models.nmf.scores import RowSums, row_sums
from cityrhythm.models.seasons.baseline import Baseline
from cityrhythm.models.seasons.carry import carry_signatures
from cityrhythm.models.seasons.drift import daily_misfit, usual_error
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.seasons.drift import changed_days, measure_drift
from cityrhythm.tasks.seasons.grid import CURVES, selected_point
from cityrhythm.tasks.seasons.outliers import outlier_tables
from cityrhythm.tasks.seasons.signatures import (
    mix_table,
    profile_table,
    signature_names,
    signature_table,
    station_table,
)
from cityrhythm.tasks.seasons.stored import ARRAYS, PARAMETERS, load_model
from cityrhythm.tasks.seasons.traffic import MASKED, Traffic, read_traffic
from cityrhythm.tasks.seasons.windows import WINDOWS
from cityrhythm.tasks.steps import Work, step
from cityrhythm.tasks.store import Stored

USUAL_ERROR = "usual_error.json"
DISORDER_TABLES = [WINDOWS, "disorder.parquet", "disorder_by_season.parquet"]
FROM_THE_FIT = [USUAL_ERROR, CURVES, "signatures.parquet", "profiles.parquet", *DISORDER_TABLES]


@step("Evaluate seasons")
def evaluate_seasons(
    work: Work, counted: Stored, grid: Stored, fitted: Stored, disorder: Stored, threshold: float
) -> None:
    traffic, model, out = read_traffic(counted), load_model(fitted), work.out / "results/seasons"
    fitted.copy_to(work.out / "results", [ARRAYS, PARAMETERS])
    grid.copy_to(out, [CURVES])
    disorder.copy_to(out, DISORDER_TABLES)

    activity, weights = model.transform(traffic.hours), model.weights_
    has_data = (traffic.counts == traffic.counts).any(axis=2)
    profiles = profile_table(activity, weights, has_data, traffic.calendar)
    names = signature_names(profiles, weights, traffic.locations, traffic.calendar)
    out.write_table("profiles.parquet", profiles)
    out.write_table("signatures.parquet", signature_table(names, weights, traffic.locations))
    sums = row_sums(traffic.hours, activity, weights)
    out.write_json(USUAL_ERROR, usual_error(sums, len(traffic.counts)))

    days, summary = _score_days(work, counted, traffic, (activity, weights), sums, threshold)
    summary |= disorder.read_json("disorder.json") | {
        "rank": model.n_components,
        "beta": model.beta,
        "error": model.error_,
        "heldout_error": selected_point(grid, whole_period=True)["heldout_error"],
        "hoyer": model.sparsity_,
        "signatures": names,
        "fitted_until": summary["last_day"],
        "new_outlier_days": _as_text(days.loc[days["outlier"], "date"]),
    }
    work.out.write_json("summary.json", {"seasons": summary})


@step("Score the new days")
def score_new_days(work: Work, counted: Stored, parent: Stored, threshold: float) -> None:
    """The signatures, their numbers and the disorder scores stay as they were fitted."""
    traffic, model, before = read_traffic(counted), load_model(parent), parent.read_json("summary.json")["seasons"]
    parent.copy_to(work.out / "results", [ARRAYS, PARAMETERS, *(f"seasons/{name}" for name in FROM_THE_FIT)])
    columns = pd.Index(model.locations_).get_indexer(traffic.labels)
    activity, weights = carry_signatures(model, traffic.hours, columns)
    known = columns >= 0
    sums = row_sums(traffic.hours if known.all() else np.where(known, traffic.hours, np.nan), activity, weights)

    days, summary = _score_days(work, counted, traffic, (activity, weights), sums, threshold)
    # Scales shift a little as days are added, and an old day that then crosses the threshold is no news.
    is_news = changed_days(days, parent.read_table("seasons/days.parquet"))
    summary["new_outlier_days"] = _as_text(days.loc[days["outlier"] & is_news, "date"])
    summary["drift"] = measure_drift(traffic, days, known, model.signatures_.shape[0], before["fitted_until"])
    work.out.write_json("summary.json", {"seasons": before | summary})


def _score_days(
    work: Work, counted: Folder, traffic: Traffic, fit: tuple[np.ndarray, np.ndarray], sums: RowSums, threshold: float
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Write what an update renews. Returns the table of days, and the summary's keys for all this."""
    out, weights = work.out / "results/seasons", fit[1]
    misfit = daily_misfit(sums, len(traffic.counts), np.array(out.read_json(USUAL_ERROR)))
    tables = outlier_tables(traffic, Baseline.of(traffic.counts, *fit, traffic.calendar), threshold, misfit)
    tables |= {"mixes": mix_table(weights, traffic.locations), "masked": counted.read_table(MASKED)}
    for name, table in tables.items():
        out.write_table(f"{name}.parquet", table)
    work.out.write_table("stations.parquet", station_table(weights, traffic.locations))
    return tables["days"], counted.read_json("traffic.json")["summary"] | {
        "n_masked": len(tables["masked"]),
        "n_days_scored": tables["days"]["score"].count(),
        "n_outlier_days": len(tables["outlier_days"]),
        "n_outlier_holidays": tables["outlier_days"]["holiday"].count(),
        "n_outlier_hours": len(tables["outlier_hours"]),
        "n_episodes": len(tables["episodes"]),
        "outlier_threshold": threshold,
    }


def _as_text(dates: pd.Series) -> list[str]:
    return list(dates.dt.strftime("%Y-%m-%d"))
