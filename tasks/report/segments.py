"""The kinds of rider, and how their number was chosen."""

from functools import cached_property

import pandas as pd

from cityrhythm.tasks.report import charts
from cityrhythm.tasks.report.charts import Chart, axis
from cityrhythm.tasks.report.palette import BLUE, COLOURS, FAINT
from cityrhythm.tasks.report.results import Row, grouped, records
from cityrhythm.tasks.report.section import Finding, Section
from cityrhythm.tasks.report.sketches import Bars, Profile
from cityrhythm.tasks.report.wording import count, number, percent

MOST_IN_LEAD = 4
MOST_CHAINS = 24
STEADY, LOOSE = 0.75, 0.4
NOTABLY_KEEN = 1.3


class Segments(Section):
    key, title, source = "segments", "Rider segments", "segments"

    @cached_property
    def profiles(self) -> list[Row]:
        return records(self.results.table("segments/profiles"))

    def cards(self) -> list[Row]:
        places, hours = (self.results.table(f"segments/{name}").groupby("segment") for name in ("places", "hours"))
        breakdown = grouped(self.results.table("segments/breakdown"), "segment")
        cards = []
        for profile in self.profiles:
            segment = profile["segment"]
            ends, times = places.get_group(segment), hours.get_group(segment)
            values = sorted(breakdown.get(segment, []), key=lambda row: -row["n_riders"])
            pictures = {
                "weights": ends.groupby("station")["share"].sum(),
                "ends": {end: _bars(rows) for end, rows in ends.groupby("end", sort=False)},
                "hours": Profile.by_kind_of_day(times, "share"),
                "breakdown": values,
            }
            cards.append(profile | pictures)
        return cards

    def findings(self) -> list[Finding]:
        if not self.profiles:
            return []
        largest = max(self.profiles, key=lambda row: row["n_riders"])
        riders = count(self.summary["n_riders"], "rider")
        if self.summary["n_segments"] == 1:
            return [Finding(f"The {riders} do not divide into segments.", self.summary["choice"])]
        detail = (
            f"The largest has {percent(largest['rider_share'])} of riders and makes {percent(largest['trip_share'])} "
            f"of trips: “{largest['name']}”.{self._steadiness()}"
        )
        top = self.results.table("segments/profiles").nlargest(MOST_IN_LEAD, "n_riders")
        bars = Bars.of_shares(top["name"], top["rider_share"])
        headline = f"The {riders} fall into {self.summary['n_segments']} segments."
        return [Finding(headline, detail, bars), *self._keenest()]

    def key_charts(self) -> list[Chart | None]:
        return [self.sweep("ch", "CH"), self.tables_by_sweep()]

    def sweep(self, score: str, title: str) -> Chart | None:
        """A score against the minimum size, for each setting."""
        rows = self.results.table("segments/sweep")
        names, colours = "Setting " + rows["setting"].astype(str), None
        if rows["setting"].nunique() > len(COLOURS):
            names, colours = _chosen_or_not(rows["setting"] == self.summary["setting"], "setting")
        x = charts.count_axis("min_size", "Fewest riders in a segment (r)")
        y = charts.count_axis(score, title) if score == "n_segments" else axis(score, title)
        description = f"{title} against the minimum size"
        return charts.curves(
            rows.assign(series=names),
            x,
            y,
            description,
            series="series",
            line="setting",
            chosen="selected",
            colours=colours,
        )

    def tables_by_sweep(self) -> Chart | None:
        rows = self.results.table("segments/tables_by_sweep")
        chain = rows.groupby(["setting", "repeat"]).ngroup()
        names, colours = _chosen_or_not(rows["selected"], "chain")
        rows = rows.assign(chain=chain, series=names)[(chain < MOST_CHAINS) | rows["selected"]].sort_values("selected")
        x, y = charts.count_axis("sweep", "Sweep"), axis("n_tables", "Tables", zero=True)
        return charts.curves(
            rows, x, y, "Tables by sweep", series="series", line="chain", points=False, colours=colours
        )

    def view(self) -> Chart | None:
        rows, shown = self.results.table("segments/view"), [row["segment"] for row in self.profiles]
        rows = rows[rows["segment"].isin(shown)].rename(columns={"segment": "group"})
        return charts.scatter(rows, shown, "A sample of riders in two dimensions") if len(rows) else None

    def _steadiness(self) -> str:
        agreement = self.summary["agreement"]
        if agreement is None:
            return ""
        verdict = "closely" if agreement >= STEADY else "in outline" if agreement >= LOOSE else "only loosely"
        noise = ", and another number of segments would do as well" if self.summary["within_noise"] else ""
        return f" Repeated fits agree {verdict} ({agreement:.2f}, where 1 is exactly){noise}."

    def _keenest(self) -> list[Finding]:
        keenest = max(self.profiles, key=lambda row: row["trips_per_rider"])
        ratio = keenest["trip_share"] / keenest["rider_share"]
        if ratio < NOTABLY_KEEN:
            return []
        headline = f"The keenest segment travels {number(ratio, 2)} times as often as the average rider."
        detail = (
            f"The {count(keenest['n_riders'], 'rider')} of “{keenest['name']}” make "
            f"{number(keenest['trips_per_rider'], 2)} trips each, and {percent(keenest['trip_share'])} of all."
        )
        return [Finding(headline, detail)]


def _bars(places: pd.DataFrame) -> Bars:
    top = places.nsmallest(3, "rank")
    return Bars.of_shares(top["name"], top["share"])


def _chosen_or_not(is_chosen: pd.Series, noun: str) -> tuple[pd.Series, dict[str, str]]:
    chosen, others = f"Chosen {noun}", "Others"
    return is_chosen.map({True: chosen, False: others}), {chosen: BLUE, others: FAINT}
