"""The topics as a run folder holds them."""

import pandas as pd

from cityrhythm.models.lda import MODES, TensorLDA
from cityrhythm.models.lda.learner import Learner
from cityrhythm.tasks.folder import Folder

GRID = "topics/grid.parquet"
CONVERGENCE = "topics/convergence.parquet"
ACCURACY = "topics/accuracy.parquet"
# The models are private, since a topic or a cell may be one rider's.
MODEL = "private/topics/model.npz"
BASELINE = "private/topics/baseline.npz"
RIDERS = "private/topics/riders.parquet"
FINGERPRINTS = "private/topics/fingerprints.npz"
CENTRES = "private/topics/centres.npz"
PREDICTOR = "private/topics/predictor.npz"


def write_model(folder: Folder, model: TensorLDA, name: str = MODEL) -> None:
    folder.write_arrays(name, model.to_arrays())


def load_model(run_folder: Folder, name: str = MODEL) -> TensorLDA:
    """Its topic 0 is the tables' topic 1. Its times are the hour, plus 24 at weekends if they were kept apart."""
    return TensorLDA.from_arrays(run_folder.read_arrays(name))


def load_learner(folder: Folder) -> Learner:
    """A fit in progress without its settings, from a model or from a start."""
    return Learner.from_arrays(folder.read_arrays(MODEL))


def component_profiles(run_folder: Folder) -> dict[str, pd.DataFrame]:
    model = load_model(run_folder)
    return {f"{mode} topics": model.topic_table(mode).rename(index=lambda topic: topic + 1) for mode in MODES}
