"""What follows from where a study is: its holidays, its weekend and its hemisphere."""

from collections.abc import Iterable
from datetime import datetime
from importlib.resources import files
from zoneinfo import ZoneInfo

import holidays
import pandas as pd

from cityrhythm.models.seasons.days import Calendar
from cityrhythm.tasks.errors import StudyError


def public_holidays(country: str, years: Iterable[int] = ()) -> holidays.HolidayBase:
    """`country` is "MX", or "CA-QC" with a subdivision."""
    code, _, subdivision = country.strip().upper().partition("-")
    known = holidays.list_supported_countries()
    if code not in known:
        raise StudyError(f'country: no holidays are known for "{country}". Give an ISO code, such as "MX" or "CA-QC".')
    subdivisions = {name.upper(): name for name in known[code]}
    if subdivision and subdivision not in subdivisions:
        choices = ", ".join(known[code]) or "none"
        raise StudyError(f'country: {code} has no subdivision "{subdivision}". It has: {choices}.')
    # Left to itself, the library names holidays in the language of whichever machine it runs on.
    plain = holidays.country_holidays(code)
    language = "en_US" if "en_US" in plain.supported_languages else plain.default_language
    return holidays.country_holidays(code, subdivisions.get(subdivision), years, language=language)


def calendar_of(dates: pd.DatetimeIndex, country: str | None) -> Calendar:
    if not country:
        return Calendar(dates, {})
    named = public_holidays(country, range(dates[0].year, dates[-1].year + 1))
    found = {position: named[day] for position, day in enumerate(dates.date) if day in named}
    return Calendar(dates, found, tuple(sorted(named.weekend)))


def hemisphere_of(latitudes: pd.Series, timezone: str) -> str:
    if latitudes.notna().any():
        return "south" if latitudes.median() < 0 else "north"
    for line in files("tzdata").joinpath("zoneinfo/zone.tab").read_text(encoding="utf-8").splitlines():
        if line.split("\t")[2:3] == [timezone]:
            return "south" if line.split("\t")[1].startswith("-") else "north"
    # The table lacks a zone's older names. Those that have had summer time in January are southern.
    zone = ZoneInfo(timezone)
    leads = (datetime(y, 7, 1, tzinfo=zone).timestamp() - datetime(y, 1, 1, tzinfo=zone).timestamp() for y in _YEARS)
    return "south" if sum(lead - 181 * 86400 for lead in leads) > 0 else "north"


_YEARS = (1989, 1999, 2009, 2019)
