"""The steps from the network and POI files to graphs and communities."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cityrhythm.models.graphs import (
    UNKNOWN,
    StationGraph,
    count_nearby,
    find_communities,
    nearest_links,
    proximity_graph,
)
from cityrhythm.tasks.files import SourceFile
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.ingest.canonical import read_facts, read_station_list, read_stations
from cityrhythm.tasks.ingest.tables import normalise_ids
from cityrhythm.tasks.network import describe
from cityrhythm.tasks.network.joins import Joiner
from cityrhythm.tasks.network.misplaced import describe_misplaced, find_misplaced
from cityrhythm.tasks.network.poi import read_counts, read_points
from cityrhythm.tasks.network.settings import NetworkSettings, PoiSettings
from cityrhythm.tasks.network.sources import NetworkFiles
from cityrhythm.tasks.network.stored import LINKS, POI, RECIPE, load_graphs, load_poi
from cityrhythm.tasks.steps import Work, step
from cityrhythm.tasks.store import Stored

PAPERS_HOPS = 3
_MAX_DEFAULT_DENSITY = 1 / 3
_PLACE = ["latitude", "longitude"]


@dataclass(frozen=True)
class GraphInputs:
    """`network` is the output of `read_network`, where the study names one."""

    data: Stored
    network: Stored | None
    settings: NetworkSettings
    poi: tuple[SourceFile, PoiSettings] | None
    aliases: Mapping[str, str]
    seed: int


@step("Read the network")
def read_network(work: Work, files: NetworkFiles) -> None:
    [network] = work.map(NetworkFiles.read, [(files,)])
    work.out.write_table(LINKS, network.links)
    work.out.write_table("stops.parquet", network.stops)


@step("Find station communities")
def divide_stations(work: Work, inputs: GraphInputs) -> None:
    [warnings] = work.map(_write_graphs, [(work.out, inputs)])
    for warning in warnings:
        work.warn(warning)


def _write_graphs(out: Folder, inputs: GraphInputs) -> list[str]:
    warnings: list[str] = []
    stations = read_stations(inputs.data).set_index("station")[_PLACE].astype(float)
    joiner = Joiner(stations.index, read_station_list(inputs.data), inputs.aliases, warnings.append)
    recipe: dict[str, Any] = {}
    details = pd.DataFrame(index=stations.index)

    if inputs.network:
        links, stops = _listed_links(inputs.network, inputs.settings, joiner)
        nodes, details = stops["node"].to_dict(), stops[["name", *_PLACE]].reindex(stations.index)
        stations = stations.fillna(details[_PLACE])
        if len(idle := stops.index[~stops["node"].isin(links.stations)]):
            joiner.unknown(idle, "a link in the network")
    misplaced = find_misplaced(inputs.data, stations)
    warnings += describe_misplaced(misplaced)
    # Wrong coordinates would give a station the wrong neighbours and surroundings.
    stations.loc[misplaced.index[misplaced["too_fast"]], _PLACE] = float("nan")

    # Without riders or a network, nobody asked for the proximity graph and no analysis rests on it.
    quiet = not inputs.network and not read_facts(inputs.data).n_riders
    if not inputs.network:
        links = nearest_links(stations.index, stations["latitude"], stations["longitude"], inputs.settings.neighbours)
        if (
            links.n_links
            and not quiet
            and len(absent := stations.index.difference([*links.stations, *misplaced.index]))
        ):
            joiner.unknown(absent, "coordinates")
        nodes = dict(zip(links.stations, links.stations, strict=True))
    if nodes and links.n_links:
        out.write_table(LINKS, links.links().drop(columns="weight"))
        out.write_table("results/graphs/edges.parquet", proximity_graph(links, 1, nodes).links().drop(columns="weight"))
        recipe |= {"nodes": nodes, "hops": inputs.settings.hops or _default_hops(links, nodes)}

    if inputs.poi and len(counts := _poi_counts(*inputs.poi, stations, joiner)):
        out.write_table(POI, counts)
        out.write_table("results/graphs/poi.parquet", counts)
        recipe |= inputs.poi[1].model_dump(include={"min_similarity", "neighbours", "balance"})
    out.write_json(RECIPE, recipe)

    weaknesses = _write_communities(out, details.dropna(axis=1, how="all"), inputs)
    return [*warnings, *(text for name, text in weaknesses.items() if text and not (quiet and name == "proximity"))]


def _listed_links(network: Folder, settings: NetworkSettings, joiner: Joiner) -> tuple[StationGraph, pd.DataFrame]:
    """The whole network, and the stop at which each of the data's stations lies."""
    links, stops = network.read_table(LINKS), network.read_table("stops.parquet").set_index("key")
    if not settings.join_on and settings.gtfs_column == "stop_id":  # Only then are the nodes the data's own ids.
        links = links.apply(normalise_ids, aliases=joiner.aliases).dropna()
        stops["node"] = normalise_ids(stops["node"], joiner.aliases)
    graph = StationGraph.from_links(links["from_station"], links["to_station"])
    return graph, joiner.rows(stops, settings.join_on, "the network", "network")


def _default_hops(links: StationGraph, nodes: Mapping[str, str]) -> int:
    """The papers' three, or fewer in a system so small or so centred that three would join most of it."""
    for hops in range(2, PAPERS_HOPS + 1):
        try:
            too_far = proximity_graph(links, hops, nodes).density > _MAX_DEFAULT_DENSITY
        except ValueError:
            too_far = True
        if too_far:
            return hops - 1
    return PAPERS_HOPS


def _poi_counts(file: SourceFile, settings: PoiSettings, stations: pd.DataFrame, joiner: Joiner) -> pd.DataFrame:
    """Station, category and count, without zeros."""
    if settings.counts:
        table = joiner.rows(read_counts(file, settings), settings.join_on, file.name, "poi")
    else:
        points = read_points(file, settings)
        if n_blank := int(points.isna().any(axis=1).sum()):
            joiner.warn(f"{file.name}: {n_blank:,} of {len(points):,} rows lack a category or coordinates.")
        table = count_nearby(stations, points, points["category"], settings.radius_m)
        if not len(table):
            joiner.warn(f"{file.name} is not used, since no station has coordinates. Give them in [stations].")
        elif not table.any(axis=None):
            joiner.warn(
                f"{file.name} is not used, since no point lies within {settings.radius_m:g} m of a station. "
                "Check poi.latitude, poi.longitude and poi.radius_m."
            )
    counts = table.astype(float).rename_axis(index="station", columns="category").T.stack().rename("count")
    return counts[counts > 0].reset_index()[["station", "category", "count"]]


def _write_communities(out: Folder, stations: pd.DataFrame, inputs: GraphInputs) -> dict[str, str | None]:
    """Divides the graphs just as the analyses will load them. Returns what is wrong with each."""
    recipe, poi = out.read_json(RECIPE), load_poi(out)
    summary: dict[str, Any] = {"proximity": None, "function": None}
    tables, weaknesses = [], {}
    for name, source, graph in zip(summary, (LINKS, POI), load_graphs(out), strict=True):
        found = find_communities(graph, inputs.seed) if graph else pd.Series(dtype=int)
        communities = found.reindex(stations.index, fill_value=UNKNOWN)
        if out.exists(source):
            weaknesses[name] = describe.weakness(name, graph, communities)
        if graph:
            stations[f"{name}_community"] = communities
            summary[name] = describe.measures(graph, communities)
            tables.append(describe.community_table(name, graph, communities))
    if summary["proximity"]:
        summary["proximity"] |= {"source": " and ".join(inputs.settings.sources) or "nearest", "hops": recipe["hops"]}
    if summary["function"] and poi is not None:
        summary["function"] |= {"min_similarity": recipe["min_similarity"], "categories": list(poi.columns)}
        profiles = describe.function_profiles(poi, stations["function_community"])
        out.write_table("results/graphs/function_profiles.parquet", profiles)
    if tables:
        out.write_table("results/graphs/communities.parquet", pd.concat(tables))
    summary["n_words"] = len(stations.filter(like="_community").drop_duplicates()) if tables else 0
    out.write_json("summary.json", {"graphs": summary})
    out.write_table("stations.parquet", stations.reset_index())
    return weaknesses
