"""The two partitions of the stations."""

import pandas as pd

from cityrhythm.tasks.report.results import Results, Row, records
from cityrhythm.tasks.report.section import Finding, Interest, Section
from cityrhythm.tasks.report.wording import count, listed, number

GRAPHS = ("proximity", "function")
CLEAR_MODULARITY = 0.3
NOTABLE_LIFT = 1.15


class Graphs(Section):
    key, title, source = "graphs", "Communities", "graphs"

    @classmethod
    def is_in(cls, results: Results) -> bool:
        return super().is_in(results) and any(results.summary[cls.source][graph] for graph in GRAPHS)

    def communities(self, graph: str) -> list[Row]:
        """With the unknown community last."""
        table = self.results.table("graphs/communities")
        rows = records(table[table["graph"] == graph].sort_values("community", key=lambda n: n == 0, kind="stable"))
        for row in rows:
            row["centre"] = self.results.names([row["central_station"]])[0] if row["community"] else "Unknown"
        return rows

    def surroundings(self, community: int) -> str:
        profiles = self.results.table("graphs/function_profiles")
        return notable(profiles[profiles["community"] == community]) if community else ""

    def findings(self) -> list[Finding]:
        nouns = {"proximity": "neighbourhood{}", "function": "kind{} of surroundings"}
        found = {graph: about for graph in GRAPHS if (about := self.summary[graph]) and about["n_communities"] > 1}
        if not found:
            return []
        parts = [f"{about['n_communities']} {nouns[graph].format('s')}" for graph, about in found.items()]
        scores = [about["modularity"] for about in found.values()]
        verdict = (
            "clear" if min(scores) > CLEAR_MODULARITY else "weak" if max(scores) <= CLEAR_MODULARITY else "partly clear"
        )
        shown = listed(number(score, 2) for score in scores)
        detail = f"The division is {verdict}: modularity is {shown}, where 0 is chance."
        return [
            Finding(
                f"The {count(len(self.results.stations), self.results.place)} form {listed(parts)}.",
                detail,
                interest=Interest.MINOR,
            )
        ]


def notable(lifts: pd.DataFrame) -> str:
    """The categories of POI that stand out, as in "schools ×2.1, bars ×1.4"."""
    top = lifts[lifts["lift"] >= NOTABLE_LIFT].nlargest(3, "lift")
    named = (
        f"{category}\N{NO-BREAK SPACE}×{lift:.1f}" for category, lift in zip(top["category"], top["lift"], strict=True)
    )
    return ", ".join(named) or "nothing stands out"
