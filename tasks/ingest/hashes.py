"""64-bit hashes that are the same in every process."""

import numpy as np
import pandas as pd
import pyarrow as pa

from cityrhythm.tasks.ingest.values import spread


def hash_ids(ids: pa.DictionaryArray) -> np.ndarray:
    """0 for null."""
    return spread(pd.util.hash_array(ids.dictionary.to_numpy(zero_copy_only=False), categorize=False), ids)


def mix(numbers: np.ndarray) -> np.ndarray:
    return pd.util.hash_array(numbers.view(np.uint64))


def hash_cells(name: str, cells: np.ndarray) -> np.ndarray:
    """Hashes to add up over a row's columns, in any order. An empty cell, which is 0, adds nothing."""
    salt = pd.util.hash_array(np.array([name], object))
    return mix(cells.view(np.uint64) ^ salt) - mix(salt)
