import numpy as np
import pytest

from cityrhythm.models.simulator import simulate_counts


def test_each_season_has_the_volume_peakedness_and_disorder_asked_for():
    simulated = simulate_counts(
        n_locations=40, volume={"summer": 5}, peakedness={"spring": 0}, disorder={"winter": 0.3}
    )
    rate = simulated.signatures @ simulated.weights

    for season, volume, disorder in [("winter", 30, 0.3), ("summer", 5, 0), ("autumn", 30, 0)]:
        counts, expected = simulated.counts[simulated.season == season], rate[simulated.season == season]
        beyond_poisson = ((counts - expected) ** 2 - expected).sum() / (expected**2).sum()
        assert counts.mean() == pytest.approx(volume, rel=0.05)
        assert beyond_poisson == pytest.approx(disorder**2, abs=0.01)
    assert np.ptp(rate[simulated.season == "spring"], axis=0).max() < 1e-9


@pytest.mark.parametrize("share", [0, 0.09, 0.5])
def test_the_missing_share_is_met_in_gaps(share):
    missing = np.isnan(simulate_counts(2000, 300, missing_share=share).counts)
    assert missing.mean() == pytest.approx(share, abs=0.02)
    assert (missing[1:] & missing[:-1]).sum() >= 0.9 * missing.sum()


def test_outlier_days_are_the_extremes_among_weekdays():
    simulated = simulate_counts(24 * 70, 10, n_outliers=2, holidays=False)
    days = simulated.days.assign(total=simulated.to_frame().resample("D").sum().sum(axis=1).to_numpy())
    assert days.query("day_of_week < 5").sort_values("total")["surge"].iloc[[0, -1]].tolist() == [0.25, 2.5]


def test_one_seed_gives_one_result():
    np.testing.assert_array_equal(simulate_counts(100, 5, seed=3).counts, simulate_counts(100, 5, seed=3).counts)


def test_an_unknown_season_is_refused():
    with pytest.raises(ValueError, match="winter, spring"):
        simulate_counts(disorder={"fall": 0.3})
