"""One simulated fortnight of travel, to be written under many headers."""

import numpy as np
import pandas as pd

from cityrhythm.tasks.starter import draft_study
from cityrhythm.tasks.study import load_study

N_TRIPS = 600
NAMES = np.array([f"{tree} {kind}" for tree in ("Alder", "Birch", "Cedar", "Elm") for kind in ("Hill", "Quay", "Yard")])


def _ends(side, station, time):
    return {
        side: 101 + station,
        f"{side}_name": NAMES[station],
        f"{side}_lat": 40.7 + station / 997,
        f"{side}_lon": -74.0 - station / 997,
        f"{side}_at": time,
        f"{side}_iso": time.strftime("%Y-%m-%dT%H:%M:%SZ"),
        f"{side}_us": time.strftime("%m/%d/%Y %I:%M:%S %p"),
        f"{side}_date": time.strftime("%d/%m/%Y"),
        f"{side}_clock": time.strftime("%H:%M:%S"),
        f"{side}_ymd": time.strftime("%Y%m%d"),
        f"{side}_hms": time.strftime("%H%M%S").astype(int),
        f"{side}_epoch": time.as_unit("s").astype("int64"),
        f"{side}_rounded": time.floor("15min"),
        f"{side}_line": np.array(["Red", "Blue", "Green", "Gold"])[station % 4],
    }


def _trips():
    rng = np.random.default_rng(0)
    start = pd.Timestamp("2024-05-06") + pd.to_timedelta(np.sort(rng.integers(14 * 86_400, size=N_TRIPS)), "s")
    seconds = rng.integers(300, 2400, N_TRIPS)
    origin, destination = rng.integers(len(NAMES), size=(2, N_TRIPS))
    rider = rng.integers(40, size=N_TRIPS)
    others = {
        "trip": 1_700_000_000 + np.arange(N_TRIPS),
        "rider": [f"K{7_654_000 + number}" for number in rider],
        "card": 1_600_000_000 + 977 * rider,
        "kind": np.where(rider % 3, "Adult", "Student"),
        "role": np.where(np.arange(N_TRIPS) % 10, "Subscriber", "Maintenance"),
        "bike": 45_000 + rng.integers(60, size=N_TRIPS),
        "slot": rng.integers(1, 20, N_TRIPS),
        "other_slot": rng.integers(1, 20, N_TRIPS),
        "seconds": seconds,
        "duration": pd.to_datetime(seconds, unit="s").strftime("%H:%M:%S"),
        "fare": rng.integers(100, 900, N_TRIPS) / 100,
        "people": rng.integers(1, 4, N_TRIPS),
        "loaded": start.ceil("D") + pd.Timedelta("3h 7min 9s"),
    }
    ends = _ends("a", origin, start) | _ends("b", destination, start + pd.to_timedelta(seconds, "s"))
    return pd.DataFrame(ends | others)


def _taps():
    halves = []
    for side, words in (("a", ("Enter", "IN", "Entrada", 21)), ("b", ("Exit", "OUT", "Salida", 22))):
        own = TRIPS.filter(regex=f"^{side}(_|$)").rename(columns=lambda name: "a" + name[1:])
        actions = dict(zip(("action", "in_out", "spanish", "code"), words, strict=True))
        halves.append(own.join(TRIPS.filter(regex="^(?![ab](_|$))")).assign(**actions))
    return pd.concat(halves).sort_values("a_at").assign(trip=range(2 * N_TRIPS)).reset_index(drop=True)


def _counts():
    rng = np.random.default_rng(0)
    hours = pd.date_range("2024-05-10", periods=6 * 24, freq="h")
    time, station = hours.repeat(4), np.tile(np.arange(4), len(hours))
    calendar = {"year": time.year, "month": time.month, "day": time.day, "hour": time.hour, "weekday": time.day_name()}
    others = {
        "b": 101 + (station + 1) % 4,
        "until": time + pd.Timedelta("1h"),
        "count": rng.poisson(30, len(time)),
        "other_count": rng.poisson(30, len(time)),
        "row": np.arange(len(time)),
        "speed": rng.uniform(20, 50, len(time)).round(1),
        "heading": np.where(station % 2, "North", "South"),
        "pair": np.where(station < 2, "Alder Hill", "Elm Yard"),
    }
    return pd.DataFrame(_ends("a", station, time) | calendar | others)


TRIPS = _trips()
TAPS = _taps()
COUNTS = _counts()
STATIONS = TRIPS.filter(regex="^a(_name|_lat|_lon|_line)?$").drop_duplicates().sort_values("a")


def export(table, header):
    """`header` is "Heading=column, ..."."""
    return pd.DataFrame({name: table[column] for name, column in (pair.split("=") for pair in header.split(", "))})


def drafted(folder, timezone="UTC", **tables):
    """The draft and its study, for all of the folder once these tables are saved in it as CSV."""
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    draft = draft_study([folder], folder, timezone)
    (folder / "study.toml").write_text(draft.text, encoding="utf-8")
    return draft, load_study(folder / "study.toml")


def roles(settings):
    """Each role's column, with "+" between joined ones and "|" between alternatives."""
    return {role: "|".join(map("+".join, column.any)) for role, column in settings if hasattr(column, "any")}
