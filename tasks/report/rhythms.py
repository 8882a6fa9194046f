"""The signatures, and the curves that they were chosen from."""

from calendar import day_name
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.signal import find_peaks

from cityrhythm.tasks.report import charts
from cityrhythm.tasks.report.charts import Chart, axis
from cityrhythm.tasks.report.palette import COLOURS, FAINT, INK
from cityrhythm.tasks.report.results import Row, records
from cityrhythm.tasks.report.section import Finding, Interest, Section
from cityrhythm.tasks.report.sketches import Bars, Profile
from cityrhythm.tasks.report.wording import clock, count, listed, percent, sentence

WHOLE, OTHERS = "Whole period", "Others"
PEAK_PROMINENCE = 0.1
EVEN_WEEK, NECK_AND_NECK = 0.9, 0.95
FEWEST_DAYS_FOR_WEEK = 14
MOST_IN_LEAD = 5


class Rhythms(Section):
    key, title, source = "rhythms", "Rhythms", "seasons"

    @cached_property
    def weeks(self) -> pd.DataFrame:
        """Signatures × the bins of the week."""
        return self.results.table("seasons/profiles").pivot(
            index="signature", columns=["weekday", "hour"], values="mean"
        )

    @cached_property
    def weights(self) -> pd.DataFrame:
        """Stations × signatures, in traffic."""
        return self.results.table("seasons/mixes").pivot_table("weight", "station", "signature", aggfunc="sum")

    def cards(self) -> list[Row]:
        weights = self.weights
        shares = weights.div(weights.sum(axis=1), axis=0)
        cards = records(self.results.table("seasons/signatures"))
        for card in cards:
            number = card["signature"]
            top = weights[number].nlargest(3).loc[lambda weight: weight > 0] / weights[number].sum()
            card["week"] = Profile(self.weeks.loc[number].to_numpy(), "week", f"The week of signature {number}")
            card["weights"], card["plain"] = weights[number], ~(shares[number] >= card["share"] - 1e-6)
            card["top"] = Bars.of_shares(self.results.names(top.index), top)
        return cards

    def findings(self) -> list[Finding]:
        signatures = records(self.results.table("seasons/signatures"))
        largest, week = signatures[0], self.weeks.sum(min_count=1)
        where = "" if largest["top_name"] in largest["name"] else f" and is strongest at {largest['top_name']}"
        split = (
            f"Traffic splits into {len(signatures)} rhythms. The largest, “{largest['name']}”, carries "
            f"{percent(largest['share'])}{where}."
            if len(signatures) > 1
            else f"No second rhythm could be told apart, so all {self.results.place}s share this one."
        )
        error = self.summary["heldout_error"]
        one = f"One {'day' if self.summary['bin_minutes'] == 24 * 60 else 'hour'} at one {self.results.place}"
        trust = f" {one} is less certain: the error is {percent(error)}." if error else ""
        n_days = len(pd.date_range(self.summary["first_day"], self.summary["last_day"]))
        picture = Profile(week.to_numpy(), "week", "The average week")
        return [Finding(_describe_week(week, n_days), split + trust, picture), *self._busiest()]

    def _busiest(self) -> list[Finding]:
        shares = self.weights.sum(axis=1).sort_values(ascending=False, kind="stable") / self.weights.sum(axis=None)
        if len(shares) < 2 or not self.summary["are_counts"]:
            return []
        top, place, n_places = shares.head(MOST_IN_LEAD), self.results.place, len(self.results.stations)
        names, n_for_half = self.results.names(top.index), 1 + (shares.cumsum() < 0.5).sum()
        detail = f"Half of all traffic is at {n_for_half:,} of the {count(n_places, place)}, with any gaps filled in."
        if top.iloc[1] > NECK_AND_NECK * top.iloc[0]:
            detail = f"{names[1]} is about as busy. {detail}"
        headline = f"The busiest {place} is {names[0]}, with about {percent(top.iloc[0])} of traffic."
        return [Finding(headline, detail, Bars.of_shares(names, top), Interest.MINOR)]

    def key_charts(self) -> list[Chart | None]:
        return [self.error_by_rank(), self.error_by_sparsity()]

    def choice_of_rank(self) -> Chart | None:
        rows = self._curves[(self._curves["window"] == "all") & (self._curves["beta"] == self.summary["beta"])]
        names = {"heldout_error": "Hidden counts", "error": "Fitted counts"}
        rows = rows.rename(columns=names).melt(["rank", "selected"], list(names.values()), "counts", "value")
        rows["selected"] &= rows["counts"] == names["heldout_error"]
        x, y = charts.count_axis("rank", "Signatures"), axis("value", "Error", format="~%")
        return charts.curves(rows, x, y, "Error on hidden and fitted counts", series="counts", chosen="selected")

    def error_by_rank(self) -> Chart | None:
        rows = self._curves[self._curves["beta"] == self.summary["beta"]]
        return self._by_window(rows, charts.count_axis("rank", "Signatures"), "rank", "Error against rank")

    def error_by_sparsity(self) -> Chart | None:
        rows = self._curves[self._curves["rank"] == self.sparsity_rank]
        return self._by_window(rows, axis("hoyer", "Hoyer sparsity"), "beta", "Error against sparsity")

    @cached_property
    def sparsity_rank(self) -> int:
        """The chosen rank, or the nearest at which the windows have a sparsity: it is undefined at rank 1."""
        windows = self._curves.dropna(subset="hoyer").groupby("rank")["window"].nunique()
        ranks = windows.index[windows == windows.max()]
        return int(min(ranks, key=lambda rank: abs(rank - self.summary["rank"]), default=1))

    @cached_property
    def _curves(self) -> pd.DataFrame:
        """With `series`: each window's season or, where those outnumber the colours, only the two extremes."""
        windows, disorder = self.results.table("seasons/windows"), self.results.table("seasons/disorder")
        series = dict(zip(windows["window"], map(sentence, windows["season"]), strict=True))
        if len(set(series.values())) >= len(COLOURS):
            extremes = {disorder["window"].iloc[end] for end in (0, -1)} if len(disorder) else set()
            series = {window: sentence(window) if window in extremes else OTHERS for window in series}
        curves = self.results.table("seasons/curves")
        curves = curves.assign(series=curves["window"].map(series).fillna(WHOLE))
        return curves.sort_values("series", key=lambda names: names.map({OTHERS: 0, WHOLE: 2}).fillna(1), kind="stable")

    def _by_window(self, rows: pd.DataFrame, x: charts.Spec, order: str, description: str) -> Chart | None:
        named = (name for name in self._curves["series"].unique() if name not in (WHOLE, OTHERS))
        colours = dict(zip(named, COLOURS, strict=False)) | {WHOLE: INK, OTHERS: FAINT}
        y = axis("error", "Error", format="~%")
        rows = rows.assign(selected=rows["selected"] & (rows["window"] == "all"))
        return charts.curves(
            rows, x, y, description, series="series", line="window", chosen="selected", order=order, colours=colours
        )


def _describe_week(week: pd.Series, n_days: int) -> str:
    days, hours = week.groupby("weekday").mean().dropna(), week.groupby("hour").mean().fillna(0)
    # A day is a circle, so start it at its lowest point.
    hours = hours.iloc[np.roll(np.arange(len(hours)), -hours.argmin())]
    peaks = hours.iloc[find_peaks([*hours, hours.iloc[0]], prominence=PEAK_PROMINENCE * hours.max())[0]].nlargest(3)
    clauses = [f"traffic peaks at {listed(map(clock, sorted(peaks.index)))}"] if len(peaks) else []
    if n_days < FEWEST_DAYS_FOR_WEEK:
        return f"Over only {count(n_days, 'day')}, {clauses[0] if clauses else 'traffic has no clear peak'}."
    ratio = days.min() / days.max()
    quietest = f"{day_name[days.idxmin()]}s are {percent(1 - ratio)} quieter than {day_name[days.idxmax()]}s"
    clauses.append(quietest if ratio < EVEN_WEEK else "every day of the week is about as busy")
    return f"{sentence(', and '.join(clauses))}."
