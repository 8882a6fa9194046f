"""The signatures as a run folder holds them."""

import pandas as pd

from cityrhythm.models.nmf import SparseNMF
from cityrhythm.tasks.folder import Folder

ARRAYS = "seasons/model.npz"
PARAMETERS = "seasons/model.json"


def write_model(folder: Folder, model: SparseNMF) -> None:
    folder.write_arrays(ARRAYS, model.to_arrays())
    folder.write_json(PARAMETERS, model.get_params())


def load_model(run_folder: Folder) -> SparseNMF:
    """Its signature 0 is the tables' signature 1. Its `locations_` read "STATION (MEASURE)"."""
    return SparseNMF.from_arrays(run_folder.read_arrays(ARRAYS), **run_folder.read_json(PARAMETERS))


def component_profiles(run_folder: Folder) -> dict[str, pd.DataFrame]:
    """A signature is known by its week and by its locations, which weigh the same."""
    weeks = run_folder.read_table("seasons/profiles.parquet")
    weeks["label"] = weeks["weekday"].astype(str) + " " + weeks["hour"].astype(str)
    by_hour = weeks.pivot(index="signature", columns="label", values="mean").fillna(0)
    model = load_model(run_folder)
    by_location = pd.DataFrame(model.weights_.astype(float), by_hour.index, model.locations_)
    halves = [half.div((half**2).sum(axis=1) ** 0.5, axis=0).fillna(0) for half in (by_hour, by_location)]
    return {"signatures": pd.concat(halves, axis=1)}
