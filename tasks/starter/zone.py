"""The study's time zone and country."""

import re
from collections.abc import Sequence
from importlib.resources import files
from zoneinfo import available_timezones

import numpy as np
import pandas as pd

from cityrhythm.models.graphs.proximity import on_sphere
from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.starter.section import Section

# Farther from a zone's own city, a border may lie between.
_SAME_CITY_M = 50_000
_EXAMPLE = "Europe/London"


def zone_section(given: str | None, sections: Sequence[Section], has_offsets: bool) -> Section:
    """The keys at the top of the file."""
    top, zones = Section("", "A cityrhythm study. Paths start from this file's folder."), _zones()
    known = {name.casefold(): name for name in available_timezones()}
    stated = next((section for section in sections if (section.timezone or "").casefold() in known), None)
    nearest, metres = _nearest(sections, zones)
    if given and given.casefold() not in known:
        raise StudyError(f'--timezone: "{given}" is not a time zone. Give one such as "{nearest}".')
    if given:
        top.settings["timezone"] = known[given.casefold()]
    elif stated and stated.timezone:
        top.set("timezone", known[stated.timezone.casefold()], f"That of the files in [{stated.name}].")
    elif metres <= _SAME_CITY_M:
        top.set("timezone", nearest, "Guessed from the stations' coordinates.")
    elif has_offsets:
        top.to_do.append(f'Add the city\'s zone, as in timezone = "{nearest}". The local hours depend on it.')
    else:
        top.set("timezone", "UTC", "Times are taken as written, with no clock changes.")
        top.to_do.append(f'Set timezone to the city\'s own, such as "{nearest}".')
    if (zone := top.settings.get("timezone")) in zones.index and _has_holidays(country := zones.loc[zone, "country"]):
        top.set("country", country, "For public holidays. Guessed from the time zone.")
    else:
        top.to_do.append('For public holidays, add the country, as in country = "GB".')
    return top


def _nearest(sections: Sequence[Section], zones: pd.DataFrame) -> tuple[str, float]:
    for place in (section.place for section in sections if section.place and np.isfinite(section.place).all()):
        metres = np.linalg.norm(on_sphere(zones["latitude"], zones["longitude"]) - on_sphere(*place), axis=1)
        return zones.index[metres.argmin()], metres.min()
    return _EXAMPLE, np.inf


def _zones() -> pd.DataFrame:
    """Each zone's country, and where its city is."""
    table = files("tzdata").joinpath("zoneinfo/zone.tab").read_text(encoding="utf-8")
    rows = re.findall(r"^(\w\w)\t([-+])(\d\d)(\d\d)\d*([-+])(\d{3})(\d\d)\d*\t(\S+)", table, re.MULTILINE)
    zones = {row[7]: (row[0], _degrees(*row[1:4]), _degrees(*row[4:7])) for row in rows}
    return pd.DataFrame.from_dict(zones, orient="index", columns=["country", "latitude", "longitude"])


def _degrees(sign: str, degrees: str, minutes: str) -> float:
    return int(f"{sign}1") * (int(degrees) + int(minutes) / 60)


def _has_holidays(country: str) -> bool:
    from holidays.registry import EntityLoader

    return country in EntityLoader.get_country_codes()
