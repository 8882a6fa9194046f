"""What reading left in the store, batch by batch."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from cityrhythm.tasks.ingest.piles import Pile
from cityrhythm.tasks.ingest.reading import SAMPLED_ONE_IN, SourceInput
from cityrhythm.tasks.ingest.rows.batch import Tally
from cityrhythm.tasks.store import Store, Stored


@dataclass(frozen=True)
class StoredBatch:
    """`first_row` is the number that a spreadsheet shows beside the batch's first row."""

    pile: Pile
    kind: str
    sheet_name: str
    first_row: int
    n_lines: int
    tally: dict
    has_places: bool

    def file(self, suffix: str) -> str:
        return f"{self.pile.name.removesuffix('.arrow')}-{suffix}"


@dataclass
class Inventory:
    """`days` and `samples` are by kind of source, and still hold repeats."""

    sources: Sequence[SourceInput]
    batches: list[StoredBatch] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    days: dict[str, Counter[int]] = field(default_factory=dict)
    samples: dict[str, list[np.ndarray]] = field(default_factory=dict)

    def piles(self, kind: str) -> list[Pile]:
        return [batch.pile for batch in self.batches if batch.kind == kind]

    def tallies(self) -> list[Tally]:
        tallies = [Tally() for _ in self.sources]
        for batch in self.batches:
            tallies[batch.pile.source].add(batch.tally)
        return tallies

    def about_how_many(self, *kinds: str) -> int:
        """Distinct records, from a sample by hash, so that a file delivered twice changes nothing."""
        samples = [sample for kind in kinds for sample in self.samples.get(kind, [])]
        return SAMPLED_ONE_IN * len(np.unique(np.concatenate(samples))) if samples else 0

    def batch_of(self, ids: np.ndarray) -> np.ndarray:
        return np.searchsorted([batch.pile.first_id for batch in self.batches], ids, side="right") - 1


def take_inventory(store: Store, read: Stored, sources: Sequence[SourceInput]) -> Inventory:
    inventory, n_ids = Inventory(sources), 0
    sheets: dict[tuple[int, str], int] = {}
    lines_before: Counter[int] = Counter()
    for number, keys in enumerate(read.read_json("shares.json")):
        kind = sources[number].reading.source.kind
        for key in keys:
            share = store.find(key)
            assert share, "Pruning spares what a stored step was made from."
            found = share.read_json("share.json")
            inventory.skipped += found["skipped"]
            for batch in found["batches"]:
                sheet = sheets.setdefault((number, batch["sheet"]), len(sheets))
                pile = Pile(share, f"{batch['name']}.arrow", sheet, number, n_ids)
                first_row = batch["first_row"] + lines_before[sheet]
                inventory.batches.append(
                    StoredBatch(
                        pile, kind, batch["sheet"], first_row, batch["n_lines"], batch["tally"], batch["has_places"]
                    )
                )
                inventory.days.setdefault(kind, Counter()).update(dict(batch["days"]))
                inventory.samples.setdefault(kind, []).append(np.frombuffer(bytes.fromhex(batch["sample"]), np.uint64))
                lines_before[sheet] += batch["n_lines"]
                n_ids += batch["n_lines"]
    return inventory
