"""Travel topics, the flows between them, and how well they predict."""

from functools import cached_property

import pandas as pd

from cityrhythm.tasks.report import charts
from cityrhythm.tasks.report.charts import Chart, axis
from cityrhythm.tasks.report.graphs import notable
from cityrhythm.tasks.report.results import Row, records
from cityrhythm.tasks.report.section import Finding, Section
from cityrhythm.tasks.report.sketches import Bars, Profile
from cityrhythm.tasks.report.wording import count, listed, number, percent, sentence, whole

MOST_IN_MATRIX = 12
SIZE = ["n_origin", "n_destination", "n_time"]
METHODS = {
    "predictor": "cityrhythm’s predictor",
    "own_history": "The rider’s usual destination",
    "topics_alone": "Topics alone",
    "popular": "Everyone’s usual destination",
}
TRIPS = {"all": "All trips", "between_stations": "Without round trips", "first_trips": "A new rider’s first trip"}
FEWEST_TRIPS_SCORED = 30
Z_95 = 1.96


class Topics(Section):
    key, title, source = "topics", "Travel topics", "topics"

    @cached_property
    def topics(self) -> dict[tuple[str, int], Row]:
        rows = records(self.results.table("topics/topics"))
        return {(row["mode"], row["topic"]): row for row in rows}

    @cached_property
    def main_stations(self) -> dict[tuple[str, int], list[str]]:
        places = self.results.table("topics/places")
        return dict(places[places["rank"] <= 2].groupby(["mode", "topic"])["name"].agg(list).items())

    def place_cards(self, mode: str) -> list[Row]:
        places, poi = (
            table[table["mode"] == mode] for table in map(self.results.table, ("topics/places", "topics/poi"))
        )
        cards = []
        for topic, rows in self._by_topic(places, mode):
            top = rows.nsmallest(3, "rank")
            pictures = {
                "weights": rows.set_index("station")["weight"],
                "top": Bars.of_shares(top["name"], top["weight"]),
                "poi": notable(poi[poi["topic"] == topic]) if len(poi) else None,
            }
            cards.append(self.topics[mode, topic] | pictures)
        return cards

    def time_cards(self) -> list[Row]:
        """Through the day, each with its hours and its flows."""
        flows, cards = self.results.table("topics/flows"), []
        sides = [range(1, min(self.summary[size], MOST_IN_MATRIX) + 1) for size in SIZE[:2]]
        for topic, rows in self._by_topic(self.results.table("topics/hours"), "time"):
            card, own = self.topics["time", topic], flows[flows["time_topic"] == topic]
            own = own.assign(share=own["trip_share"] / card["trip_share"])
            matrix = own.pivot(index="origin_topic", columns="destination_topic", values="share")
            pictures = {
                "hours": Profile.by_kind_of_day(rows, "weight"),
                "peak": rows.groupby("hour")["weight"].sum().idxmax(),
                "matrix": matrix.reindex(index=sides[0], columns=sides[1]).fillna(0).to_numpy(),
                "flows": records(own.nlargest(3, "share")),
            }
            cards.append(card | pictures)
        return sorted(cards, key=lambda card: card["peak"])

    def accuracy(self) -> dict[str, list[Row]]:
        table = self.results.table("topics/accuracy")
        if table.empty:
            return {}
        is_repeat = (table["trips"] == "between_stations") & (table["n_trips"] == table["n_trips"].max())
        table = table[~is_repeat & (table["n_trips"] >= FEWEST_TRIPS_SCORED)]
        rows = {(row["trips"], row["method"]): row for row in records(table) if row["top_1"] is not None}
        sets = {
            title: [
                rows[trips, method] | {"label": label} for method, label in METHODS.items() if (trips, method) in rows
            ]
            for trips, title in TRIPS.items()
        }
        return {title: rows for title, rows in sets.items() if rows}

    def accuracy_bars(self, rows: list[Row]) -> Bars:
        tones = ["" if row["method"] == "predictor" else "plain" for row in rows]
        return Bars([(row["label"], row["top_1"], percent(row["top_1"], 1)) for row in rows], tones, longest=1)

    def findings(self) -> list[Finding]:
        return [*self._flow(), *self._prediction()]

    def key_charts(self) -> list[Chart | None]:
        return [self.trade_off("perplexity", "Perplexity"), self.convergence()]

    def trade_off(self, score: str, title: str) -> Chart | None:
        """A score against λ, among the candidates of the chosen size."""
        grid = self.results.table("topics/grid")
        grid = grid[(grid[SIZE] == [self.summary[size] for size in SIZE]).all(axis=1)]
        best = grid.sort_values(["selected", "dropped", "perplexity"], ascending=[False, True, True])
        rows = best.drop_duplicates("likelihood_weight")
        x = axis("likelihood_weight", "λ (1 ignores the graphs)", domain=[0, 1])
        return charts.curves(rows, x, axis(score, title), f"{title} against λ", chosen="selected")

    def convergence(self) -> Chart | None:
        rows = self.results.table("topics/convergence")
        if rows.empty:
            return None
        x, y = (
            axis("passes", "Passes over the riders", zero=True),
            axis("perplexity", "Perplexity"),
        )
        rows = rows.assign(method=rows["method"].map(sentence))
        return charts.curves(rows, x, y, "Online against batch learning", series="method", points=False)

    def _by_topic(self, table: pd.DataFrame, mode: str) -> list[tuple[int, pd.DataFrame]]:
        return [(topic, rows) for topic, rows in table.groupby("topic") if (mode, topic) in self.topics]

    def _flow(self) -> list[Finding]:
        flows = self.results.table("topics/flows")
        if flows.empty:
            return []
        flow = records(flows.nlargest(1, "trip_share"))[0]
        # A topic may join stations that are far apart, so it is never called an area.
        start, end = (self.main_stations[mode, flow[f"{mode}_topic"]] for mode in ("origin", "destination"))
        route = f"from stations such as {listed(start)} to others such as {listed(end)}"
        if set(start) & set(end):
            route = f"among stations such as {listed(dict.fromkeys(start + end))}"
        hours = self.topics["time", flow["time_topic"]]["name"]
        headline = f"The largest flow between topics has {percent(flow['trip_share'], 1)} of trips, mostly at {hours}."
        numbers = f"origin topic {flow['origin_topic']} to destination topic {flow['destination_topic']}"
        return [Finding(headline, f"It takes {count(flow['n_riders'], 'rider')} {route} ({numbers}).")]

    def _prediction(self) -> list[Finding]:
        rows = self.accuracy().get(TRIPS["all"])
        if not rows:
            return []
        by_method = {row["method"]: row for row in rows}
        ours, own, popular = (by_method[method] for method in ("predictor", "own_history", "popular"))
        margin = f", give or take {number(100 * Z_95 * ours['top_1_error'], 1)} points" if ours["top_1_error"] else ""
        detail = (
            f"That is on {whole(ours['n_trips'])} unseen trips{margin}. Guessing the rider’s usual destination gets "
            f"{percent(own['top_1'])}, and everyone’s usual one {percent(popular['top_1'])}."
        )
        return [
            Finding(
                f"The destination can be predicted for {percent(ours['top_1'])} of trips.",
                detail,
                self.accuracy_bars(rows),
            )
        ]
