"""Small pictures with no axes. A report has hundreds, so they are written directly, and stretch to any width."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np
import pandas as pd
from markupsafe import Markup

from cityrhythm.tasks.report.wording import percent

MARKS = {"week": ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"), "day": ("00h", "06h", "12h", "18h")}
MOST_BINS_APART = 14
DAYS_IN = {"all": 7, "weekday": 5, "weekend": 2}


@dataclass(frozen=True)
class Profile:
    """Equal bins over a week from Monday 00:00, or over a day. `top` puts several profiles on one scale."""

    values: np.ndarray
    span: str
    description: str
    top: float | None = None

    @classmethod
    def by_kind_of_day(cls, hours: pd.DataFrame, column: str) -> dict[str, Profile]:
        """One average day for each value of `days`, all on one scale."""
        per_day = hours[column] / hours["days"].map(DAYS_IN)
        return {
            str(days): cls(values.to_numpy(), "day", f"Trips by hour: {days}", per_day.max())
            for days, values in per_day.groupby(hours["days"])
        }

    def __html__(self) -> str:
        values = np.nan_to_num(self.values)
        heights = np.rint(100 * (1 - values / (self.top or values.max() or 1))).astype(int)
        step = "h.05V{}h.9V100h.05" if len(values) <= MOST_BINS_APART else "V{}h1"
        steps = "".join(map(step.format, heights))
        marks = Markup().join(map(Markup("<span>{}</span>").format, MARKS[self.span]))
        return Markup(
            '<div class="profile {}" role="img" aria-label="{}">'
            '<svg viewBox="0 0 {} 100" preserveAspectRatio="none"><path d="M0 100{}V100z"/></svg><p>{}</p></div>'
        ).format(self.span, self.description, len(values), steps, marks)


@dataclass(frozen=True)
class Bars:
    """Rows of label, length and text, with the bar under the label. `tones` are the rows' CSS classes."""

    rows: Sequence[tuple[str, float, str]]
    tones: Sequence[str] = ()
    longest: float | None = None

    @classmethod
    def of_shares(cls, labels: Iterable[str], shares: Iterable[float], longest: float | None = None) -> Bars:
        rows = [(label, share, percent(share)) for label, share in zip(labels, shares, strict=True)]
        return cls(rows, longest=longest)

    def __html__(self) -> str:
        longest = self.longest or max((length for _, length, _ in self.rows), default=0) or 1
        row = Markup('<bdi class="bar {}" style="--length:{:.1f}%">{}</bdi><span class="n">{}</span>')
        rows = (
            row.format(tone, 100 * length / longest, label, text)
            for (label, length, text), tone in zip(self.rows, chain(self.tones, repeat("")), strict=False)
        )
        return Markup('<div class="bars">{}</div>').format(Markup().join(rows))
