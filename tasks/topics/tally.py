"""One pass over every rider under a finished model: their mixtures and clusters, and the sums that describe them."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse

from cityrhythm.models.lda import MODES, TensorLDA, own_counts_perplexity
from cityrhythm.models.lda.clusters import divergences
from cityrhythm.models.lda.estimator import as_shares
from cityrhythm.models.trips import Trips
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.steps import Work
from cityrhythm.tasks.store import Stored
from cityrhythm.tasks.topics.riders import ROLES, TEST, Riders
from cityrhythm.tasks.topics.sample import load_sample
from cityrhythm.tasks.topics.stored import CENTRES, FINGERPRINTS, RIDERS, load_model

# The expected trips that make a rider a user of a cell or a topic.
_FEWEST_TRIPS = 0.5


class Tally(NamedTuple):
    """`trips` is clusters × J × K × L, and `topic_riders` lists the three modes end to end.

    `ends` counts trip ends by the model's stations. `losses` sums the test riders' log losses over `n_scored` trips,
    by the names of the perplexities.
    """

    trips: np.ndarray
    cell_riders: np.ndarray
    cluster_riders: np.ndarray
    topic_riders: np.ndarray
    ends: np.ndarray
    losses: pd.Series
    n_scored: int

    def plus(self, other: Tally) -> Tally:
        sums = [mine + theirs for mine, theirs in zip(self[:5], other[:5], strict=True)]
        return Tally._make([*sums, self.losses.add(other.losses, fill_value=0), self.n_scored + other.n_scored])

    def topic_trips(self) -> list[np.ndarray]:
        """For each mode, the trips in each topic."""
        return [self.trips.sum(axis=others) for others in ((0, 2, 3), (0, 1, 3), (0, 1, 2))]

    def reordered(self, clusters: np.ndarray, topics: Sequence[np.ndarray]) -> Tally:
        firsts = np.cumsum([0, *self.cell_riders.shape])
        return self._replace(
            topic_riders=np.concatenate(
                [self.topic_riders[first + order] for first, order in zip(firsts, topics, strict=False)]
            ),
            trips=self.trips[np.ix_(clusters, *topics)],
            cell_riders=self.cell_riders[np.ix_(*topics)],
            cluster_riders=self.cluster_riders[clusters],
        )


def tally_riders(work: Work, riders: Riders, sample: Stored, draft: Folder) -> Tally:
    """`draft` holds the model and the clusters' centres, and gains each part's riders."""
    return reduce(Tally.plus, work.map(_tally_part, [(riders, part, sample, draft) for part in riders.parts]))


def gather_riders(
    riders: Riders, draft: Folder, results: Folder, clusters: np.ndarray, topics: Sequence[np.ndarray]
) -> None:
    """Write the parts as one table, with clusters and topics numbered in these orders."""
    numbers = {
        f"{mode}_{topic}": f"{mode}_{number}"
        for mode, order in zip(MODES, topics, strict=True)
        for number, topic in enumerate(order, start=1)
    }

    def numbered(part: str) -> pa.Table:
        table = draft.read_table(f"{part}.parquet")
        about = table[["rider", "role", "n_trips"]].assign(cluster=np.argsort(clusters)[table["cluster"]] + 1)
        return pa.Table.from_pandas(about.join(table[list(numbers)].rename(columns=numbers)), preserve_index=False)

    tables = map(numbered, riders.parts)
    first = next(tables)
    with results.open(RIDERS, "wb") as file, pq.ParquetWriter(file, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
    fingerprints = [draft.read_arrow(f"{part}.parquet", ["fingerprint"])[0].to_numpy() for part in riders.parts]
    results.write_arrays(FINGERPRINTS, {"sorted": np.sort(np.concatenate(fingerprints))})


def _tally_part(riders: Riders, part: str, sample: Stored, draft: Folder) -> Tally:
    model, centres, trips = load_model(draft), draft.read_arrays(CENTRES)["centres"], riders.load(part)
    cell_trips = model.cell_trips(trips)
    mixtures, shape = as_shares(cell_trips), model.alpha_.shape
    cluster = divergences(mixtures, centres).argmin(axis=1)

    about = {"rider": trips.riders, "role": np.array(ROLES)[riders.roles(trips)], "n_trips": trips.trips_per_rider}
    about |= {"cluster": cluster, "fingerprint": riders.fingerprints(trips)}
    topic_riders = []
    for mode, topic_of_cell, n_topics in zip(MODES, np.indices(shape).reshape(3, -1), shape, strict=True):
        shares = (mixtures @ _one_hot(topic_of_cell, n_topics)).toarray().astype(np.float32)
        topic_riders.append((shares * trips.trips_per_rider[:, None] >= _FEWEST_TRIPS).sum(axis=0))
        about |= {f"{mode}_{topic}": shares[:, topic] for topic in range(n_topics)}
    draft.write_table(f"{part}.parquet", pd.DataFrame(about))

    ends = model.stations_.get_indexer(trips.stations)[np.append(trips.origin, trips.destination)]
    return Tally(
        (_one_hot(cluster, len(centres)).T @ cell_trips).toarray().reshape(-1, *shape),
        (cell_trips >= _FEWEST_TRIPS).sum(axis=0).reshape(shape),
        np.bincount(cluster, minlength=len(centres)),
        np.concatenate(topic_riders),
        np.bincount(ends, np.tile(trips.count, 2), len(model.stations_)),
        *_score(model, riders, riders.playing(trips, TEST), load_sample(sample).training),
    )


def _score(model: TensorLDA, riders: Riders, tested: Trips, population: Trips) -> tuple[pd.Series, int]:
    if not tested.n_riders:
        return pd.Series(dtype=float), 0
    history, heldout = riders.split(tested)
    perplexities = model.perplexities(heldout, history) | {
        "without_history": model.perplexity(heldout),
        "own_counts": own_counts_perplexity(heldout, history, population),
    }
    return heldout.n_trips * np.log(pd.Series(perplexities)), heldout.n_trips


def _one_hot(labels: np.ndarray, n_labels: int) -> sparse.csr_array:
    return sparse.eye_array(n_labels, format="csr")[labels]
