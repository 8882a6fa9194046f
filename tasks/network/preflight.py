"""Faults in the network and POI files, found before any server starts."""

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.files import SourceFile
from cityrhythm.tasks.ingest.station_list import read_station_file, station_file
from cityrhythm.tasks.ingest.tables import get_column
from cityrhythm.tasks.network.gtfs import read_stops
from cityrhythm.tasks.network.poi import read_counts, read_points
from cityrhythm.tasks.network.sources import network_files, poi_file
from cityrhythm.tasks.study import Study

_POINTS_CHECKED = 10_000


def check_network(study: Study) -> list[SourceFile]:
    """Raise StudyError for a missing file, a wrong column or an empty table. Returns the files."""
    network, poi = network_files(study), poi_file(study)
    network.read_lists()
    files = [source[0] for source in (network.lines, network.edges, poi) if source]
    if network.gtfs:
        feed, key_column, _ = network.gtfs
        if read_stops(feed)[key_column].isna().all():
            raise StudyError(f"{feed.where('stops.txt')}: no stop has a {key_column}. Check network.gtfs_column.")
        feed.read("stop_times.txt", max_rows=1)
        files += dict.fromkeys(feed.files.values())
    if poi and poi[1].counts:
        read_counts(*poi)
    elif poi:
        read_points(*poi, max_rows=_POINTS_CHECKED)
    _check_joins(study)
    return files


def network_account(study: Study) -> str:
    """The size of the whole network, for a study that has no travel data yet."""
    from scipy.sparse.csgraph import connected_components  # The checks before a run have no need of SciPy.

    from cityrhythm.models.graphs import StationGraph

    links = network_files(study).read().links
    graph = StationGraph.from_links(links["from_station"], links["to_station"])
    n_pieces, _ = connected_components(graph.adjacency)
    pieces = "1 piece" if n_pieces == 1 else f"{n_pieces:,} pieces"
    return f"network: {len(graph.stations):,} stations, {graph.n_links:,} links, in {pieces}."


def _check_joins(study: Study) -> None:
    joins = {"network.join_on": study.network.join_on, "poi.join_on": study.poi.join_on if study.poi else None}
    for setting, column in joins.items():
        if column is None:
            continue
        listed = station_file(study.root, study.stations)
        if listed is None:
            raise StudyError(f"{setting} names a column of the station list, but the study has no stations.file.")
        get_column(read_station_file(listed, study.stations)[0], column, listed.name, setting)
