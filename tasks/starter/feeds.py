"""GTFS feeds among the user's files."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.files import SourceFile
from cityrhythm.tasks.network.gtfs import Feed, find_feed, read_stops
from cityrhythm.tasks.starter.section import Section


def split_feeds(files: Sequence[SourceFile], root: str) -> tuple[list[Feed], list[SourceFile]]:
    """The feeds, zipped or unpacked, and the files that are part of none."""
    unpacked = [posixpath.dirname(file.name) for file in files if file.filename == "stop_times.txt"]
    feeds = {}
    for path in (*(file.name for file in files if file.filename.lower().endswith(".zip")), *unpacked):
        with suppress(StudyError):
            feeds[path] = find_feed(root, path or ".")
    in_feeds = [file for file in files if file.filename.endswith(".txt") and posixpath.dirname(file.name) in feeds]
    return list(feeds.values()), [file for file in files if file.name not in feeds and file not in in_feeds]


def feed_section(feed: Feed, stations: set[str]) -> Section:
    section = Section("network", "The network: a GTFS feed.", {"gtfs": feed.name})
    stops = read_stops(feed)
    matches = {column: len(stations & set(stops[column])) for column in ("stop_id", "stop_code", "stop_name")}
    if (best := max(matches, key=lambda column: matches[column])) != "stop_id":
        section.set("gtfs_column", best, "What the data calls its stops by.")
    if matches[best] < len(stations) / 2:
        section.to_do.append(f"Few of the data's stations are in {feed.name}. Set network.join_on or stations.aliases.")
    if feed.has_rows("agency.txt"):
        section.timezone = feed.read("agency.txt")["agency_timezone"].iloc[0] or None
    section.place = stops["latitude"].median(), stops["longitude"].median()
    return section
