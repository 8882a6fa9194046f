import os

import pytest
from hypothesis import settings

from benchmarks.harness import REAL_DATA
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.steps import Runner
from cityrhythm.tasks.store import Store

os.environ.setdefault("DO_NOT_TRACK", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def run(tmp_path):
    """Runs steps in this process, with a store of the test's own."""
    return Runner(Store(Folder(str(tmp_path / "store"))))


@pytest.fixture(scope="session")
def real_data():
    if not REAL_DATA.is_dir():
        pytest.skip("the real data sets are absent; set CITYRHYTHM_DATA to their folder")
    return REAL_DATA
