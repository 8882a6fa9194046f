import numpy as np
import pytest

from cityrhythm.models.seasons.disorder import Recipe, WeeklyErrors, rank_windows, weekly_errors
from cityrhythm.models.simulator import simulate_counts

N_WEEKS = 8


def ranked(seed, are_counts=True, **summer):
    """Spring is plain, and summer differs from it as asked."""
    truth = simulate_counts(150 * 24, 16, 3, seed=seed, **{name: {"summer": value} for name, value in summer.items()})
    recipe = Recipe(3, 0.001, seed=seed)
    windows = {season: truth.counts[truth.season == season][: N_WEEKS * 168] for season in ("spring", "summer")}
    errors = {season: weekly_errors(counts, N_WEEKS, recipe, are_counts) for season, counts in windows.items()}
    return rank_windows(errors).set_index("window")


@pytest.mark.parametrize("summer", [{"volume": 60}, {"peakedness": 2}], ids=str)
def test_volume_and_peakedness_tie(summer):
    assert sum(ranked(seed, **summer)["tied"].all() for seed in range(20)) >= 18


@pytest.mark.parametrize("summer", [{"volume": 60}, {"peakedness": 2}], ids=str)
def test_planted_disorder_ranks_first_even_in_the_busier_or_more_peaked_season(summer):
    tables = [ranked(seed, disorder=0.15, **summer) for seed in range(20)]
    assert sum(table["rank"].to_dict() == {"summer": 1, "spring": 2} for table in tables) >= 18
    assert np.median([table.loc["summer", "disorder"] for table in tables]) == pytest.approx(0.15, rel=0.35)


def test_without_the_correction_a_quiet_season_passes_for_disorderly():
    table = ranked(0, are_counts=False, volume=120)
    assert table["rank"].to_dict() == {"spring": 1, "summer": 2}
    assert not table["noise_error"].any()


def test_an_uncertain_window_ties_with_others_that_differ_from_each_other():
    def weeks(*errors):
        return WeeklyErrors(np.array(errors), np.zeros(4), np.ones(4), np.ones(4))

    windows = {"high": weeks(0.2, 0.21, 0.2, 0.19), "low": weeks(0.1, 0.11, 0.1, 0.09), "vague": weeks(0, 0, 0, 0.3)}
    table = rank_windows(windows)
    assert table[["window", "rank"]].to_numpy().tolist() == [["high", 1], ["low", 2], ["vague", 1]]
    assert table["tied"].all()
    assert (table["low"] <= table["disorder"]).all()
    assert (table["disorder"] <= table["high"]).all()
