import numpy as np
import pandas as pd
import pytest

from cityrhythm.models.nmf.path import PathState, hold_out, score_point, walk_path
from cityrhythm.models.nmf.solvers import Goal, solve
from cityrhythm.models.nmf.starts import scouted_start
from cityrhythm.models.seasons.ranks import choose_point
from cityrhythm.models.simulator import simulate_counts

RANKS, BETAS = (1, 2, 4, 6), (0.0001, 0.01)


@pytest.fixture(scope="module", params=[40, 400], ids=["upward", "downward"])
def split(request):
    return hold_out(simulate_counts(672, request.param, 4, missing_share=0.05).counts, seed=0, balanced=True)


def test_the_folds_share_out_the_observed_cells():
    counts = simulate_counts(100, 10, missing_share=0.2).counts
    splits = [hold_out(counts, 3, fold, 4) for fold in range(4)]
    np.testing.assert_array_equal(sum(np.isfinite(split.heldout) for split in splits), np.isfinite(counts))
    for training, heldout in splits:
        assert not (np.isfinite(training.counts) & np.isfinite(heldout)).any()
        np.testing.assert_allclose(np.fmax(training.counts, heldout) * training.scale, counts, rtol=1e-6)


def test_warm_fits_are_as_good_as_cold_ones(split):
    *_, state = walk_path(split, RANKS, BETAS, 0.01, 0)
    assert len(state.points) == len(RANKS) * len(BETAS)
    for point in state.points:
        start = scouted_start(split.training, point.rank, np.random.default_rng(0))
        cold = score_point(split, solve(split.training, start, Goal(point.beta, 0.01, 200, 1e-4)), point.beta)
        assert point.objective <= 1.01 * cold.objective
        assert point.error <= 1.02 * cold.error  # A lower objective may trade a little error for penalty.
    assert choose_point(pd.DataFrame(state.points))[0] == 4


def test_a_path_resumes_from_any_state_to_the_same_points(split):
    *earlier, last = walk_path(split, RANKS, BETAS, 0.01, 0)
    for state in earlier:
        *_, resumed = walk_path(split, RANKS, BETAS, 0.01, 0, PathState.from_arrays(state.to_arrays()))
        assert resumed.points == last.points
