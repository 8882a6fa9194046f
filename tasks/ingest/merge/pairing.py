"""Trips from taps: an entry and the same card's next tap, if that is an exit and comes soon enough."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from cityrhythm.tasks.ingest.merge.columns import order_by, ranked
from cityrhythm.tasks.ingest.times.zones import MINUTE
from cityrhythm.tasks.ingest.values import codes


def pair_taps(taps: pa.Table, longest: np.ndarray, carried: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows of the entries and of their exits, and every tap's time. `longest` is the limit for each tap's trip."""
    rider, is_exit = codes(ranked(taps["rider"])), taps["is_exit"].to_numpy()
    time, shift = taps["time"].to_numpy().copy(), taps["shift_minutes"].to_numpy().astype(np.int64) * MINUTE
    details = [codes(ranked(taps[name])) for name in ("station", *carried) if name in taps.column_names]

    def pair(turn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        order = order_by(rider + 1, time, [turn, *details])
        this, following = order[:-1], order[1:]
        paired = ~is_exit[this] & is_exit[following] & (rider[this] == rider[following]) & (rider[this] >= 0)
        paired &= time[following] - time[this] <= longest[this]
        return this[paired], following[paired]

    # At one instant an exit comes first, as in a transfer.
    turn = (~is_exit).astype(np.int8)
    entries, exits = pair(turn)
    alone = np.ones(len(taps), bool)
    alone[entries] = alone[exits] = False
    if not (alone & is_exit).any():
        return entries, exits, time
    # An exit left alone may follow an entry of the same minute, or lie in the second pass of a repeated hour.
    turn[alone & is_exit] = 2
    moved = alone & np.where(is_exit, shift > 0, shift < 0)
    time[moved] += shift[moved]
    entries, exits = pair(turn)
    moved[entries] = moved[exits] = False
    time[moved] -= shift[moved]
    return entries, exits, time
