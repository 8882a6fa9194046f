import pandas as pd
import pyarrow as pa
import pytest

from cityrhythm.tasks.segments.breakdown import breakdown_table, count_usual_values


def test_a_rider_counts_under_their_usual_value():
    carried = pa.table({"rider": ["a", "a", "a", "b", None], "fare": ["adult", "senior", "senior", None, "adult"]})
    riders = pd.DataFrame({"segment": [0, 0], "n_trips": [3, 1]}, ["a", "b"])
    assert count_usual_values(carried, riders).to_numpy().tolist() == [[0, "(blank)", 1, 1], [0, "senior", 1, 3]]


@pytest.mark.parametrize(
    ("sizes", "shown"),
    [
        ([50, 10], {"a": 50, "b": 10}),
        ([50, 6, 5], {"a": 50, "(other)": 11}),
        ([50, 12, 3], {"a": 50, "b (and a few others)": 15}),
        ([50, 1], {"a (and a few others)": 51}),
        ([4, 3], {}),
    ],
)
def test_no_group_under_ten_can_be_read_or_worked_out(sizes, shown):
    counts = pd.DataFrame({"segment": 1, "value": list("abc"[: len(sizes)]), "n_riders": sizes, "n_trips": sizes})
    assert breakdown_table({"fare": counts}).set_index("value")["n_riders"].to_dict() == shown
