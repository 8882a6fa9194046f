from types import SimpleNamespace

import pytest

from cityrhythm.flows.topics import fit_topics
from cityrhythm.models.simulator import simulate_city
from cityrhythm.tasks.bags import build_bags
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.steps import Runner
from cityrhythm.tasks.store import Store
from tests.tasks.topics.inputs import as_run, study_of, write_data, write_graphs


@pytest.fixture(scope="package")
def fitted(tmp_path_factory):
    """A small simulated city in three parts, and its topics."""
    folder, city = tmp_path_factory.mktemp("topics"), simulate_city(400, 24, 90, trips_per_rider=40)
    run, records = Runner(Store(Folder(str(folder / "store")))), city.records()
    study = study_of(n_origin=[2, 6], n_time=3, likelihood_weight=[0.5, 0.05])
    data, graphs = write_data(folder, records, n_parts=3), write_graphs(folder, city)
    bags = run(build_bags, data)
    output = fit_topics(run, study, data, bags, graphs)
    summary = output.read_json("summary.json")["topics"]
    return SimpleNamespace(
        records=records,
        study=study,
        data=data,
        bags=bags,
        graphs=graphs,
        output=output,
        summary=summary,
        run=as_run(output),
    )
