"""Abnormal days, and the places behind each."""

from functools import cached_property

import pandas as pd

from cityrhythm.tasks.report.results import Row, grouped, records
from cityrhythm.tasks.report.section import Finding, Interest, Section
from cityrhythm.tasks.report.sketches import Bars
from cityrhythm.tasks.report.wording import change, count, day, days, known, number, percent, whole

MOST_EXPLAINED = 1000
MOST_IN_LEAD = 4


class Outliers(Section):
    key, title, source = "outliers", "Outlier days", "seasons"

    @cached_property
    def flagged(self) -> list[Row]:
        """The strongest first."""
        table = self._dated("seasons/outlier_days")
        return records(table.sort_values("score", key=abs, ascending=False, kind="stable"))

    @cached_property
    def explained(self) -> dict[pd.Timestamp, Row]:
        """The flagged days that the calendar links to, with their `locations` and `signatures`."""
        locations, signatures = (
            grouped(self._dated(f"seasons/outlier_{of}"), "date") for of in ("locations", "signatures")
        )
        return {
            row["date"]: row
            | {"locations": locations.get(row["date"], []), "signatures": signatures.get(row["date"], [])}
            for row in self.flagged[:MOST_EXPLAINED]
        }

    @cached_property
    def signature_names(self) -> dict[int, str]:
        return dict(self.results.table("seasons/signatures")[["signature", "name"]].to_numpy())

    def months(self) -> list[tuple[pd.Timestamp, list[Row]]]:
        """Every day of each month from the first that is scored to the last."""
        table = self._dated("seasons/days").set_index("date")[["score", "outlier", "direction", "cause", "holiday"]]
        months = table["score"].dropna().index.to_period("M")
        table = table.reindex(pd.date_range(months.min().start_time, months.max().end_time, name="date")).reset_index()
        return list(grouped(table.assign(month=table["date"].dt.to_period("M").dt.start_time), "month").items())

    def has_recovery(self) -> bool:
        return bool(self.results.table("seasons/days")["cause"].eq("recovery").any())

    def strongest(self) -> list[Row]:
        return _one_per_episode(list(self.explained.values()))

    def episodes(self) -> list[Row]:
        """Those that moved most traffic first."""
        table = self.results.table("seasons/days")
        moved = (table["observed"] - table["expected"]).groupby(table["episode"]).sum().abs()
        return sorted(records(self.results.table("seasons/episodes")), key=lambda row: -moved[row["episode"]])

    def hours(self) -> list[Row]:
        """The strongest hour of each day that is not flagged as a whole."""
        hours = self._dated("seasons/outlier_hours").sort_values("score", key=abs, ascending=False, kind="stable")
        return records(hours[~hours["date"].isin([row["date"] for row in self.flagged])].drop_duplicates("date"))

    def findings(self) -> list[Finding]:
        if not self.summary["n_days_scored"]:
            return []
        return [*self._news(), self._overall(), *map(_episode, self.episodes()[:1])]

    def _news(self) -> list[Finding]:
        if not self.summary.get("drift"):
            return []
        dates = set(map(pd.Timestamp, self.summary["new_outlier_days"]))
        new = [row for row in self.flagged if row["date"] in dates]
        if not new:
            return [Finding("No day has been flagged since the last run.", "", interest=Interest.NEWS)]
        return [
            Finding(
                f"{count(len(new), 'new outlier day')} since the last run.",
                _strongest(new),
                _bars(new),
                interest=Interest.NEWS,
            )
        ]

    def _overall(self) -> Finding:
        n_days, n_flagged, n_holidays = (
            self.summary[f"n_{n}"] for n in ("days_scored", "outlier_days", "outlier_holidays")
        )
        threshold = f"{number(self.summary['outlier_threshold'])} standard deviations"
        if not n_flagged:
            detail = f"Each was within {threshold} of the same weekday in the weeks before."
            return Finding(f"No day was abnormal, of the {whole(n_days)} that could be scored.", detail)
        headline = f"{whole(n_flagged)} of {count(n_days, 'day')} {'was' if n_flagged == 1 else 'were'} abnormal"
        if n_holidays:
            headline += f", including {count(n_holidays, 'public holiday')}"
        detail = f"{_strongest(self.flagged)} Abnormal means {threshold} or more from the weeks before."
        return Finding(f"{headline}.", detail, _bars(self.flagged))

    def _dated(self, name: str) -> pd.DataFrame:
        table = self.results.table(name)
        return table.assign(date=pd.to_datetime(table["date"]))


def _strongest(flagged: list[Row]) -> str:
    row = flagged[0]
    what = f"traffic {change(row['ratio'])} the expected level" if row["cause"] == "volume" else "an unusual pattern"
    opening = "The strongest was" if len(flagged) > 1 else "It was"
    return f"{opening} {_when(row)}, with {what}. The change was largest at {row['top_name']}."


def _one_per_episode(flagged: list[Row]) -> list[Row]:
    """A long shift would otherwise fill any list of the strongest days."""
    firsts: dict[object, Row] = {}
    for row in flagged:
        firsts.setdefault(row["episode"] or row["date"], row)
    return list(firsts.values())


def _bars(flagged: list[Row]) -> Bars | None:
    rows = [row for row in _one_per_episode(flagged) if known(row["ratio"])][:MOST_IN_LEAD]
    bars = [(_when(row), min(abs(row["ratio"] - 1), 1), percent(row["ratio"] - 1, signed=True)) for row in rows]
    return Bars(bars, ["above" if row["ratio"] >= 1 else "" for row in rows], longest=1) if rows else None


def _when(row: Row) -> str:
    return day(row["date"]) + (f" ({row['holiday']})" if row["holiday"] else "")


def _episode(row: Row) -> Finding:
    return Finding(
        f"Traffic stayed {change(row['ratio'])} the expected level for {count(row['n_days'], 'day')}, "
        f"{days(row['first_day'], row['last_day'])}.",
        "This is the largest sustained shift, measured against the weeks before. "
        f"The change was largest at {row['top_name']}.",
    )
