"""What was read, left out and quarantined."""

from cityrhythm.tasks.report.section import Section
from cityrhythm.tasks.report.wording import Finding, count, percent, whole

FATES = ("kept", "excluded", "repeated", "quarantined")


class Data(Section):
    key, title, source = "data", "The data", "input"

    def accounts(self) -> list[list[str]]:
        return [[name, *(whole(rows[fate]) for fate in ("read", *FATES))] for name, rows in self.summary.items()]

    def findings(self) -> list[Finding]:
        read, kept, bad = (sum(rows[fate] for rows in self.summary.values()) for fate in ("read", "kept", "quarantined"))
        headline = f"{percent(kept / read, 1)} of the {count(read, 'row')} read went into the analyses."
        return [Finding(headline, f"{whole(bad)} broke a rule.", "data")]
