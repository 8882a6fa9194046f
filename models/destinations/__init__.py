"""Where a trip will end, from the rider's earlier trips, everyone's flows and the topics."""

from cityrhythm.models.destinations.backtest import METHODS, backtest
from cityrhythm.models.destinations.log import Flows, TripLog
from cityrhythm.models.destinations.predictor import Predictor

__all__ = ["METHODS", "Flows", "Predictor", "TripLog", "backtest"]
