"""The page, and the parts of it that the terminal and the Prefect UI repeat."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.report import wording
from cityrhythm.tasks.report.data import Data
from cityrhythm.tasks.report.palette import outline, style_of
from cityrhythm.tasks.report.results import Results
from cityrhythm.tasks.report.section import Section
from cityrhythm.tasks.report.wording import Finding

SECTIONS = (Data,)


def render_report(run: Folder) -> str:
    """One HTML page with no script and no reference to any other file."""
    results = Results(run)
    sections = _sections(results)
    return _templates().get_template("report.html").render(run=results, sections=sections, findings=_findings(sections))


def findings(run: Folder) -> list[str]:
    return [str(finding) for finding in _findings(_sections(Results(run)))]


def key_charts(run: Folder) -> dict[str, str]:
    """SVG documents by title."""
    charts = (chart for section in _sections(Results(run)) for chart in section.key_charts())
    return {chart.description: chart.document() for chart in charts if chart}


def _sections(results: Results) -> list[Section]:
    return [section(results) for section in SECTIONS if section.is_in(results)]


def _findings(sections: list[Section]) -> list[Finding]:
    return [finding for section in sections for finding in section.findings()]


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("cityrhythm.tasks.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    words = ("whole", "number", "percent", "count", "listed", "sentence", "day", "days")
    templates.filters |= {name: getattr(wording, name) for name in words}
    templates.globals |= {"outline": outline, "style_of": style_of, "zip": zip}
    return templates
