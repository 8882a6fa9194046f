import numpy as np
import pytest

from cityrhythm.tasks.segments.names import main_hours, name_segments, rhythm


def at(*hours):
    """Trips by weekday hour, and from 24 on by weekend hour."""
    return np.bincount(hours, minlength=48)


@pytest.mark.parametrize(
    ("times", "name"),
    [
        (at(8, 17), "Commuters"),
        (at(5, 14), "Early commuters"),
        (at(35, 40, 12), "Weekend riders"),
        (at(23, 0, 1), "Night riders"),
        (at(12, 20), "Midday and evening riders"),
        (at(*range(6, 23)), None),
    ],
)
def test_rhythm(times, name):
    assert rhythm(times) == name


def test_riders_without_a_marked_rhythm_are_compared_with_everyone():
    day = at(*range(6, 23), 36)
    times = np.array([100 * day, day + at(36, 38)])
    names = name_segments(times, np.eye(2), ["Elm", "Oak"])
    assert names == ["All-day riders around Elm", "Riders around Oak, more at weekends"]


def test_a_long_second_station_appears_only_to_break_a_tie():
    first, second, third, fourth = stations = [f"{name} Street and Station Approach" for name in "ABCD"]
    ends = np.array([[9, 3, 0, 0], [9, 0, 3, 0], [0, 1, 0, 9], [0, 1, 0, 9], [9, 3, 0, 0]])
    assert name_segments(np.array([at(8, 17)] * 4 + [at(23)]), ends, stations) == [
        f"Commuters around {first} and {second}",
        f"Commuters around {first} and {third}",
        f"Commuters around {fourth} and {second} (3)",
        f"Commuters around {fourth} and {second} (4)",
        f"Night riders around {first}",
    ]


def test_main_hours_hold_half_the_trips():
    assert main_hours(at(*range(10, 16), 7, 7, 8, 32, 23, 23)) == "07:00–09:00, 23:00–24:00"
