import re

import pandas as pd
import pytest

from cityrhythm.tasks.results.runs import open_run
from tests.browser import browser_page

SEASONS = ["findings", "data", "rhythms", "disorder", "outliers", "graphs"]
SECTIONS = {
    "demo_run": [*SEASONS, "topics", "segments"],
    "mibici_run": [*SEASONS, "topics", "segments"],
    "auckland_run": SEASONS,
}
DEAD_LINKS = """[...document.links].filter(a => !a.matches('.close') && !document.getElementById(a.hash.slice(1)))
    .map(a => a.href)"""


@pytest.mark.parametrize("name", SECTIONS)
def test_a_report_opens_offline_without_error_and_fits_a_phone(name, request):
    report = request.getfixturevalue(name) / "report.html"
    assert report.stat().st_size < 10e6
    with browser_page() as visit:
        page = visit.page
        page.goto(report.as_uri())
        assert page.locator("section").evaluate_all("all => all.map(section => section.id)") == SECTIONS[name]
        assert page.locator(".leads .card").count() == 3
        assert page.evaluate(DEAD_LINKS) == []
        assert page.locator(".score").count() == page.locator(".score .how:not(:empty)").count() > 3
        page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
        assert not re.findall(r"\b(?:nan|NaN|None|null|inf|undefined)\b|<NA>", page.inner_text("body"))
        for width in (1280, 768, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert (visit.errors, visit.requests) == ([], [report.as_uri()])


@pytest.mark.parametrize("name", ["demo_run", "mibici_run"])
def test_no_rider_is_named_in_the_report_or_the_exports(name, request):
    run = request.getfixturevalue(name)
    riders = set(open_run(run).table("private/riders")["rider"])
    files = [path for path in run.rglob("*") if path.suffix in (".html", ".csv", ".geojson")]
    for path in (path for path in files if "private" not in path.relative_to(run).parts):
        assert not riders & set(re.findall(r"\w+", path.read_text(encoding="utf-8"))), path


def test_a_day_in_the_calendar_leads_to_the_stations_behind_it(demo_run):
    run = open_run(demo_run)
    days, locations = run.table("seasons/outlier_days"), run.table("seasons/outlier_locations")
    with browser_page() as visit:
        visit.page.goto((demo_run / "report.html").as_uri())
        marks, shown = visit.page.locator(".calendar a"), visit.page.locator("aside:visible")
        assert (marks.count(), shown.count()) == (len(days), 0)
        marks.first.click()
        behind = locations[locations["date"] == days["date"].min()]
        assert pd.Timestamp(shown.locator("h4").inner_text().partition("·")[0]) == days["date"].min()
        assert shown.locator("td:first-child").all_inner_texts() == list(behind["name"])
        shown.get_by_text("Close", exact=True).click()
        assert shown.count() == 0


def test_cards_are_numbered_and_named_as_the_tables_are(demo_run):
    run = open_run(demo_run)
    with browser_page() as visit:
        visit.page.goto((demo_run / "report.html").as_uri())
        for section, table in (("rhythms", "seasons/signatures"), ("segments", "segments/profiles")):
            titles = visit.page.locator(f"#{section} .card h4").all_text_contents()
            rows = run.table(table).iloc[:, :2].itertuples(index=False)
            assert [title.lower() for title in titles] == [f"{number} {name}".lower() for number, name in rows]
