import shutil

import pytest

from cityrhythm.flows.analyses import analyse, carry_forward
from cityrhythm.flows.preflight import open_study
from cityrhythm.flows.session import Session
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.results.lease import hold_lease
from cityrhythm.tasks.steps import Runner


@pytest.fixture(scope="session")
def analysed():
    """`analysed(study)` is the run of a study file, made in this process with no server."""

    def make(path, update=False):
        study, output, _ = open_study(str(path))
        output.prepare()
        with hold_lease(output.leases) as lease:
            session = Session(study, output, Runner(output.store), lease)
            return carry_forward(session) if update else analyse(session)

    return make


@pytest.fixture
def public(demo_run, tmp_path):
    """A copy of the demo's run without its private folder, for the test to change."""
    return Folder(str(shutil.copytree(demo_run, tmp_path / "run", ignore=shutil.ignore_patterns("private"))))
