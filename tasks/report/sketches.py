"""Small pictures with no axes. A report has hundreds, so they are written directly, and stretch to any width."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np
from markupsafe import Markup

from cityrhythm.tasks.report.wording import percent

MARKS = {"week": ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"), "day": ("00:00", "06:00", "12:00", "18:00")}


@dataclass(frozen=True)
class Profile:
    """Equal bins over a week from Monday 00:00, or over a day. `top` puts several profiles on one scale."""

    values: np.ndarray
    span: str
    description: str
    top: float | None = None

    def __html__(self) -> str:
        values = np.nan_to_num(self.values)
        heights = np.rint(100 * (1 - values / (self.top or values.max() or 1))).astype(int)
        steps = "".join(f"V{height}h1" for height in heights)
        marks = Markup().join(map(Markup("<span>{}</span>").format, MARKS[self.span]))
        return Markup(
            '<div class="profile {}" role="img" aria-label="{}">'
            '<svg viewBox="0 0 {} 100" preserveAspectRatio="none"><path d="M0 100{}V100z"/></svg><p>{}</p></div>'
        ).format(self.span, self.description, len(values), steps, marks)


@dataclass(frozen=True)
class Bars:
    """Rows of label, length and text. `tones` are the bars' CSS classes, and wordy labels get a line of their own."""

    rows: Sequence[tuple[str, float, str]]
    tones: Sequence[str] = ()
    longest: float | None = None
    is_wordy: bool = False

    @classmethod
    def of_shares(cls, labels: Iterable[str], shares: Iterable[float], is_wordy: bool = False) -> "Bars":
        rows = [(label, share, percent(share)) for label, share in zip(labels, shares, strict=True)]
        return cls(rows, is_wordy=is_wordy)

    def __html__(self) -> str:
        longest = self.longest or max((length for _, length, _ in self.rows), default=0) or 1
        row = Markup('<bdi>{}</bdi><span><i class="{}" style="width:{:.1f}%"></i></span><span class="n">{}</span>')
        rows = (
            row.format(label, tone, 100 * length / longest, text)
            for (label, length, text), tone in zip(self.rows, chain(self.tones, repeat("")), strict=False)
        )
        return Markup('<div class="bars{}">{}</div>').format(" wordy" * self.is_wordy, Markup().join(rows))
