"""Scoring and ranking the windows."""

from typing import Any

import numpy as np
import pandas as pd

from cityrhythm.models.seasons.disorder import Recipe, WeeklyErrors, pool_years, rank_windows, weekly_errors
from cityrhythm.tasks.errors import NotEnoughData
from cityrhythm.tasks.seasons.grid import CURVES, Search, chosen_recipe
from cityrhythm.tasks.seasons.windows import WINDOWS, compared_files
from cityrhythm.tasks.steps import Work, step
from cityrhythm.tasks.store import Stored

RANKING = {"rank": int, "tied": bool, "disorder": float, "low": float, "high": float}
BY_WINDOW = {"window": str, "season": str, **RANKING}
BY_WINDOW |= {"heldout_error": float, "noise_error": float, "mean_count": float, "n_weeks": int}
BY_SEASON = {"season": str, **RANKING, "n_windows": int}
TOO_THIN = "too little traffic to score"


@step("Seasonal disorder")
def score_disorder(work: Work, counted: Stored, windows: Stored, grid: Stored, search: Search) -> None:
    about, table = windows.read_json("windows.json"), windows.read_table(WINDOWS)
    are_counts = counted.read_json("traffic.json")["summary"]["are_counts"]
    on_grid = set(grid.read_table(CURVES, ["window"])["window"])
    files = {name: file for name, file in compared_files(windows).items() if name in on_grid}
    recipe = chosen_recipe(grid, search, whole_period=False) if files else None
    jobs = [(windows, file, about["n_weeks"], recipe, are_counts) for file in files.values()]
    outputs = zip(files, work.run_each(score_window, jobs), strict=True)
    scored = {name: output.read_arrays("errors.npz") for name, output in outputs if not output.left_out}
    scored = scored if len(scored) > 1 else {}
    thin = table["compared"] & ~table["window"].isin(scored)
    table = table.assign(compared=table["compared"] & ~thin, reason=table["reason"].mask(thin, TOO_THIN))

    errors = {name: WeeklyErrors(*arrays["weekly"]) for name, arrays in scored.items()}
    season_of = dict(zip(table["window"], table["season"], strict=True))
    by_window, by_season = _ranked(errors), _ranked_seasons(errors, season_of)
    by_window["season"] = by_window["window"].map(season_of)
    by_window["mean_count"] = [float(scored[name]["mean"]) for name in by_window["window"]]
    by_window["n_weeks"] = about["n_weeks"]
    work.out.write_table(WINDOWS, table)
    work.out.write_table("disorder.parquet", by_window.reindex(columns=list(BY_WINDOW)).astype(BY_WINDOW))
    work.out.write_table("disorder_by_season.parquet", by_season.reindex(columns=list(BY_SEASON)).astype(BY_SEASON))
    summary: dict[str, Any] = {
        "least_regular": _clear_name(by_window, 0),
        "most_regular": _clear_name(by_window, -1),
        "least_regular_season": _clear_name(by_season, 0),
        "n_windows": len(scored),
        "n_weeks": about["n_weeks"],
        "n_locations": about["n_locations"],
        "rank": recipe and recipe.rank,
        "beta": recipe and recipe.beta,
        "noise_corrected": are_counts,
        "note": _note(table, are_counts),
    }
    work.out.write_json("disorder.json", {"disorder": summary, "hemisphere": about["hemisphere"]})


@step("Disorder of a window")
def score_window(work: Work, windows: Stored, file: str, n_weeks: int, recipe: Recipe, are_counts: bool) -> None:
    counts = windows.read_arrays(file)["counts"]
    try:
        weekly = weekly_errors(counts, n_weeks, recipe, are_counts)
    except ValueError as reason:
        raise NotEnoughData(TOO_THIN) from reason
    work.out.write_arrays("errors.npz", {"weekly": np.array(weekly), "mean": np.nanmean(counts, dtype=float)})


def _ranked(errors: dict[str, WeeklyErrors]) -> pd.DataFrame:
    return rank_windows(errors) if len(errors) > 1 else pd.DataFrame(columns=["window"])


def _ranked_seasons(errors: dict[str, WeeklyErrors], season_of: dict[str, str]) -> pd.DataFrame:
    years: dict[str, list[WeeklyErrors]] = {}
    for name, weekly in errors.items():
        years.setdefault(season_of[name], []).append(weekly)
    ranked = _ranked({season: pool_years(found) for season, found in years.items()} if len(years) < len(errors) else {})
    return ranked.assign(season=ranked["window"], n_windows=[len(years[season]) for season in ranked["window"]])


def _clear_name(ranked: pd.DataFrame, position: int) -> str | None:
    return None if ranked.empty or ranked["tied"].iloc[position] else str(ranked["window"].iloc[position])


def _note(windows: pd.DataFrame, are_counts: bool) -> str | None:
    if not windows["compared"].any():
        reasons = "; ".join(f"{row.window}: {row.reason}" for row in windows.head(4).itertuples())
        return f"No two windows could be compared ({reasons}). Add data, or choose shorter windows in [windows]."
    if not are_counts:
        return "The values are not counts, so no counting noise was taken off: a quieter window may look less regular."
    return None
