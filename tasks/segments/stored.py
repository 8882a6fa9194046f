"""The segments as a run folder holds them."""

import numpy as np
import pandas as pd

from cityrhythm.models.dpmm import TensorDPMM
from cityrhythm.models.dpmm.mixture import Mixture
from cityrhythm.tasks.folder import Folder

MODEL = "segments/model.npz"
RECORD = "segments/model.json"
SEATS = "private/segments/seats.npz"
RIDERS = "private/riders.parquet"


def write_mixture(folder: Folder, mixture: Mixture) -> None:
    segments, seats = mixture.to_arrays()
    folder.write_arrays(MODEL, segments)
    folder.write_arrays(SEATS, seats)


def read_mixture(folder: Folder) -> Mixture:
    """A run that was shared without its private folder still has its segments."""
    return Mixture.from_arrays(folder.read_arrays(MODEL) | (folder.read_arrays(SEATS) if folder.exists(SEATS) else {}))


def load_model(run_folder: Folder) -> TensorDPMM:
    """Ready to assign riders. Its segment 0 is the tables' segment 1. Its times are the hour, plus 24 at weekends."""
    model = TensorDPMM(**run_folder.read_json(RECORD)["parameters"])
    model.mixture_ = read_mixture(run_folder)
    return model


def component_profiles(run_folder: Folder) -> dict[str, pd.DataFrame]:
    """On stations and hours, which two fits share even where their communities differ."""
    places, hours = (run_folder.read_table(f"segments/{name}.parquet") for name in ("places", "hours"))
    shares = pd.concat(
        [
            places.assign(label=places["end"] + " " + places["station"]),
            hours.assign(label=hours["days"] + " " + hours["hour"].astype(str)),
        ]
    )
    return {"segments": np.sqrt(shares.pivot(index="segment", columns="label", values="share").fillna(0.0))}
