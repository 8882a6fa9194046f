"""A batch's cells by role, and what becomes of each row."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cityrhythm.expectations.rules import RULES, UNKNOWN
from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.ingest import values
from cityrhythm.tasks.ingest.columns import plain_name
from cityrhythm.tasks.ingest.hashes import hash_cells, hash_ids, mix
from cityrhythm.tasks.ingest.layout import Layout
from cityrhythm.tasks.ingest.limits import MAX_LOCATIONS, check_locations
from cityrhythm.tasks.ingest.piles import slots_of
from cityrhythm.tasks.ingest.settings import Filter, Period, Source
from cityrhythm.tasks.ingest.sheets import Batch, Sheet, is_remark, rows_of_data
from cityrhythm.tasks.ingest.times.intervals import Clocks
from cityrhythm.tasks.ingest.times.parse import TimeReader, Times
from cityrhythm.tasks.ingest.times.zones import DAY, NO_TIME, day_number

QUARANTINE = pa.schema({"row": pa.int64(), "reason": pa.string(), "values": pa.string()})
NO_STATION = "no station"
TOO_SHORT = "shorter than the shortest trip"

_ROW_NUMBERS = re.compile(r"|unnamed\d+")
_MOST_REMARKS = 100
_YEAR_STARTS = np.arange("1900", "2200", dtype="M8[Y]").astype("M8[D]").astype(np.int64)
_YEAR_OF_DAY = np.repeat(np.arange(1900, 2199, dtype=np.int16), np.diff(_YEAR_STARTS))


@dataclass(frozen=True)
class Reading:
    """All that reading a file depends on, besides the file."""

    source: Source
    timezone: str
    period: Period
    aliases: Mapping[str, str]


@dataclass
class Tally:
    """Rows by reason. `checked` and `failed` count what the rules saw: rows, or single counts in a table of counts."""

    read: int = 0
    checked: int = 0
    excluded: Counter[str] = field(default_factory=Counter)
    quarantined: Counter[str] = field(default_factory=Counter)
    failed: Counter[str] = field(default_factory=Counter)
    warned: Counter[str] = field(default_factory=Counter)

    def add(self, other: Mapping) -> None:
        self.read += other["read"]
        self.checked += other["checked"]
        for name in ("excluded", "quarantined", "failed", "warned"):
            getattr(self, name).update(other[name])


@dataclass(frozen=True)
class Records:
    """What a batch gives: `table` for a pile, with the local day of each record and the hash that repeats share."""

    table: pa.Table
    kept: np.ndarray
    days: np.ndarray
    hashes: np.ndarray
    places: pa.Table | None = None
    clocks: Clocks | None = None


class Rows:
    """`open` marks the rows not yet excluded or quarantined. `warnings` name no file, so each shows once."""

    def __init__(self, batch: Batch, sheet: Sheet, layout: Layout, reading: Reading, times: TimeReader) -> None:
        self.batch, self.sheet, self.layout, self.reading, self.times = batch, sheet, layout, reading, times
        self.open = rows_of_data(batch, sheet.header)
        self.tally = Tally(read=int(self.open.sum()))
        self.quarantine = QUARANTINE.empty_table()
        self.warnings: list[str] = []
        self.is_rounded = np.zeros(len(batch), bool)

    def has(self, role: str) -> bool:
        return role in self.layout.roles

    def columns(self, role: str) -> list[pa.Array]:
        return [self.batch.cells[position] for position in self.layout.roles[role]]

    def text(self, role: str) -> pa.Array:
        """A role's cells. Those made of several columns are joined, and empty if all the parts are."""
        if len(columns := self.columns(role)) == 1:
            return columns[0]
        parts = [values.on_distinct(values.clean_ids, column).fill_null("") for column in columns]
        joined = pc.binary_join_element_wise(*parts, values.JOINER)
        return pc.if_else(pc.equal(joined, values.JOINER * (len(parts) - 1)), "", joined)

    def ids(self, role: str) -> pa.DictionaryArray:
        """Null for codes such as NA too, which would otherwise make one rider of many."""
        if not self.has(role):
            return pa.DictionaryArray.from_arrays(pa.nulls(len(self.batch), pa.int32()), pa.array([], pa.string()))
        return self._coded(role, lambda text: values.blank_where(values.among(text, values.NO_VALUE), text), {})

    def stations(self, role: str) -> tuple[pa.DictionaryArray, np.ndarray]:
        """Station ids, and where the study's `no_station` codes stand. Those are null among the ids."""
        source = self.reading.source
        nowhere = (*source.no_station, "", "NA") if source.is_tides else source.no_station
        ids = self._coded(
            role, lambda text: values.blank_where(values.is_one_of(text, nowhere), text), self.reading.aliases
        )
        return ids, values.is_one_of(self.text(role), nowhere)

    def _coded(self, role: str, blank: Callable[[pa.Array], pa.Array], aliases: Mapping[str, str]) -> pa.Array:
        ids = values.recode(lambda text: values.clean_ids(blank(text), aliases), self.text(role))
        if (rounded := values.is_rounded(ids.dictionary)).any():
            self.is_rounded |= values.spread(rounded, ids)
        return ids

    def limit_locations(self, role: str, ids: pa.DictionaryArray) -> None:
        """Counted among the selected rows, since a filter may be what brings a file within the limit."""
        if len(ids.dictionary) > MAX_LOCATIONS:
            where = f"{self.sheet.name}, {self.reading.source.kind}.columns.{role}"
            check_locations(len(ids.indices.filter(self.open).drop_null().unique()), where)

    def numbers(self, text: pa.Array) -> np.ndarray:
        source = self.reading.source
        decimal = "." if self.sheet.typed and not source.decimal else source.decimal
        return values.to_numbers(text, decimal or values.decimal_mark(text, self.sheet.name, f"{source.kind}.decimal"))

    def require_clock(self, times: Times, role: str) -> None:
        """Dates alone would put every trip at midnight."""
        if (times.clock == NO_TIME).all() and (times.day != NO_TIME).sum() > 1:
            raise StudyError(
                f"{self.sheet.name}: {self.reading.source.kind}.columns.{role} has dates but no time of day. "
                f'If that is in another column, name both, as in {role} = ["Date", "Time"].'
            )

    def exclude(self, unwanted: np.ndarray, reason: str) -> None:
        # A broken row's cells are in the wrong columns, so they decide nothing.
        if n_rows := int((unwanted := unwanted & self.open & ~self.batch.broken).sum()):
            self.tally.excluded[reason] += n_rows
            self.open &= ~unwanted

    def select(self, local: np.ndarray) -> None:
        """Leave out totals and notes, and what the study's filters and period do not want."""
        source, period = self.reading.source, self.reading.period
        remarks = np.zeros(len(local), bool)
        for row in np.flatnonzero(self.open & (local == NO_TIME))[-_MOST_REMARKS:]:
            remarks[row] = is_remark(self.batch, row)
        self.exclude(remarks, "a total or a note")
        for name, wanted in source.include.items():
            self.exclude(~self._matches(name, wanted), f"left out by include.{name}")
        for name, unwanted in source.exclude.items():
            self.exclude(self._matches(name, unwanted), f"left out by exclude.{name}")
        if period.start:
            self.exclude((local != NO_TIME) & (local < day_number(period.start) * DAY), "before the period")
        if period.end:
            self.exclude(local >= (day_number(period.end) + 1) * DAY, "after the period")

    def _matches(self, name: str, test: Filter) -> np.ndarray:
        text = self.text(f"filter:{name}")
        if test.values:
            return values.is_one_of(text, test.values)
        numbers = self.numbers(text)
        if (np.isnan(numbers) & self.open & ~self.batch.broken & ~values.among(text, values.NO_VALUE)).any():
            self.warnings.append(f'"{name}" has cells that are not numbers, which are taken to be outside its range.')
        return (numbers >= (-np.inf if test.min is None else test.min)) & (
            numbers <= (np.inf if test.max is None else test.max)
        )

    def common_facts(self, local: np.ndarray) -> dict[str, np.ndarray]:
        year = _YEAR_OF_DAY.take(local // DAY - _YEAR_STARTS[0], mode="clip")
        year[local == NO_TIME] = UNKNOWN
        return {
            "fits_header": ~self.batch.broken,
            "has_time": local != NO_TIME,
            "year": year,
            "ids_are_whole": ~self.is_rounded,
        }

    def validate(
        self, facts: Mapping[str, np.ndarray], checked: np.ndarray, row_of: np.ndarray | None = None
    ) -> np.ndarray:
        """Quarantine the rows that break a rule, and say which records passed. `row_of` is for several to a row."""
        from cityrhythm.expectations.suites import validate

        if not checked.any():
            return checked.copy()
        kind = self.reading.source.kind
        case, broken = validate(kind, {fact: known[checked] for fact, known in facts.items()})
        stops = broken & ~np.array([rule.warns for rule in RULES[kind]])
        first_broken, n_records = np.where(stops.any(axis=1), stops.argmax(axis=1), -1), np.bincount(case)
        self.tally.checked += len(case)
        for number, rule in enumerate(RULES[kind]):
            cases = broken[:, number] & (first_broken < 0) if rule.warns else first_broken == number
            if cases.any():
                (self.tally.warned if rule.warns else self.tally.failed)[rule.reason] += int(n_records[cases].sum())
        passed = checked.copy()
        if stops.any():
            failed = first_broken[case] >= 0
            records = np.flatnonzero(checked)[failed]
            passed[records] = False
            self._quarantine(records, first_broken[case[failed]], row_of)
        return passed

    def _quarantine(self, records: np.ndarray, rules: np.ndarray, row_of: np.ndarray | None) -> None:
        rows, first = np.unique(records if row_of is None else row_of[records], return_index=True)
        reasons = pa.array([rule.reason for rule in RULES[self.reading.source.kind]]).take(rules[first])
        positions = sorted({position for positions in self.layout.roles.values() for position in positions})
        cells = [
            pc.binary_join_element_wise(self.sheet.header[at], self.batch.cells[at].take(rows), "=") for at in positions
        ]
        shown = pc.binary_join_element_wise(*cells, "; ")
        if self.layout.locations:
            wide = [self.layout.locations[record // len(self.batch)] for record in records[first]]
            culprits = [
                f"{self.sheet.header[at]}={self.batch.cells[at][row]}" for at, row in zip(wide, rows, strict=True)
            ]
            shown = pc.binary_join_element_wise(shown, pa.array(culprits), "; ")
        self.quarantine = pa.table([rows, reasons, shown], schema=QUARANTINE)
        self.tally.quarantined.update({pair["values"]: pair["counts"] for pair in reasons.value_counts().to_pylist()})
        self.open[rows] = False

    def _fingerprints(self, parsed: Mapping[str, np.ndarray]) -> np.ndarray:
        """A hash of the whole row. Roles count by their `parsed` value, so that the style of a date does not matter."""
        hashes = np.zeros(len(self.batch), np.uint64)
        for role, cells in parsed.items():
            hashes += hash_cells(role, cells)
        done = {position for role in parsed for position in self.layout.roles.get(role, ())}
        roles = {positions[0]: role for role, positions in self.layout.roles.items() if len(positions) == 1}
        for position, name in enumerate(self.sheet.header):
            if position not in done and not _ROW_NUMBERS.fullmatch(plain_name(name)):
                cells = hash_ids(values.recode(values.comparable, self.batch.cells[position]))
                hashes += hash_cells(roles.get(position, plain_name(name)), cells)
        return hashes

    def identities(self, ids: pa.DictionaryArray, parsed: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """A pile's first columns. Repeats share a `hash`: of the rider and the row's own id, or of the whole row."""
        has_id, riders = values.mask(ids.is_valid()), parsed["rider"]
        hashes = np.zeros(len(riders), np.uint64) if has_id[self.open].all() else self._fingerprints(parsed)
        if has_id.any():
            hashes = np.where(has_id, hash_cells("id", hash_ids(ids)) + riders, hashes)
        if not riders.all():
            riders = np.where(
                riders != 0, riders, np.where(has_id, hashes, mix(parsed["start" if "start" in parsed else "time"]))
            )
        return {
            "slot": slots_of(riders),
            "row": np.arange(len(riders), dtype=np.int32),
            "hash": hashes,
            "has_id": has_id,
        }

    def carried(self) -> dict[str, pa.Array]:
        return {
            role: values.on_distinct(values.clean_ids, self.text(role))
            for role in self.layout.roles
            if role.startswith("carry:")
        }
