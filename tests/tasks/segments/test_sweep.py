import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from cityrhythm.models.dpmm.sampler import Sampler
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.segments import sweep
from cityrhythm.tasks.segments.evaluate import choose_resolution, explain_choice
from cityrhythm.tasks.segments.settings import SegmentSettings
from tests.models.dpmm.reference import sampler_of


def test_an_interrupted_chain_resumes_to_the_same_result(tmp_path, monkeypatch):
    sampler = sampler_of([np.random.default_rng(0).poisson(0.7, (80, 8))], [0.2], 1.0)
    labels, trace = sweep.run_sweeps(sampler, 6, Folder(str(tmp_path / "whole")))
    monkeypatch.setattr(sweep, "CHECKPOINT_SECONDS", 0)
    advance, begun = Sampler.advance, []

    def fail_once(self, labels, number):
        begun.append(number)
        if len(begun) == 4:
            raise MemoryError
        return advance(self, labels, number)

    monkeypatch.setattr(Sampler, "advance", fail_once)
    with pytest.raises(MemoryError):
        sweep.run_sweeps(sampler, 6, Folder(str(tmp_path / "cut")))
    resumed = sweep.run_sweeps(sampler, 6, Folder(str(tmp_path / "cut")))
    assert begun == [0, 1, 2, 3, 3, 4, 5]
    assert (resumed[0].tolist(), resumed[1]) == (labels.tolist(), trace)


def scores(*rows):
    table = pd.DataFrame(rows, columns=["min_size", "n_segments", "ch"])
    return table.assign(setting=1, rs=np.log(table["n_segments"]))


@pytest.mark.parametrize(("spread", "within_noise"), [(0.01, False), (1.0, True)])
def test_ch_chooses_among_readable_results_and_says_when_it_is_noise(spread, within_noise):
    points = [(10, 60, 9.0), (30, 20, 2.0), (50, 10, 2.5), (200, 2, 8.0)]
    table = choose_resolution(scores(*points, *((size, count, ch - spread) for size, count, ch in points)), (5, 40))
    assert table.loc[table["selected"], ["min_size", "ch"]].to_numpy().tolist() == [[50, 2.5]]
    assert table.loc[table["elbow"], "n_segments"].tolist() == [20]
    assert explain_choice(table, (5, 40))["within_noise"] == within_noise


def test_with_nothing_readable_the_nearest_is_chosen():
    table = choose_resolution(scores((10, 3, 1.0), (20, 2, 5.0), (30, 1, np.nan)), (5, 40))
    assert "gave 3 segments, the nearest" in explain_choice(table, (5, 40))["choice"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"min_size": 5}, "at least 10"),
        ({"min_size": 1.5}, "share between 0 and 1"),
        ({"readable": [9, 3]}, "fewest and the most"),
        ({"alpha": list(range(1, 30)), "repeats": 100}, "2,900 chains"),
    ],
)
def test_bad_settings_are_explained(settings, message):
    with pytest.raises(ValidationError, match=message):
        SegmentSettings(**settings)
