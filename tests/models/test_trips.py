from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cityrhythm.models import Trips
from cityrhythm.models.matching import match_rows

label = st.sampled_from(["007", "7", 7, "a", 2.5])
records = st.lists(st.tuples(label, label, label, st.integers(0, 23)), min_size=1, max_size=40)


def counted(trips):
    words = zip(
        trips.riders[trips.rider],
        trips.stations[trips.origin],
        trips.stations[trips.destination],
        trips.times[trips.time],
        strict=True,
    )
    return Counter(dict(zip(words, trips.count, strict=True)))


def build(rows):
    return Trips.from_arrays(*map(list, zip(*rows, strict=True)))


@given(records)
def test_trips_are_counted_by_label_whatever_their_order(rows):
    trips, reversed_trips = build(rows), build(rows[::-1])
    assert counted(trips) == Counter(rows)
    assert trips.riders.equals(reversed_trips.riders)
    np.testing.assert_array_equal(trips.origin, reversed_trips.origin)
    assert dict(zip(trips.riders, trips.trips_per_rider, strict=True)) == Counter(row[0] for row in rows)


@given(records)
def test_split_take_and_recode_lose_nothing(rows):
    trips = build(rows)
    kept, heldout = trips.split(0.3, random_state=0)
    assert counted(kept) + counted(heldout) == Counter(rows)
    assert counted(trips.take([0])) == Counter(row for row in rows if row[0] == trips.riders[0])
    assert counted(trips.recode(pd.Index(["new", *trips.stations[::-1]]), pd.RangeIndex(24))) == Counter(rows)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (([1], [1, 2], [1], [1]), "lengths"),
        (([], [], [], []), "no trips"),
        (([1], [None], [1], [1]), "no origin"),
        (([1], [1], [1], [1], [0.5]), "whole numbers"),
    ],
)
def test_bad_arrays_are_named(arrays, message):
    with pytest.raises(ValueError, match=message):
        Trips.from_arrays(*arrays)


def test_rows_are_matched_one_to_one_even_where_the_best_partner_is_shared():
    _, partners, cosines = match_rows([[1, 0], [1, 0.2]], [[1, 1], [2, 0]])
    assert list(partners) == [1, 0]
    assert cosines[0] == pytest.approx(1)
