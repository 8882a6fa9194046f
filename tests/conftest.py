import os
import shutil
import signal
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from benchmarks.harness import REAL_DATA
from cityrhythm.tasks.demo import write_city
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.steps import Runner
from cityrhythm.tasks.store import Store
from tests.command import ROOT, cityrhythm
from tests.flows.servers import Prefect, running

os.environ.setdefault("DO_NOT_TRACK", "1")
# A job in the background ignores Ctrl-C, and the commands that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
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


@pytest.fixture(scope="session")
def shared_tmp(tmp_path_factory):
    """One folder for all of pytest-xdist's processes."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture(scope="session", autouse=True)
def prefect_home(shared_tmp):
    """Keeps the tests away from the user's own Prefect history and server."""
    os.environ.pop("PREFECT_API_URL", None)
    os.environ["PREFECT_HOME"] = str(shared_tmp / "prefect")
    return shared_tmp / "prefect"


@pytest.fixture(scope="session")
def made_once(shared_tmp):
    """`made_once(name, make)` is a folder that `make(folder)` has filled, in whichever process asked first."""

    def find_or_make(name, make):
        folder = shared_tmp / name
        with FileLock(shared_tmp / f"{name}.lock"):
            if not (folder / "made").exists():
                folder.mkdir(exist_ok=True)
                make(folder)
                (folder / "made").touch()
        return folder

    return find_or_make


@pytest.fixture(scope="session")
def demo_run(made_once):
    return _latest(made_once("demo", lambda folder: cityrhythm("demo", "--out", folder)))


@pytest.fixture(scope="session")
def mibici_run(made_once, real_data):
    return _example_run("mibici", made_once, real_data)


@pytest.fixture(scope="session")
def auckland_run(made_once, real_data):
    return _example_run("auckland", made_once, real_data)


@pytest.fixture(scope="session")
def town(made_once):
    """A small simulated study, run once with no settings. Its results are in results/ and its log in log.txt."""

    def make(folder):
        study = write_city(folder, riders=150, stations=16, days=70)
        (folder / "log.txt").write_text(cityrhythm("run", study, "--workers", 2).stderr)

    return made_once("town", make) / "study.toml"


@pytest.fixture(scope="session")
def prefect(prefect_home):
    """`cityrhythm ui`, on the history that the tests' commands write."""
    with running("ui", "--port", 0) as ui:
        yield Prefect(ui.stdout.readline().strip())


@pytest.fixture
def study(town, tmp_path):
    """A copy of the town's files that the test may change."""
    shutil.copytree(town.parent, tmp_path / "town", ignore=shutil.ignore_patterns("results"))
    return tmp_path / "town" / "study.toml"


def _example_run(name, made_once, real_data):
    def make(folder):
        (folder / "data").symlink_to(real_data)
        cityrhythm("run", shutil.copy(ROOT / "deployments" / "studies" / f"{name}.toml", folder))

    return _latest(made_once(name, make) / "results")


def _latest(out):
    return Path(out, Folder(str(out)).read_json("latest.json")["run"])
