"""Where the fields of a date or time lie. A shape is the text with every digit as 0, so a column has few of them."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<name>{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?"
_DATES = (
    r"(?P<year>0000)(?:[-/.年]\s?)(?P<month>00?)(?:[-/.月]\s?)(?P<day>00?)[日.]?",
    r"(?P<first>00?)(?P<mark>[-/.])\s?(?P<second>00?)(?P=mark)\s?(?P<year>0000|00)\.?",
    rf"(?P<day>00?)(?:st|nd|rd|th|\.)?[-/\s]?{_MONTH},?[-/\s]?(?P<year>0000|00)",
    rf"{_MONTH}[-/\s](?P<day>00?)(?:st|nd|rd|th)?,?[-/\s](?P<year>0000|00)",
    rf"(?P<year>0000)[-/\s]{_MONTH}[-/\s](?P<day>00?)",
    r"(?P<year>0000)(?P<month>00)(?P<day>00)",
)
_HALF = r"(?:\s?(?P<half>[ap])\.?\s?m\.?)?"
_CLOCKS = (
    rf"(?P<hour>00?)(?:[:.h](?P<minute>00)(?:[:.](?P<seconds>00)(?:[.,:](?P<fraction>0{{1,6}})0*)?)?)?(?:\s?h)?{_HALF}",
    r"(?P<hour>00)(?P<minute>00)(?P<seconds>00)?",
)
_UNTIL = rf"(?:\s?(?:-|–|to)\s?(?P<to_hour>00?)(?:[:.h](?P<to_minute>00)(?::00)?)?{_HALF.replace('half', 'to_half')})?"
_ZONE = r"(?:\s?(?P<zone>[a-z]{1,5})?\s?(?:(?P<sign>[-+])(?P<zone_hour>00?)(?::?(?P<zone_minute>00))?)?(?:\[[\w/]+\])?)"
_BETWEEN = r"(?:,?\s+(?:at\s|-\s)?|[t_:])"
_COMPACT = r"(?P<year>0000)(?P<month>00)(?P<day>00)(?P<hour>00)(?P<minute>00)(?P<seconds>00)?"
_WORDS = {"name", "mark", "half", "to_half", "zone", "sign"}


@dataclass(frozen=True)
class Shape:
    """`digits` has each number's range of bytes, and `words` the rest."""

    digits: dict[str, range]
    words: dict[str, str]

    @property
    def month(self) -> int:
        return _MONTHS.index(self.words["name"]) + 1

    @property
    def style(self) -> str | None:
        """For dates that may have the day or the month first, an example such as 01/02/2024."""
        if "mark" not in self.words:
            return None
        return self.words["mark"].join(["01", "02", "2024"[-len(self.digits["year"]) :]])


@lru_cache(maxsize=4096)
def read_shape(text: str, clock_alone: bool, ranges: bool) -> Shape | None:
    """`clock_alone` allows a time with no date. With `ranges`, `6:00-7:00` is an hour and not an offset."""
    if "0" not in text or len(text) > 80:
        return None
    match = next(filter(None, (pattern.fullmatch(text) for pattern in _patterns(clock_alone, ranges))), None)
    if not match:
        return None
    found = {name: value for name, value in match.groupdict().items() if value}
    starts = {name: len(text[: match.start(name)].encode()) for name in found}
    digits = {name: range(starts[name], starts[name] + len(found[name])) for name in found.keys() - _WORDS}
    return Shape(digits, {name: found[name].lower() for name in found.keys() & _WORDS})


@lru_cache
def zone_names(zone: str) -> dict[str, int]:
    """Seconds ahead of UTC for the abbreviations that a time may end in: UTC's, and those of the study's zone."""
    seasons = [datetime(year, month, 15, tzinfo=ZoneInfo(zone)) for year in (2005, 2015, 2025) for month in (1, 7)]
    own = {str(day.tzname()).lower(): int((day.utcoffset() or timedelta()).total_seconds()) for day in seasons}
    return own | {"z": 0, "utc": 0, "gmt": 0}


@lru_cache
def _patterns(clock_alone: bool, ranges: bool) -> list[re.Pattern[str]]:
    clocks = [f"{clock}{_UNTIL if ranges else ''}{_ZONE}" for clock in _CLOCKS]
    dated = [f"{_WEEKDAY}{day}(?:{_BETWEEN}{clock})?" for day in _DATES for clock in clocks]
    return [re.compile(pattern, re.IGNORECASE) for pattern in (*(clocks if clock_alone else ()), *dated, _COMPACT)]
