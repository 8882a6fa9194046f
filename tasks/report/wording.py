"""Numbers, dates and lists as a person would write them."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup, escape

ABSENT = "–"


def known(value: Any) -> bool:
    return not pd.isna(value) and bool(np.isfinite(value))


def whole(value: Any) -> str:
    return f"{value:,.0f}" if known(value) else ABSENT


def number(value: Any, digits: int = 3) -> str:
    """To so many significant digits, without an exponent."""
    if not known(value):
        return ABSENT
    if abs(value) >= 10 ** (digits - 1) or value == int(value):
        return whole(value).replace("-", "−")
    return np.format_float_positional(value, digits, fractional=False, trim="-").replace("-", "−")


def percent(share: Any, decimals: int = 0, signed: bool = False) -> str:
    """Rounding never turns a little into nothing, or nearly all into all."""
    if not known(share):
        return ABSENT
    if signed:
        return f"{share:+z,.{decimals}%}".replace("-", "−")
    step = 10 ** -(decimals + 2)
    if 0 < share < step / 2:
        return f"<{step:.{decimals}%}"
    if 1 - step / 2 <= share < 1:
        return f">{1 - step:.{decimals}%}"
    return f"{share:z,.{decimals}%}".replace("-", "−")


def interval(low: float, high: float) -> str:
    return f"{100 * low:.0f}–{high:.0%}"


def count(n: Any, noun: str) -> str:
    return f"{whole(n)} {noun}{'' if n == 1 else 's'}"


def listed(items: Iterable[object]) -> str:
    *rest, last = [str(item) for item in items] or [""]
    return f"{', '.join(rest)} and {last}" if rest else last


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def day(value: Any) -> str:
    date = pd.Timestamp(value)
    return f"{date.day} {date.month_name()} {date.year}"


def days(first: Any, last: Any) -> str:
    first, last = pd.Timestamp(first), pd.Timestamp(last)
    if first == last:
        return day(first)
    if first.year != last.year:
        return f"{day(first)} to {day(last)}"
    return (
        f"{first.day}–{day(last)}" if first.month == last.month else f"{first.day} {first.month_name()} to {day(last)}"
    )


def clock(hour: float) -> str:
    return "{:02d}:{:02d}".format(*divmod(round(hour * 60), 60))


def change(ratio: Any) -> str:
    """A ratio to what was expected, as in "40% below" or "3.2 times"."""
    if not known(ratio):
        return "far above"
    if ratio >= 2:
        return f"{number(ratio, 2)} times"
    return f"{percent(abs(ratio - 1))} {'below' if ratio < 1 else 'above'}"


def difference(value: Any, decimals: int = 0) -> str:
    return f"{value:+z,.{decimals}f}".replace("-", "−") if known(value) else ABSENT


def with_code(text: str) -> Markup:
    """A message in which `backticks` mark commands. All of it is escaped."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))
