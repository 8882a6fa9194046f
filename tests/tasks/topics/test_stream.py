from dataclasses import replace

import numpy as np
import pytest

from cityrhythm.models import TensorLDA
from cityrhythm.tasks.steps import InProcess
from cityrhythm.tasks.store import Stored
from cityrhythm.tasks.topics import stream
from cityrhythm.tasks.topics.riders import Riders
from cityrhythm.tasks.topics.stored import load_model, write_model


class Counting(InProcess):
    """Does each job twice, as a cluster may, and is lost after some calls."""

    def __init__(self, lost_after=None):
        self.calls, self.lost_after = 0, lost_after

    def map(self, function, jobs, progress):
        if self.calls == self.lost_after:
            raise ConnectionError
        self.calls += 1
        super().map(function, jobs, progress)
        return super().map(function, jobs, progress)


@pytest.mark.parametrize("method", ["online", "batch"])
def test_an_interrupted_fit_resumes_from_its_checkpoint_to_the_same_model(fitted, run, tmp_path, method, monkeypatch):
    monkeypatch.setattr(stream, "_PARTS_PER_CHECKPOINT", 2)
    riders, model = Riders(fitted.bags, False, 0), TensorLDA((4, 4, 2), learning_method=method, random_state=0)
    model.prepare(riders.load(riders.parts[0]))
    starts = [Stored(str(tmp_path / "start"), name) for name in ("whole", "interrupted")]
    write_model(starts[0], model)
    whole, rest = Counting(), Counting()
    expected = load_model(replace(run, pool=whole)(stream.learn_topics, riders, starts[0]))
    with pytest.raises(ConnectionError):
        replace(run, pool=Counting(lost_after=3))(stream.learn_topics, riders, starts[1])
    found = load_model(replace(run, pool=rest)(stream.learn_topics, riders, starts[1]))
    assert rest.calls == whole.calls - 3
    np.testing.assert_array_equal(found.origin_topics_, expected.origin_topics_)
    assert method == "online" or (np.diff(found.objective_) >= 0).all()
