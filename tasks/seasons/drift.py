"""What an update has brought, and whether the stored signatures still describe it."""

from typing import Any

import numpy as np
import pandas as pd

from cityrhythm.models.seasons.days import divide
from cityrhythm.tasks.seasons.traffic import Traffic

RECENT_DAYS, FEWEST_DAYS = 28, 7
MOST_MISFIT = 1.25
MOST_UNKNOWN = 0.05
NOTABLE_CHANGE = 0.02


def changed_days(days: pd.DataFrame, before: pd.DataFrame) -> np.ndarray:
    """The days that the parent had not flagged, and either could not score or saw with other counts."""
    before = before.set_index("date").reindex(days["date"])
    same = np.isclose(days["observed"], before["observed"], rtol=NOTABLE_CHANGE) & before["score"].notna().to_numpy()
    return ~same & ~before["outlier"].eq(True).to_numpy()


def measure_drift(
    traffic: Traffic, days: pd.DataFrame, known: np.ndarray, n_fitted_hours: int, fitted_until: str
) -> dict[str, Any]:
    """Judged on the latest days with data since the fit. `known` marks the locations that the fit had."""
    new = np.flatnonzero((days["date"] > fitted_until) & (days["observed"] > 0))
    recent = new[-RECENT_DAYS:]
    misfits = days["misfit"].iloc[recent].dropna()
    misfit = float(misfits.median()) if len(misfits) else None
    totals = np.nansum(traffic.counts[recent] if len(recent) else traffic.counts, axis=(0, 1), dtype=float)
    unknown_share = float(divide(totals[~known].sum(), totals.sum()))
    reasons = []
    if misfit and misfit > MOST_MISFIT and len(misfits) >= FEWEST_DAYS:
        reasons.append(f"the latest {len(misfits)} days fit them {misfit:.1f} times worse than usual")
    if unknown_share > MOST_UNKNOWN:
        reasons.append(f"{unknown_share:.0%} of recent traffic is at locations that they have not seen")
    if len(new) >= max(min(n_fitted_hours // traffic.counts.shape[1], 365), FEWEST_DAYS):
        reasons.append(f"{len(new)} days have been added, which the disorder scores lack")
    advice = "The stored signatures still describe the traffic."
    if reasons:
        advice = f"Since the signatures were fitted, {', and '.join(reasons)}. Refit them with `cityrhythm run`."
    measures = {"n_new_days": len(new), "misfit": misfit, "unknown_share": unknown_share}
    return {"refit_due": bool(reasons), "advice": advice, **measures}
