"""The tables of days, hours and episodes that stand out, and what is behind them."""

import numpy as np
import pandas as pd

from cityrhythm.models.seasons.baseline import Baseline, Levels
from cityrhythm.models.seasons.days import divide
from cityrhythm.models.seasons.outliers import Scores, find_episodes, find_recoveries, score_days, score_hours
from cityrhythm.tasks.seasons.traffic import Traffic

TOP_LOCATIONS, TOP_SIGNATURES = 10, 5
RECOVERY = "recovery"


def outlier_tables(
    traffic: Traffic, baseline: Baseline, threshold: float, misfit: np.ndarray
) -> dict[str, pd.DataFrame]:
    days = _day_table(traffic, baseline, threshold).assign(misfit=misfit)
    flagged = np.flatnonzero(days["outlier"])
    dates, sign = days["date"].to_numpy()[flagged], np.sign(days["score"].to_numpy()[flagged])
    by_location = _stacked([baseline.by_location(day) for day in flagged.tolist()], len(traffic.locations))
    by_signature = Levels(*(np.nan_to_num(values[flagged, 1:]) for values in baseline.days))
    signatures = pd.DataFrame({"signature": np.arange(1, by_signature.observed.shape[1] + 1)})
    outlier_days = days.iloc[flagged].drop(columns=["outlier", "misfit"])
    return {
        "days": days,
        "outlier_days": outlier_days.assign(**_top_location(traffic, _moved(by_location, sign))),
        "outlier_locations": _largest_moves(dates, by_location, sign, traffic.locations, TOP_LOCATIONS),
        "outlier_signatures": _largest_moves(dates, by_signature, sign, signatures, TOP_SIGNATURES),
        "outlier_hours": _hour_table(traffic, baseline, threshold, days),
        "episodes": _episode_table(traffic, days, _moved(by_location, sign), _moved(by_signature, sign)),
    }


def _day_table(traffic: Traffic, baseline: Baseline, threshold: float) -> pd.DataFrame:
    scores = score_days(baseline.days, traffic.calendar, threshold, traffic.unit)
    table = _score_columns(scores, baseline.days)
    table.insert(0, "date", traffic.calendar.dates)
    recovering = find_recoveries(scores, baseline.days, threshold, traffic.unit)
    table.loc[recovering, "cause"] = RECOVERY
    table.insert(3, "outlier", (np.abs(scores.score) >= threshold) & ~recovering)
    table.insert(6, "ratio", divide(table["observed"].to_numpy(), table["expected"].to_numpy(), otherwise=np.nan))
    episodes = find_episodes(np.where(recovering, 0, scores.score), threshold)
    return table.assign(
        holiday=_holidays(traffic, np.arange(len(table))),
        episode=pd.Series(episodes, dtype="Int64").where(episodes > 0),
    )


def _hour_table(traffic: Traffic, baseline: Baseline, threshold: float, by_day: pd.DataFrame) -> pd.DataFrame:
    n_bins = traffic.counts.shape[1]
    scores = score_hours(baseline.hours, traffic.calendar, threshold, traffic.unit)
    recovery = by_day["score"].where(by_day["cause"] == RECOVERY, 0).to_numpy().repeat(n_bins)
    flagged = np.flatnonzero((np.abs(scores.score) >= threshold) & (scores.score * recovery <= 0) & (n_bins > 1))
    table = _score_columns(
        Scores(*(part[flagged] for part in scores)), Levels(*(part[flagged] for part in baseline.hours))
    )
    days, bins = np.divmod(flagged, n_bins)
    table.insert(0, "time", traffic.time_of(flagged))
    table.insert(1, "date", traffic.calendar.dates[days])
    levels = [baseline.by_location(day, slice(hour, hour + 1)) for day, hour in zip(days, bins, strict=True)]
    moved = _moved(_stacked(levels, len(traffic.locations)), np.sign(scores.score[flagged]))
    return table.assign(**_top_location(traffic, moved), holiday=_holidays(traffic, days))


def _episode_table(
    traffic: Traffic, days: pd.DataFrame, by_location: np.ndarray, by_signature: np.ndarray
) -> pd.DataFrame:
    """The last two have a row for each flagged day."""
    groups = days.groupby("episode")
    table = groups.agg(
        first_day=("date", "min"),
        last_day=("date", "max"),
        n_days=("date", "size"),
        n_outlier_days=("outlier", "sum"),
        direction=("direction", "first"),
    )
    scored = days[days["score"].notna()].groupby("episode")
    table["ratio"] = divide(scored["observed"].sum().to_numpy(), scored["expected"].sum().to_numpy(), otherwise=np.nan)
    table["peak_score"] = groups["score"].min().where(table["direction"] == "low", groups["score"].max())
    episode = days.loc[days["outlier"], "episode"].array
    locations, signatures = (
        pd.DataFrame(moved).groupby(episode).sum().to_numpy() for moved in (by_location, by_signature)
    )
    return table.assign(signature=signatures.argmax(axis=1) + 1, **_top_location(traffic, locations)).reset_index()


def _score_columns(scores: Scores, levels: Levels) -> pd.DataFrame:
    scored = scores.score == scores.score
    table = {
        "score": scores.score,
        "direction": pd.Series(np.where(scores.score < 0, "low", "high"), dtype=str).where(scored),
        "observed": levels.observed[:, 0],
        "expected": levels.expected[:, 0],
        "cause": pd.Series(np.where(scores.by_pattern, "pattern", "volume"), dtype=str).where(scored),
        "signature": pd.Series(scores.signature + 1, dtype="Int64").where(scored),
    }
    return pd.DataFrame(table)


def _holidays(traffic: Traffic, days: np.ndarray) -> pd.api.extensions.ExtensionArray:
    return pd.array([traffic.calendar.holidays.get(day) for day in days.tolist()], dtype="str")


def _stacked(levels: list[Levels], width: int) -> Levels:
    both = np.array(levels, float).reshape(-1, 2, width)
    return Levels(both[:, 0], both[:, 1])


def _moved(levels: Levels, sign: np.ndarray) -> np.ndarray:
    """How far each column went in its row's direction."""
    return np.nan_to_num(levels.observed - levels.expected) * sign[:, None]


def _top_location(traffic: Traffic, moved: np.ndarray) -> dict[str, pd.api.extensions.ExtensionArray]:
    top = traffic.locations.iloc[moved.argmax(axis=1)]
    return {"top_station": top["station"].array, "top_name": top["name"].array}


def _largest_moves(
    dates: np.ndarray, levels: Levels, sign: np.ndarray, labels: pd.DataFrame, n_top: int
) -> pd.DataFrame:
    moved = _moved(levels, sign)
    top = np.argsort(-moved, axis=1, kind="stable")[:, :n_top]
    row, place = np.nonzero(np.take_along_axis(moved, top, axis=1) > 0)
    column = top[row, place]
    observed, expected = levels.observed[row, column], levels.expected[row, column]
    table = labels.iloc[column].assign(observed=observed, expected=expected, difference=observed - expected)
    table.insert(0, "date", dates[row])
    return table
