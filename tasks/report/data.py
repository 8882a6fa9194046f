"""What was read, left out and quarantined."""

from typing import Any

import pandas as pd

from cityrhythm.tasks.report.results import Row, records
from cityrhythm.tasks.report.section import Finding, Interest, Section
from cityrhythm.tasks.report.wording import count, days, listed, percent, whole

LEFT_OUT = ("excluded", "repeated", "quarantined")
NEARLY_ALL = 0.99
WHY_MISSING = {
    "no data": "No data",
    "zeros": "Implausible zeros",
    "missing": "Not recorded",
    "declared": "Declared closed",
    "never observed": "Never recorded",
}


class Data(Section):
    key, title, source = "data", "The data", "input"

    def extent(self) -> list[str]:
        data = self.results.summary["data"]
        sizes = {"trip": data["n_trips"], "rider": data["n_riders"], self.results.place: len(self.results.stations)}
        return [days(data["first_day"], data["last_day"]), *(count(n, noun) for noun, n in sizes.items() if n)]

    def reasons(self) -> list[tuple[str, str, int]]:
        """Why rows were left out, commonest first."""
        found = [
            (f"{source}: {reason}" if len(self.summary) > 1 else reason, fate, n_rows)
            for source, rows in self.summary.items()
            for fate in ("excluded", "quarantined")
            for reason, n_rows in rows["reasons"][fate].items()
        ]
        return sorted(found, key=lambda row: -row[2])

    def gaps(self) -> list[Row]:
        """Masked periods, with the locations that share one together. Those that hide most come first."""
        masked = self.results.table("seasons/masked")
        if masked.empty:
            return []
        masked = masked.assign(
            start=masked["start"].dt.floor("D"), last_day=(masked["end"] - pd.Timedelta("1s")).dt.floor("D")
        )
        masked = masked.assign(is_network=masked["station"].isna())
        gaps = masked.groupby(["start", "last_day", "reason", "is_network"], as_index=False).agg(
            name=("name", "first"), n_places=("station", "nunique"), days=("days", "max")
        )
        size = gaps["days"] * gaps["n_places"].mask(gaps["is_network"], len(self.results.stations))
        rows = records(gaps.iloc[(-size).argsort(kind="stable")])
        return [row | {"where": self._where(row), "why": self._why(row)} for row in rows]

    def drifts(self) -> dict[str, Any]:
        summary = self.results.summary
        return {name: summary[name]["drift"] for name in summary["settings"] if summary[name].get("drift")}

    def findings(self) -> list[Finding]:
        total = {fate: sum(rows[fate] for rows in self.summary.values()) for fate in ("read", "kept", *LEFT_OUT)}
        if total["kept"] == total["read"]:
            return [Finding(f"All {count(total['read'], 'row')} were used.", "", interest=Interest.MINOR)]
        share = total["kept"] / total["read"]
        how_many = f"All but {whole(total['read'] - total['kept'])}" if share > NEARLY_ALL else percent(share)
        headline = f"{how_many} of the {count(total['read'], 'row')} were used."
        return [
            Finding(
                headline,
                f"Left out: {listed(f'{whole(total[f])} {f}' for f in LEFT_OUT if total[f])}.",
                interest=Interest.MINOR,
            )
        ]

    def _why(self, gap: Row) -> str:
        seasons = self.results.summary["seasons"]
        if gap["reason"] == "zeros" and gap["start"] <= pd.Timestamp(seasons["first_day"]):
            return "No traffic yet"
        if gap["reason"] == "zeros" and gap["last_day"] >= pd.Timestamp(seasons["last_day"]):
            return "No traffic since"
        return WHY_MISSING[gap["reason"]]

    def _where(self, gap: Row) -> str:
        if gap["is_network"]:
            return "Everywhere"
        return str(gap["name"]) + (f" and {whole(gap['n_places'] - 1)} more" if gap["n_places"] > 1 else "")
