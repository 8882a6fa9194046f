import pandas as pd
import pytest
from pydantic import ValidationError

from cityrhythm.tasks.topics.choice import choose
from cityrhythm.tasks.topics.settings import TopicSettings


def selected(*rows):
    grid = pd.DataFrame(rows, columns=["likelihood_weight", "perplexity", "pmi", "d_net", "dropped"])
    return choose(grid.assign(n_origin=2, n_destination=2, n_time=2, d_poi=float("nan")), TopicSettings())[1]


def test_the_most_coherent_near_the_best_perplexity_is_selected():
    rows = [(1, 100, 1.0, 2, False), (0.5, 104, 1.2, 1.5, False), (0.3, 104, 1.1, 1, False), (0.1, 120, 2, 0.5, False)]
    summary = selected(*rows, (0.2, 90, 3, 0.1, True))
    assert summary["likelihood_weight"] == 0.5
    assert summary["against_no_graphs"]["d_net"] == 0.75


def test_the_smoothest_wins_a_tie_on_coherence():
    assert selected((1, 100, 1.0, 2, False), (0.2, 103, 0.99, 1, False))["likelihood_weight"] == 0.2


def test_candidates_that_would_be_the_same_fit_are_tried_once():
    settings = TopicSettings(n_origin=[8, 20], likelihood_weight=0.2, origin_proximity_share=[0.1, 0.9])
    assert [len(settings.candidates(100, n_graphs)) for n_graphs in range(3)] == [2, 4, 6]
    assert {candidate.shape for candidate in settings.candidates(5, 2)} == {(5, 5, 4)}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_origin": list(range(1, 100)), "n_destination": list(range(1, 100))}, "fits, and the limit"),
        ({"n_origin": 200, "n_time": 24}, "the limit is 100,000"),
        ({"learning_method": "batch", "batch_size": 100}, "batch_size is for"),
        ({"likelihood_weight": 0}, "greater than"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValidationError, match=message):
        TopicSettings(**settings)
