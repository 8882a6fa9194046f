"""What every section of the report offers."""

from typing import Any, ClassVar

from cityrhythm.tasks.report.charts import Chart
from cityrhythm.tasks.report.results import Results
from cityrhythm.tasks.report.wording import Finding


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
        return []

    def key_charts(self) -> list[Chart | None]:
        return []
