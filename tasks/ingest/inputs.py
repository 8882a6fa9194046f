"""From a study to the arguments of the ingest steps."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from cityrhythm.tasks.ingest.building import Building
from cityrhythm.tasks.ingest.layout import source_files
from cityrhythm.tasks.ingest.reading import SourceInput
from cityrhythm.tasks.ingest.rows.batch import Reading
from cityrhythm.tasks.ingest.station_list import station_file
from cityrhythm.tasks.study import Study

_HASHING_THREADS = 4


def find_inputs(study: Study) -> Building:
    """Sections of one kind are named `trips`, `trips_2` and so on."""
    sources, seen = [], Counter[str]()
    for source in study.sources:
        seen[source.kind] += 1
        name = source.kind if seen[source.kind] == 1 else f"{source.kind}_{seen[source.kind]}"
        # A file's rows do not depend on the pattern that found it, so listing one more file reads only that one.
        reading = Reading(source.model_copy(update={"files": ()}), study.timezone, study.period, study.stations.aliases)
        sources.append(SourceInput(name, reading, source_files(study.root, source)))
    with ThreadPoolExecutor(_HASHING_THREADS) as threads:
        list(threads.map(lambda file: file.sha256, (file for source in sources for file in source.files)))
    listed = station_file(study.root, study.stations)
    return Building(sources, study.timezone, study.stations, listed, study.validation.max_bad_share)
