"""Abnormal days, and the places behind each."""

from functools import cached_property

import pandas as pd

from cityrhythm.tasks.report.results import Row, grouped, records
from cityrhythm.tasks.report.section import Finding, Section
from cityrhythm.tasks.report.sketches import Bars
from cityrhythm.tasks.report.wording import change, count, day, days, known, number, percent, whole

MOST_EXPLAINED = 1000
MOST_IN_LEAD = 4
MOST_MONTHS_UNALIGNED = 24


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
        """Every day of each month. A long calendar has whole years, so that months line up."""
        table = self._dated("seasons/days").set_index("date")[["score", "outlier", "direction", "holiday"]]
        unit = "Y" if table.index.to_period("M").nunique() > MOST_MONTHS_UNALIGNED else "M"
        first, last = table.index.min().to_period(unit).start_time, table.index.max().to_period(unit).end_time
        table = table.reindex(pd.date_range(first, last, name="date")).reset_index()
        return list(grouped(table.assign(month=table["date"].dt.to_period("M").dt.start_time), "month").items())

    def episodes(self) -> list[Row]:
        """Those that moved most traffic first."""
        episodes = records(self.results.table("seasons/episodes"))
        return sorted(episodes, key=lambda row: -row["n_days"] * min(abs((row["ratio"] or 0) - 1), 1))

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
            return [Finding("No day has been flagged since the last run.", "", is_news=True)]
        return [
            Finding(
                f"{count(len(new), 'new outlier day')} since the last run.", _strongest(new), _bars(new), is_news=True
            )
        ]

    def _overall(self) -> Finding:
        n_days, n_flagged, n_holidays = (
            self.summary[f"n_{n}"] for n in ("days_scored", "outlier_days", "outlier_holidays")
        )
        threshold = f"{number(self.summary['outlier_threshold'])} standard deviations"
        if not n_flagged:
            detail = f"None was {threshold} from the same weekday in the weeks before."
            return Finding(f"None of the {count(n_days, 'day')} was abnormal.", detail)
        headline = f"{whole(n_flagged)} of {count(n_days, 'day')} {'was' if n_flagged == 1 else 'were'} abnormal"
        if n_holidays:
            headline += f", including {count(n_holidays, 'public holiday')}"
        detail = f"{_strongest(self.flagged)} Days are flagged from {threshold}."
        return Finding(f"{headline}.", detail, _bars(self.flagged))

    def _dated(self, name: str) -> pd.DataFrame:
        table = self.results.table(name)
        return table.assign(date=pd.to_datetime(table["date"]))


def _strongest(flagged: list[Row]) -> str:
    row = flagged[0]
    when = day(row["date"]) + (f" ({row['holiday']})" if row["holiday"] else "")
    what = f"traffic {change(row['ratio'])} the expected level" if row["cause"] == "volume" else "an unusual pattern"
    opening = "The strongest was" if len(flagged) > 1 else "It was"
    return f"{opening} {when}, with {what}. {row['top_name']} changed most."


def _bars(flagged: list[Row]) -> Bars | None:
    """The strongest days, but one for each episode."""
    distinct = {row["episode"] or row["date"]: row for row in reversed(flagged) if known(row["ratio"])}
    rows = sorted(distinct.values(), key=lambda row: -abs(row["score"]))[:MOST_IN_LEAD]
    bars = [(day(row["date"]), abs(row["ratio"] - 1), percent(row["ratio"] - 1, signed=True)) for row in rows]
    return Bars(bars, ["above" if row["ratio"] >= 1 else "" for row in rows]) if rows else None


def _episode(row: Row) -> Finding:
    return Finding(
        f"Traffic stayed {change(row['ratio'])} the expected level for {count(row['n_days'], 'day')}, "
        f"{days(row['first_day'], row['last_day'])}.",
        f"This is the largest sustained shift, and {whole(row['n_outlier_days'])} of its days are flagged. "
        f"{row['top_name']} changed most.",
    )
