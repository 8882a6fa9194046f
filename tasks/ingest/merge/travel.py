"""The parts of the trips and events, each from the trips and taps of one share of the riders."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.ingest import canonical
from cityrhythm.tasks.ingest.merge.columns import order_by, ranked, run_starts, timestamps, write_part
from cityrhythm.tasks.ingest.merge.pairing import pair_taps
from cityrhythm.tasks.ingest.merge.repeats import count_lookalikes, find_repeats
from cityrhythm.tasks.ingest.merge.span import Span
from cityrhythm.tasks.ingest.piles import Pile, read_piles
from cityrhythm.tasks.ingest.reading import count_days
from cityrhythm.tasks.ingest.times.zones import DAY, MINUTE, midnight, to_local
from cityrhythm.tasks.ingest.values import codes

_BIN = canonical.EVENT_MINUTES * MINUTE
_MEASURES = ("arrivals", "departures")
_ARRIVALS, _DEPARTURES = range(2)


@dataclass(frozen=True)
class Travel:
    """`shortest` and `longest` are each source's limits on a trip from taps, in microseconds."""

    trips: Sequence[Pile]
    taps: Sequence[Pile]
    timezone: str
    carried: Sequence[str]
    shortest: Sequence[int]
    longest: Sequence[int]


@dataclass
class PartFacts:
    """`by_source` counts rows under (what, the source's number)."""

    n_trips: int = 0
    n_riders: int = 0
    n_lookalikes: int = 0
    stations: set[str] = field(default_factory=set)
    days: Counter[int] = field(default_factory=Counter)
    by_source: Counter[tuple[str, int]] = field(default_factory=Counter)

    def count(self, what: str, sources: np.ndarray) -> None:
        self.by_source.update({(what, source): int(n) for source, n in enumerate(np.bincount(sources)) if n})


class Events(NamedTuple):
    """`party` is the riders in each, where that may be more than one."""

    measure: int
    stations: pa.ChunkedArray
    times: np.ndarray
    party: np.ndarray | None = None


def write_travel(out: Folder, shares: Mapping[int, range], travel: Travel, span: Span) -> list[PartFacts]:
    """`shares` has each part's slots, by its number."""
    trips, taps = (read_piles(piles, list(shares.values())) for piles in (travel.trips, travel.taps))
    return [_write_part(out, *part, travel, span) for part in zip(shares, trips, taps, strict=True)]


def _write_part(
    out: Folder, number: int, trips: pa.Table | None, taps: pa.Table | None, travel: Travel, span: Span
) -> PartFacts:
    facts, tables, events = PartFacts(), [], list[Events]()
    if trips := _without_repeats(trips, facts):
        facts.n_lookalikes += count_lookalikes(trips, "start", "origin")
        events.append(Events(_DEPARTURES, trips["origin"], trips["start"].to_numpy()))
        events.append(Events(_ARRIVALS, trips["destination"], trips["end"].to_numpy()))
        tables.append(trips)
    if taps := _without_repeats(taps, facts):
        facts.n_lookalikes += count_lookalikes(taps, "time", "station")
        tables.append(_trips_from_taps(taps, travel, events, facts))
    if tables and (whole := pa.concat_tables(tables, promote_options="default")):
        write_part(out, canonical.part_name("trips", number), _trip_part(whole, travel, facts))
    if events and (part := _event_part(events, span, travel.timezone, facts)):
        write_part(out, canonical.part_name("events", number), part)
    return facts


def _without_repeats(table: pa.Table | None, facts: PartFacts) -> pa.Table | None:
    if table is None:
        return None
    repeats = find_repeats(table)
    facts.count("repeated", table["source"].to_numpy()[repeats])
    return table.filter(~repeats) if repeats.any() else table


def _trips_from_taps(taps: pa.Table, travel: Travel, events: list[Events], facts: PartFacts) -> pa.Table:
    source, is_exit = taps["source"].to_numpy(), taps["is_exit"].to_numpy()
    carried = [f"carry:{name}" for name in travel.carried if f"carry:{name}" in taps.column_names]
    entries, exits, time = pair_taps(taps, np.array(travel.longest)[source], carried)
    alone, used = np.ones(len(taps), bool), np.ones(len(taps), bool)
    alone[entries] = alone[exits] = False
    short = time[exits] - time[entries] < np.array(travel.shortest)[source[entries]]
    used[entries[short]] = used[exits[short]] = False
    entries, exits = entries[~short], exits[~short]
    for what, rows in {
        "too_short": ~used,
        "paired": entries,
        "unpaired_entries": alone & ~is_exit,
        "unpaired_exits": alone & is_exit,
    }.items():
        facts.count(what, source[rows])
    for measure, rows in {_DEPARTURES: used & ~is_exit, _ARRIVALS: used & is_exit}.items():
        events.append(Events(measure, taps["station"].filter(rows), time[rows], taps["party"].to_numpy()[rows]))
    facts.days.update(dict(count_days(to_local(time[alone], travel.timezone) // DAY)))
    ends = {"origin": taps["station"].take(entries), "destination": taps["station"].take(exits)}
    of_entry = {name: taps[name].take(entries) for name in ("rider", *carried)}
    return pa.table(ends | of_entry | {"start": time[entries], "end": time[exits]})


def _trip_part(trips: pa.Table, travel: Travel, facts: PartFacts) -> pa.Table:
    labels = {name: ranked(trips[name]) for name in ("rider", "origin", "destination")}
    for name in travel.carried:
        present = f"carry:{name}" in trips.column_names
        labels[name] = ranked(trips[f"carry:{name}"] if present else pa.nulls(len(trips), pa.string()))
    rider, *others = map(codes, labels.values())
    start, end = trips["start"].to_numpy(), trips["end"].to_numpy()
    order = order_by(np.where(rider < 0, len(trips), rider), start, [end, *others])
    columns = {name: text.take(order) for name, text in labels.items()}
    for name, times in {"start": start[order], "end": end[order]}.items():
        local = to_local(times, travel.timezone)
        columns |= {name: timestamps(times, canonical.UTC), f"local_{name}": timestamps(local, canonical.LOCAL)}
        if name == "start":
            facts.days.update(dict(count_days(local // DAY)))
    facts.n_trips, facts.n_riders = len(trips), len(labels["rider"].dictionary)
    return pa.table(columns).select([*canonical.TRIPS.names, *travel.carried])


def _event_part(events: Sequence[Events], span: Span, zone: str, facts: PartFacts) -> pa.Table:
    chunks = [chunk for some in events for chunk in some.stations.chunks]
    stations = ranked(pa.chunked_array(chunks, events[0].stations.type))
    facts.stations.update(stations.dictionary.to_pylist())
    measure = np.repeat([some.measure for some in events], [len(some.times) for some in events])
    station, time = codes(stations), np.concatenate([some.times for some in events])
    counted = (station >= 0) & (time >= midnight(span[0], zone)) & (time < midnight(span[1] + 1, zone))
    keys = ((measure << 62) + (station.astype(np.int64) << 32) + time // _BIN)[counted]
    cells = np.sort(keys)
    firsts = np.flatnonzero(run_starts(cells))
    value, cells = np.diff(firsts, append=len(cells)), cells[firsts]
    if any(some.party is not None for some in events):
        party = np.concatenate([np.ones(len(some.times), int) if some.party is None else some.party for some in events])
        groups = np.flatnonzero(party[counted] > 1)
        np.add.at(value, np.searchsorted(cells, keys[groups]), party[counted][groups] - 1)
    columns = [
        pa.DictionaryArray.from_arrays((cells >> 62).astype(np.int32), _MEASURES, safe=False),
        pa.DictionaryArray.from_arrays((cells >> 32 & 2**30 - 1).astype(np.int32), stations.dictionary, safe=False),
        timestamps((cells & 2**32 - 1) * _BIN, canonical.UTC),
        value,
    ]
    return pa.table(columns, names=canonical.EVENTS.names)
