import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from cityrhythm.tasks.errors import SetupError
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.results.lease import Lease, hold_lease


def claim_from_elsewhere(folder, expires_in):
    claim = {"host": "elsewhere", "pid": 1, "process_started": 0, "expires": time.time() + expires_in, "flow_run": "x"}
    folder.write_json("other.json", claim)


def test_holders_never_overlap(tmp_path):
    events = []

    def hold(_):
        with hold_lease(Folder(str(tmp_path))):
            events.append("in")
            time.sleep(0.05)
            events.append("out")

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(hold, range(3)))
    assert events == ["in", "out"] * 3
    assert not list(tmp_path.iterdir())


def test_a_claim_from_another_machine_holds_until_it_expires(tmp_path):
    folder = Folder(str(tmp_path))
    lease = Lease(folder, None)
    claim_from_elsewhere(folder, 60)
    assert lease.try_to_take().host == "elsewhere"
    claim_from_elsewhere(folder, -1)
    assert lease.try_to_take() is None
    assert [claim.flow_run for claim in lease.crashed] == ["x"]


def test_a_holder_that_was_replaced_may_not_publish(tmp_path):
    with hold_lease(Folder(str(tmp_path))) as lease:
        lease.confirm()
        next(tmp_path.iterdir()).unlink()
        with pytest.raises(SetupError, match="took over"):
            lease.confirm()
