"""The tables that describe the signatures."""

import numpy as np
import pandas as pd

from cityrhythm.models.seasons.days import Calendar, divide
from cityrhythm.models.seasons.profiles import name_profile, weekly_profiles


def profile_table(activity: np.ndarray, weights: np.ndarray, has_data: np.ndarray, calendar: Calendar) -> pd.DataFrame:
    """`activity` is hours × signatures, and `has_data` days × bins."""
    in_traffic = activity.reshape(*has_data.shape, -1) * weights.sum(axis=1)
    return weekly_profiles(np.where(has_data[..., None], in_traffic, np.nan), calendar)


def signature_names(
    profiles: pd.DataFrame, weights: np.ndarray, locations: pd.DataFrame, calendar: Calendar
) -> list[str]:
    """Signatures with the same week are told apart by their busiest location."""
    weeks = profiles["mean"].to_numpy().reshape(len(weights), 7, -1)
    names = [name_profile(week, calendar.weekend_days) for week in weeks]
    busiest = locations["name"].to_numpy()[weights.argmax(axis=1)]
    return [f"{name}, {place}" if names.count(name) > 1 else name for name, place in zip(names, busiest, strict=True)]


def signature_table(names: list[str], weights: np.ndarray, locations: pd.DataFrame) -> pd.DataFrame:
    top = locations.iloc[weights.argmax(axis=1)]
    table = {
        "signature": np.arange(1, len(weights) + 1),
        "name": names,
        "share": divide(weights.sum(axis=1, dtype=float), weights.sum(dtype=float)),
        "n_locations": np.bincount(weights.argmax(axis=0)[weights.any(axis=0)], minlength=len(weights)),
        "top_station": top["station"].array,
        "top_name": top["name"].array,
    }
    return pd.DataFrame(table)


def mix_table(weights: np.ndarray, locations: pd.DataFrame) -> pd.DataFrame:
    rank, n_locations = weights.shape
    return locations.iloc[np.arange(n_locations).repeat(rank)].assign(
        signature=np.tile(np.arange(1, rank + 1), n_locations),
        weight=weights.T.astype(float).ravel(),
        share=divide(weights, weights.sum(axis=0, dtype=float)).T.ravel(),
    )


def station_table(weights: np.ndarray, locations: pd.DataFrame) -> pd.DataFrame:
    """A station's measures count together."""
    by_station = pd.DataFrame(weights.T.astype(float)).groupby(locations["station"].array).sum()
    by_station = by_station[by_station.any(axis=1)]
    shares = by_station.div(by_station.sum(axis=1), axis=0).rename(columns=lambda number: f"signature_{number + 1}")
    shares.insert(0, "main_signature", by_station.to_numpy().argmax(axis=1) + 1)
    return shares.rename_axis("station").reset_index()
