"""The files that [network] and [poi] name."""

from dataclasses import dataclass

import pandas as pd

from cityrhythm.tasks.files import SourceFile
from cityrhythm.tasks.network.columns import one_file
from cityrhythm.tasks.network.gtfs import Feed, find_feed, read_gtfs
from cityrhythm.tasks.network.links import Network, link_table, read_edges, read_lines
from cityrhythm.tasks.network.settings import EdgeList, LineList, PoiSettings
from cityrhythm.tasks.study import Study


@dataclass(frozen=True)
class NetworkFiles:
    """Each source with the settings that its reader takes."""

    gtfs: tuple[Feed, str, float] | None
    lines: tuple[SourceFile, LineList] | None
    edges: tuple[SourceFile, EdgeList] | None

    def read_lists(self) -> list[Network]:
        return [*([read_lines(*self.lines)] if self.lines else []), *([read_edges(*self.edges)] if self.edges else [])]

    def read(self) -> Network:
        """All sources as one network, so that a short edge list can add the walkways that lines or a feed lack."""
        networks = [*([read_gtfs(*self.gtfs)] if self.gtfs else []), *self.read_lists()]
        stops = pd.concat([network.stops for network in networks]).groupby("key").first()
        links = [network.links for network in networks]
        first_list = 1 if self.gtfs else 0
        links[first_list:] = [
            link_table(listed["from_station"].map(stops["node"]), listed["to_station"].map(stops["node"]))
            for listed in links[first_list:]
        ]
        return Network(pd.concat(links).drop_duplicates(), stops.reset_index())


def network_files(study: Study) -> NetworkFiles:
    root, network = study.root, study.network
    return NetworkFiles(
        (find_feed(root, network.gtfs), network.gtfs_column, network.walk_m) if network.gtfs else None,
        (one_file(root, network.lines.file, "network.lines.file"), network.lines) if network.lines else None,
        (one_file(root, network.edges.file, "network.edges.file"), network.edges) if network.edges else None,
    )


def poi_file(study: Study) -> tuple[SourceFile, PoiSettings] | None:
    return (one_file(study.root, study.poi.file, "poi.file"), study.poi) if study.poi else None
