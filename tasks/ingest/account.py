"""What became of every row: the summary, the quarantine, the Data Docs, and whether the run may go on."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from cityrhythm.expectations.rules import ONE_COUNT, RULES, Rule
from cityrhythm.tasks.exports import write_csv
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.ingest.inventory import Inventory, StoredBatch
from cityrhythm.tasks.ingest.rows.batch import QUARANTINE, TOO_SHORT, Tally

PRIVATE = "results/private"

_SKIPPED_HOUR = "in the hour that a clock change skips"
_ROWS_IN_CSV = 100_000
_ROWS_IN_DETAILS = 20
_ROWS_IN_MESSAGE = 3


@dataclass
class Account:
    """`by_source` is what merging counted, and `conflicts` has the ids of the rows with a conflicting count."""

    inventory: Inventory
    tallies: list[Tally]
    by_source: Counter[tuple[str, int]] = field(default_factory=Counter)
    conflicts: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))

    def add_merged(self, by_source: Mapping[tuple[str, int], int]) -> None:
        self.by_source.update(by_source)
        for (what, source), n_rows in by_source.items():
            if what == "too_short":
                self.tallies[source].excluded[TOO_SHORT] += n_rows

    def add_dropped_counts(self, dropped: pd.DataFrame) -> None:
        """A row is quarantined for one conflicting count, but repeated only if all its counts are."""
        rows = dropped.groupby(["id", "n_cells"], as_index=False).sum()
        sources = np.array([batch.pile.source for batch in self.inventory.batches])
        for source, own in rows.groupby(sources[self.inventory.batch_of(rows["id"].to_numpy())]):
            tally, still_kept = self.tallies[source], own[own["n_cells"] > 0]
            tally.failed[ONE_COUNT.reason] += int(own["conflicting"].sum())
            tally.quarantined[ONE_COUNT.reason] += int((still_kept["conflicting"] > 0).sum())
            tally.excluded[_SKIPPED_HOUR] += int((still_kept["skipped"] == still_kept["n_cells"]).sum())
            self.by_source["repeated", source] += int((still_kept["repeated"] == still_kept["n_cells"]).sum())
        self.conflicts = rows["id"][(rows["conflicting"] > 0) & (rows["n_cells"] > 0)].to_numpy()

    def summary(self) -> dict[str, dict[str, Any]]:
        sources = {}
        for number, (source, tally) in enumerate(zip(self.inventory.sources, self.tallies, strict=True)):
            gone = {
                "excluded": tally.excluded.total(),
                "repeated": self.by_source["repeated", number],
                "quarantined": tally.quarantined.total(),
            }
            rows: dict[str, Any] = {"read": tally.read, "kept": tally.read - sum(gone.values()), **gone}
            if source.reading.source.kind == "taps":
                rows |= {
                    what: self.by_source[what, number] for what in ("paired", "unpaired_entries", "unpaired_exits")
                }
            reasons = {"quarantined": tally.quarantined, "excluded": tally.excluded, "warned": tally.warned}
            sources[source.name] = rows | {"reasons": {fate: dict((+n).most_common()) for fate, n in reasons.items()}}
        return sources

    def rules(self, number: int) -> tuple[Rule, ...]:
        kind = self.inventory.sources[number].reading.source.kind
        return (*RULES[kind], ONE_COUNT) if kind == "counts" else RULES[kind]

    def warnings(self, max_bad_share: float) -> Iterator[str]:
        for number, (source, tally) in enumerate(zip(self.inventory.sources, self.tallies, strict=True)):
            if n_rows := tally.quarantined.total():
                reason = tally.quarantined.most_common(1)[0][0]
                yield f"{source.name}: {n_rows:,} of {tally.read:,} rows are quarantined, most often because {reason}."
            for rule in self.rules(number):
                if n_rows := tally.warned[rule.reason]:
                    yield f"{source.name}: {n_rows:,} of {tally.read:,} rows have {rule.reason}. {rule.advice}"
        sheets: dict[str, Tally] = {}
        for batch in self.inventory.batches:
            sheets.setdefault(batch.sheet_name, Tally()).add(batch.tally)
        worst = sorted(sheets, key=lambda name: -_bad_share(sheets[name]))[:_ROWS_IN_MESSAGE]
        for name in (name for name in worst if _bad_share(sheets[name]) > max_bad_share):
            yield f"{name}: {_bad_share(sheets[name]):.0%} of it is bad: {sheets[name].failed.most_common(1)[0][0]}."
        if skipped := list(dict.fromkeys(self.inventory.skipped)):
            more = f" and {len(skipped) - 1:,} more" if len(skipped) > 1 else ""
            yield f"Passed over, for lack of the study's columns: {skipped[0]}{more}."

    def failure(self, max_bad_share: float) -> dict[str, Any] | None:
        """The message and details with which to stop, if a source has too many bad rows."""
        for number, (source, tally) in enumerate(zip(self.inventory.sources, self.tallies, strict=True)):
            if _bad_share(tally) <= max_bad_share:
                continue
            advice = {rule.reason: rule.advice for rule in self.rules(number)}
            unit = "counts" if source.reading.source.kind == "counts" else "rows"
            batches = [batch for batch in self.inventory.batches if batch.pile.source == number]
            batches.sort(key=lambda batch: -sum(batch.tally["failed"].values()))
            tables = (table.drop_columns("values")[:_ROWS_IN_DETAILS] for table in self._bad_rows(batches))
            details = list(islice((row for table in tables for row in table.to_pylist()), _ROWS_IN_DETAILS))
            lines = [
                f"{source.name}: {tally.failed.total():,} of {tally.checked:,} {unit} are bad "
                f"({_bad_share(tally):.1%}), and validation.max_bad_share allows {100 * max_bad_share:g}%.",
                *(
                    f"  {n:,}: {reason}. {advice[reason]}"
                    for reason, n in (+tally.failed).most_common(_ROWS_IN_MESSAGE)
                ),
                *(f"  {row['file']}, row {row['row']}: {row['reason']}." for row in details[:_ROWS_IN_MESSAGE]),
            ]
            return {"message": "\n".join(lines), "details": details}
        return None

    def write_quarantine(self, out: Folder) -> None:
        schema = QUARANTINE.insert(0, pa.field("file", pa.string()))
        first_rows, n_rows = [schema.empty_table()], 0
        with out.open(f"{PRIVATE}/quarantine.parquet", "wb") as file, pq.ParquetWriter(file, schema) as writer:
            for table in self._bad_rows(self.inventory.batches):
                writer.write_table(table)
                first_rows += [table] if n_rows < _ROWS_IN_CSV else []
                n_rows += len(table)
        write_csv(out, f"{PRIVATE}/quarantine.csv", pa.concat_tables(first_rows)[:_ROWS_IN_CSV])

    def data_docs_jobs(self, out: Folder) -> list[tuple]:
        return [
            (out, source.name, self.rules(number), tally.checked, tally.failed + tally.warned)
            for number, (source, tally) in enumerate(zip(self.inventory.sources, self.tallies, strict=True))
        ]

    def _bad_rows(self, batches: list[StoredBatch]) -> Iterator[pa.Table]:
        for batch in batches:
            first, after = np.searchsorted(self.conflicts, [batch.pile.first_id, batch.pile.first_id + batch.n_lines])
            rows = self.conflicts[first:after] - batch.pile.first_id
            table = pa.table(
                [rows, pa.repeat(ONE_COUNT.reason, len(rows)), pa.repeat("", len(rows))], schema=QUARANTINE
            )
            if batch.tally["quarantined"]:
                stored = batch.pile.folder.read_arrow(batch.file("quarantine.parquet"))
                table = pa.concat_tables([table, stored]).sort_by("row")
            if table:
                table = table.set_column(0, "row", pa.array(table["row"].to_numpy() + batch.first_row))
                yield table.add_column(0, "file", pa.repeat(batch.sheet_name, len(table)))


def write_data_docs(out: Folder, name: str, rules: tuple[Rule, ...], n_checked: int, n_broken: Counter[str]) -> None:
    from cityrhythm.expectations.data_docs import render_results

    out.replace_bytes(f"{PRIVATE}/data_docs/{name}.html", render_results(name, rules, n_checked, n_broken).encode())


def _bad_share(tally: Tally) -> float:
    return tally.failed.total() / max(tally.checked, 1)
