"""Which candidate of the search is shown."""

from typing import Any

import pandas as pd

from cityrhythm.tasks.topics.settings import TopicSettings

# Restarts of one candidate differ by about this share of their PMI, or by this much where PMI is low.
_PMI_NOISE_SHARE, _PMI_NOISE = 0.03, 0.01
_SIZE = ["n_origin", "n_destination", "n_time"]
_COMPARED = ["perplexity", "pmi", "d_net", "d_poi"]


def choose(grid: pd.DataFrame, settings: TopicSettings) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The most coherent of the candidates near the best perplexity. Of those that tie on PMI, the smoothest.

    Returns the grid with `near_best` and `selected`, and what the summary says of the choice.
    """
    finished = grid["perplexity"].mask(grid["dropped"])
    near_best = finished <= (1 + settings.perplexity_margin) * finished.min()
    near = grid[near_best]
    pmi = near["pmi"].fillna(0.0)
    tied = near[pmi >= pmi.max() - max(_PMI_NOISE_SHARE * abs(pmi.max()), _PMI_NOISE)]
    distances = tied[["d_net", "d_poi"]]
    ranking = tied.assign(roughness=(distances / distances.mean()).sum(axis=1))
    row = grid.loc[ranking.sort_values(["roughness", "perplexity"]).index[0]]

    plain = grid[(grid["likelihood_weight"] == 1) & (grid[_SIZE] == row[_SIZE]).all(axis=1)]
    ratios = row[_COMPARED].astype(float) / plain.loc[plain["perplexity"].idxmin(), _COMPARED].astype(float)
    summary = {
        **row[[*_SIZE, "likelihood_weight"]].to_dict(),
        "weekends_apart": settings.weekends_apart,
        "n_candidates": len(grid),
        "against_no_graphs": ratios.to_dict() if row["likelihood_weight"] < 1 else None,
        "choice": _explain(len(grid), len(near), len(tied), distances.notna().any(axis=None), settings),
    }
    return grid.assign(near_best=near_best, selected=grid.index == row.name), summary


def _explain(n_candidates: int, n_near: int, n_tied: int, has_graphs: bool, settings: TopicSettings) -> str:
    if n_candidates == 1:
        return "It was the only candidate."
    margin = f"within {settings.perplexity_margin:.0%} of the best validation perplexity"
    if n_near == 1:
        return f"Of {n_candidates} candidates, no other came {margin}."
    opening = f"Of {n_candidates} candidates, {n_near} came {margin}."
    if n_tied == 1:
        return f"{opening} This was the most coherent of them."
    merit = "is the smoothest on the graphs" if has_graphs else "fits best"
    return f"{opening} The {n_tied} most coherent were within noise of each other, and this one {merit}."
