"""The mathematics: arrays in, arrays out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cityrhythm.models.dpmm import TensorDMM, TensorDPMM
    from cityrhythm.models.graphs import StationGraph
    from cityrhythm.models.lda import TensorLDA
    from cityrhythm.models.nmf import SparseNMF
    from cityrhythm.models.trips import Trips

__all__ = ["SparseNMF", "StationGraph", "TensorDMM", "TensorDPMM", "TensorLDA", "Trips"]

_HOMES = {
    "SparseNMF": "nmf",
    "StationGraph": "graphs",
    "TensorDMM": "dpmm",
    "TensorDPMM": "dpmm",
    "TensorLDA": "lda",
    "Trips": "trips",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that nobody waits for the imports of a model they do not fit.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
