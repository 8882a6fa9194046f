"""From the network and POI files to graphs and communities."""

from cityrhythm.tasks.network.sources import network_files, poi_file
from cityrhythm.tasks.network.steps import GraphInputs, divide_stations, read_network
from cityrhythm.tasks.steps import Runner
from cityrhythm.tasks.store import Stored
from cityrhythm.tasks.study import Study


def build_graphs(run: Runner, study: Study, data: Stored) -> Stored:
    """Never left out, though either graph may be absent."""
    network = run(read_network, network_files(study)) if study.network.sources else None
    inputs = GraphInputs(data, network, study.network, poi_file(study), study.stations.aliases, study.seed)
    return run(divide_stations, inputs)
