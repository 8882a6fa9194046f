"""A picture of some riders in two dimensions, where riders who travel alike lie close together."""

import numpy as np
import pandas as pd

from cityrhythm.models.dpmm.mixture import Mixture
from cityrhythm.tasks.segments.sample import load_sample
from cityrhythm.tasks.store import Stored

_RIDERS = 1000


def view_riders(sample: Stored, mixture: Mixture, seed: int) -> pd.DataFrame:
    """t-SNE on the square roots of riders' shares of the model's words (Hellinger distance)."""
    from sklearn.manifold import TSNE  # Slow to import, and an update has no use for it.

    trips, rng = load_sample(sample), np.random.default_rng(seed)
    trips = trips.take(rng.permutation(trips.n_riders)[:_RIDERS])
    counts = mixture.vocabulary.encode(trips).matrix(sum(mixture.vocabulary.n_words)).toarray()
    # The noise keeps identical riders from having no spread at all, which t-SNE divides by.
    points = np.sqrt(counts / trips.trips_per_rider[:, None]) + rng.normal(0, 1e-3, counts.shape)
    layout = TSNE(perplexity=min(30, (trips.n_riders - 1) / 3), max_iter=400, angle=0.7, random_state=seed)
    x, y = layout.fit_transform(points).T.astype(float).round(2)
    view = pd.DataFrame({"x": x, "y": y, "segment": mixture.assign(trips)["segment"].to_numpy() + 1})
    return view.sort_values(["segment", "x", "y"], ignore_index=True)
