"""What lies around each station."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from cityrhythm.models.graphs.proximity import on_sphere


def count_nearby(stations: pd.DataFrame, points: pd.DataFrame, category: Any, radius_m: float = 500) -> pd.DataFrame:
    """How many points of each category lie within the radius of each station: stations × categories.

    Both tables have `latitude` and `longitude`, and rows without them are left out. A point counts for every station
    that it is near.
    """
    stations = stations.dropna(subset=["latitude", "longitude"])
    centres = on_sphere(stations["latitude"], stations["longitude"])
    places = pd.DataFrame(on_sphere(points["latitude"], points["longitude"]), index=np.asarray(category)).dropna()
    counts = {
        name: KDTree(group.to_numpy()).query_ball_point(centres, radius_m, return_length=True)
        for name, group in places.groupby(level=0)
    }
    return pd.DataFrame(counts, index=stations.index)
