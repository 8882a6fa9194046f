"""Which season is least regular."""

import pandas as pd

from cityrhythm.tasks.report import charts
from cityrhythm.tasks.report.charts import Chart, axis
from cityrhythm.tasks.report.results import Row, grouped, records
from cityrhythm.tasks.report.section import Finding, Interest, Section
from cityrhythm.tasks.report.wording import interval, listed, percent, sentence

MOST_RANKED = 36
MOST_LISTED = 3
LEAD_WIDTH, MOST_IN_LEAD = 290, 6


class Disorder(Section):
    key, title, source = "disorder", "Seasons compared", "seasons"

    @property
    def windows(self) -> pd.DataFrame:
        return self.results.table("seasons/disorder")

    @property
    def seasons(self) -> pd.DataFrame:
        """Pooled over years, with the season's name as `window`."""
        return self.results.table("seasons/disorder_by_season").rename(columns={"season": "window"})

    @property
    def noun(self) -> str:
        windows = self.results.summary["settings"]["seasons"]["windows"]
        return "period" if windows["ranges"] else windows["by"].removesuffix("s")

    def not_compared(self) -> dict[str, list[Row]]:
        windows = self.results.table("seasons/windows")
        return grouped(windows[~windows["compared"].astype(bool)], "reason")

    def findings(self) -> list[Finding]:
        if len(self.windows) < 2:
            return []
        single = self._finding(self.windows, "")
        if len(self.seasons) < 2:
            return [single]
        pooled = self._finding(self.seasons, "Over the years, ")
        return [pooled, single._replace(picture=None)] if single.interest == Interest.MAIN else [pooled]

    def key_charts(self) -> list[Chart | None]:
        return [self.ranking(self.windows)]

    def has_clear_lead(self, table: pd.DataFrame) -> bool:
        """Whether few enough share first place to be worth naming."""
        n_leaders = (table["rank"] == 1).sum()
        return bool(not table["tied"].iloc[0] if n_leaders == 1 else n_leaders <= min(MOST_LISTED, len(table) // 2))

    def ranking(self, table: pd.DataFrame, most: int = MOST_RANKED, width: int = charts.WIDE) -> Chart | None:
        if len(table) < 2:
            return None
        rows = table[["disorder", "low", "high"]].assign(
            label=table["window"].map(sentence), stressed=(table["rank"] == 1) & self.has_clear_lead(table)
        )
        x = axis("disorder", "Disorder, with its 95% interval", format="~%", zero=True)
        return charts.ranking(rows.head(most), x, "Disorder, least regular first", width)

    def _finding(self, table: pd.DataFrame, opening: str) -> Finding:
        rows = records(table)
        first, last, leaders = rows[0], rows[-1], [row["window"] for row in rows if row["rank"] == 1]
        is_clear = self.has_clear_lead(table)
        if is_clear and len(leaders) == 1:
            headline = f"{first['window']} is the least regular {self.noun}."
        elif is_clear:
            headline = f"{listed(leaders)} tie as the least regular {self.noun}s."
        else:
            headline = f"no one {self.noun} is clearly the least regular."
        beyond = "Beyond chance, counts" if self.summary["disorder"]["noise_corrected"] else "Values"
        detail = f"{beyond} stray from their rhythms by {_estimate(first, '95% interval ')}, and by {_estimate(last)}."
        if len(leaders) == len(rows):
            detail += " The gap is too small or too uncertain to call."
        elif not is_clear and len(leaders) > 1:
            detail += f" Any of {len(leaders)} could be the least regular."
        interest = Interest.MAIN if is_clear else Interest.MINOR
        return Finding(sentence(opening + headline), detail, self.ranking(table, MOST_IN_LEAD, LEAD_WIDTH), interest)


def _estimate(row: Row, label: str = "") -> str:
    return f"{percent(row['disorder'])} in {row['window']} ({label}{interval(row['low'], row['high'])})"
