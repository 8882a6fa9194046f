import itertools

import pytest

from cityrhythm.flows.ingest import ingest
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.ingest import canonical
from cityrhythm.tasks.ingest.preflight import check_sources
from cityrhythm.tasks.steps import Runner
from cityrhythm.tasks.store import Store
from cityrhythm.tasks.study import load_study


class Loaded:
    def __init__(self, data):
        self.data, self.warnings = data, "\n".join(data.warnings)
        self.input = data.read_json("summary.json")["input"]
        self.facts, self.stations = canonical.read_facts(data), canonical.read_stations(data)
        self.trips, self.events, self.counts = (
            canonical.read_whole(data, name) for name in ("trips", "events", "counts")
        )
        self.quarantine = data.read_table("results/private/quarantine.parquet")

    def fates(self, source=None):
        rows = self.input[source or next(iter(self.input))]
        return tuple(rows[fate] for fate in ("read", "kept", "excluded", "repeated", "quarantined"))

    def total(self, measure):
        return self.events["value"][self.events["measure"] == measure].sum()


@pytest.fixture(scope="session")
def load(tmp_path_factory):
    """`load(study_text, {name: content})` checks and ingests these files. Each call has a folder of its own."""
    root, numbers = tmp_path_factory.mktemp("ingest"), itertools.count()

    def write_and_ingest(study, files, zone="Europe/Berlin", max_bad_share=0.9, folder=None, docs=False):
        folder = folder or root / str(next(numbers))
        folder.mkdir(exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        settings = f'timezone = "{zone}"\nvalidation.max_bad_share = {max_bad_share}\n' if zone else ""
        (folder / "study.toml").write_text(settings + study, encoding="utf-8")
        loaded = load_study(folder / "study.toml")
        check_sources(loaded)
        with pytest.MonkeyPatch.context() as patch:
            if not docs:  # Rendering them takes longer than all the rest.
                patch.setattr("cityrhythm.tasks.ingest.building.write_data_docs", lambda *_: None)
            return Loaded(ingest(Runner(Store(Folder(str(folder / "store")))), loaded))

    return write_and_ingest
