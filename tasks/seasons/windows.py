"""Cutting the counts into windows that can be compared."""

import pandas as pd

from cityrhythm.models.seasons.days import as_hours
from cityrhythm.models.seasons.windows import Window, compare_windows, month_windows, range_windows, season_windows
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.seasons.settings import WindowSettings
from cityrhythm.tasks.seasons.traffic import read_traffic
from cityrhythm.tasks.steps import Work, step
from cityrhythm.tasks.store import Stored

WINDOWS = "windows.parquet"
ONE_YEAR_DAYS = 53 * 7


@step("Seasonal windows")
def cut_windows(work: Work, counted: Stored, settings: WindowSettings) -> None:
    """Each compared window's hours × locations go in a file of their own, so that a job reads no more than it fits."""
    traffic = read_traffic(counted)
    dates = traffic.calendar.dates
    hemisphere = settings.hemisphere or counted.read_json("traffic.json")["hemisphere"]
    windows = _windows(dates, settings, hemisphere)
    comparison = compare_windows(traffic.counts, windows)
    files = {name: f"window-{number}.npz" for number, name in enumerate(comparison.days)}
    for name, days in comparison.days.items():
        counts = as_hours(traffic.counts[days]).take(comparison.locations, axis=1)
        work.out.write_arrays(files[name], {"counts": counts})
    names, spans = [window.name for window in windows], [dates[window.days] for window in windows]
    table = {
        "window": names,
        "season": [window.season for window in windows],
        "first_day": pd.to_datetime([span.min() for span in spans]),
        "last_day": pd.to_datetime([span.max() for span in spans]),
        "n_days": [len(span) for span in spans],
        "n_weeks": [comparison.n_weeks[name] for name in names],
        "compared": [name in files for name in names],
        "reason": pd.array([comparison.reasons.get(name) for name in names], dtype="str"),
    }
    work.out.write_table(WINDOWS, pd.DataFrame(table))
    n_weeks = min((len(days) // 7 for days in comparison.days.values()), default=0)
    about = {"n_weeks": n_weeks, "n_locations": len(comparison.locations), "hemisphere": hemisphere}
    work.out.write_json("windows.json", {"files": files, **about})


def compared_files(windows: Folder) -> dict[str, str]:
    return dict(windows.read_json("windows.json")["files"])


def _windows(dates: pd.DatetimeIndex, settings: WindowSettings, hemisphere: str) -> list[Window]:
    if settings.ranges:
        return range_windows(dates, [(named.name, named.first_day, named.last_day) for named in settings.ranges])
    by_year = len(dates) > ONE_YEAR_DAYS if settings.by_year is None else settings.by_year
    if settings.by == "months":
        return month_windows(dates, by_year)
    return season_windows(dates, hemisphere == "south", by_year)
