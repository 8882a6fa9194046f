"""From the study's files to the canonical data."""

from cityrhythm.tasks.ingest.building import build_tables, stop_if_failed
from cityrhythm.tasks.ingest.inputs import find_inputs
from cityrhythm.tasks.ingest.reading import read_sources
from cityrhythm.tasks.steps import Runner
from cityrhythm.tasks.store import Stored
from cityrhythm.tasks.study import Study


def ingest(run: Runner, study: Study) -> Stored:
    inputs = find_inputs(study)
    rows = run(read_sources, inputs.sources)
    data = run(build_tables, rows, inputs)
    stop_if_failed(data)
    return data
