"""What every section of the report offers."""

from enum import IntEnum
from typing import Any, ClassVar, NamedTuple

from cityrhythm.tasks.report.charts import Chart
from cityrhythm.tasks.report.results import Results
from cityrhythm.tasks.report.sketches import Bars, Profile


class Interest(IntEnum):
    NEWS = 1
    MAIN = 2
    MINOR = 3


class Finding(NamedTuple):
    """A plain sentence, then how far to trust it. The page leads with the first three that have a picture."""

    headline: str
    detail: str
    picture: Bars | Chart | Profile | None = None
    interest: Interest = Interest.MAIN

    def __str__(self) -> str:
        return f"{self.headline} {self.detail}".strip()


class Section:
    """Prepares what `templates/<key>.html` shows. `source` is its key in the summary, without which it is absent."""

    key: ClassVar[str]
    title: ClassVar[str]
    source: ClassVar[str]

    def __init__(self, results: Results) -> None:
        self.results = results
        self.summary: dict[str, Any] = results.summary[self.source]

    @classmethod
    def is_in(cls, results: Results) -> bool:
        return bool(results.summary.get(cls.source))

    def findings(self) -> list[Finding]:
        raise NotImplementedError

    def key_charts(self) -> list[Chart | None]:
        return []
