import pytest

from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.steps import Runner
from cityrhythm.tasks.store import Store
from tests.tasks.segments.studies import Analysed


@pytest.fixture(scope="package")
def fitted(tmp_path_factory):
    """The city under default settings."""
    return Analysed(Runner(Store(Folder(str(tmp_path_factory.mktemp("segments"))))))
