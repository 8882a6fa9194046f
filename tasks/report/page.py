"""The page, and the parts of it that the terminal and the Prefect UI repeat."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.report import wording
from cityrhythm.tasks.report.data import Data
from cityrhythm.tasks.report.disorder import Disorder
from cityrhythm.tasks.report.graphs import Graphs
from cityrhythm.tasks.report.outliers import Outliers
from cityrhythm.tasks.report.palette import outline, style_of
from cityrhythm.tasks.report.results import Results, records
from cityrhythm.tasks.report.rhythms import Rhythms
from cityrhythm.tasks.report.section import Finding, Section
from cityrhythm.tasks.report.segments import Segments
from cityrhythm.tasks.report.topics import Topics

SECTIONS = (Data, Rhythms, Disorder, Outliers, Graphs, Topics, Segments)
# Findings start with what a planner would repeat to a colleague.
BY_INTEREST = (Rhythms, Segments, Disorder, Outliers, Topics, Graphs, Data)
N_LEADS = 3


def render_report(run: Folder) -> str:
    """One HTML page with no script and no reference to any other file."""
    results = Results(run)
    sections = _sections(results)
    found = _findings(sections)
    leads = [pair for pair in found if pair[1].picture][:N_LEADS]
    others = [pair for pair in found if not any(pair is lead for lead in leads)]
    return _templates().get_template("report.html").render(run=results, sections=sections, leads=leads, others=others)


def findings(run: Folder, brief: bool = False) -> list[str]:
    return [finding.headline if brief else str(finding) for _, finding in _findings(_sections(Results(run)))]


def key_charts(run: Folder) -> dict[str, str]:
    """SVG documents by title."""
    charts = (chart for section in _sections(Results(run)) for chart in section.key_charts())
    return {chart.description: chart.document() for chart in charts if chart}


def _sections(results: Results) -> list[Section]:
    return [section(results) for section in SECTIONS if section.is_in(results)]


def _findings(sections: list[Section]) -> list[tuple[Section, Finding]]:
    ordered = sorted(sections, key=lambda section: BY_INTEREST.index(type(section)))
    found = [(section, finding) for section in ordered for finding in section.findings()]
    return sorted(found, key=lambda pair: pair[1].interest)


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("cityrhythm.tasks.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    words = (
        "whole",
        "number",
        "percent",
        "count",
        "listed",
        "sentence",
        "day",
        "days",
        "change",
        "interval",
        "difference",
        "with_code",
    )
    templates.filters |= {name: getattr(wording, name) for name in words} | {"records": records}
    templates.globals |= {"outline": outline, "style_of": style_of, "zip": zip}
    return templates
