"""Studies unlike the demo: odd names, counts alone, no coordinates, hardly any data."""

import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from cityrhythm.models.simulator import simulate_counts
from cityrhythm.tasks.demo import write_city
from cityrhythm.tasks.report import findings, key_charts, render_report
from tests.browser import browser_page

SCRIPT, FORMULA = "<script>alert(1)</script>", "=1+1"
WINDOWS = f"""
[windows]
ranges = [
    {{ name = "{SCRIPT}", first_day = 2024-03-01, last_day = 2024-05-05 }},
    {{ name = "{FORMULA}", first_day = 2024-05-06, last_day = 2024-07-10 }},
]
"""


def sections(run):
    return re.findall(r'<section id="(\w+)"', run.folder.fs.read_text(run.report, encoding="utf-8"))


def write_counts(folder, counts):
    counts.rename_axis("time").to_csv(folder / "counts.csv")
    (folder / "study.toml").write_text(
        'timezone = "UTC"\n[counts]\nfiles = ["counts.csv"]\ncolumns = { time = "time" }'
    )
    return folder / "study.toml"


def test_names_stay_text_in_the_page_the_charts_and_the_exports(analysed, tmp_path):
    study = write_city(tmp_path, riders=120, stations=12, days=140, trips_per_rider=60)
    stations = pd.read_csv(tmp_path / "stations.csv")
    stations["name"] = [f'{SCRIPT}"><img src=x> {n}' if n % 2 else f"{FORMULA}+{n}" for n in stations.index]
    stations.to_csv(tmp_path / "stations.csv", index=False)
    category = pd.read_csv(tmp_path / "poi.csv").columns[1]
    for path in (tmp_path / "poi.csv", study):
        path.write_text(path.read_text().replace(category, SCRIPT))
    study.write_text(study.read_text().replace("Simulated city", f"</title>{SCRIPT}") + WINDOWS)
    run = analysed(study)

    with browser_page() as visit:
        visit.page.goto(f"file://{run.report}")
        assert visit.page.locator("script, img").count() == 0
        assert (visit.errors, len(visit.requests)) == ([], 1)
        for section in ("rhythms", "disorder", "graphs", "topics", "segments"):
            assert all(name in visit.page.text_content(f"#{section}") for name in (SCRIPT, FORMULA)), section
    charts = [ElementTree.fromstring(svg) for svg in key_charts(run.folder).values()]
    assert not [node for chart in charts for node in chart.iter() if node.tag.endswith("script")]
    assert any(SCRIPT in "".join(chart.itertext()) for chart in charts)
    for name in (name for name in run.folder.files() if name.endswith(".csv")):
        cells = pd.read_csv(run.folder.path(name), dtype=str, header=None, keep_default_na=False)
        assert not cells.stack().str.startswith("=").any(), name
    features = json.loads(run.folder.fs.cat_file(run.folder.path("stations.geojson")))["features"]
    assert {feature["properties"]["name"] for feature in features} == set(stations["name"])


def test_counts_alone_give_the_seasons_and_say_why_the_rest_is_absent(analysed, tmp_path):
    counts = simulate_counts(n_hours=24 * 70, n_locations=12, n_signatures=3).to_frame()
    run = analysed(write_counts(tmp_path, counts.iloc[: 24 * 63]))
    page = render_report(run.folder)
    assert sections(run) == ["findings", "data", "rhythms", "disorder", "outliers"]
    assert "No segments in this report" in page
    assert "They are not geography" in page

    counts.iloc[24 * 66 : 24 * 67] //= 5
    updated = analysed(write_counts(tmp_path, counts), update=True)
    assert findings(updated.folder)[0].startswith("1 new outlier day since the last run. It was 6 May 2024")
    assert "carried forward" in render_report(updated.folder)


@pytest.mark.parametrize(("step", "length", "n_locations"), [("D", 90, 3), ("h", 72, 4), ("h", 24 * 15, 1)])
def test_few_counts_still_give_a_report(analysed, tmp_path, step, length, n_locations):
    times = pd.date_range("2024-03-04", periods=length, freq=step)
    counts = pd.DataFrame(np.random.default_rng(0).poisson(200, (length, n_locations)), times).add_prefix("site ")
    run = analysed(write_counts(tmp_path, counts))
    assert "rhythms" in sections(run)
    assert not re.search(
        r"\b(nan|None)\b", re.sub("<[^>]+>", " ", render_report(run.folder)) + str(findings(run.folder))
    )
    assert all(svg.startswith("<svg") for svg in key_charts(run.folder).values())


def test_without_coordinates_the_maps_show_the_network(public):
    stations = public.read_table("stations.parquet")
    n_maps = render_report(public).count('class="map"')
    public.write_table("stations.parquet", stations.assign(latitude=np.nan, longitude=np.nan))
    page = render_report(public)
    assert page.count('class="map"') == n_maps > 10
    assert "show how the stations are linked" in page
    assert " km</text>" not in page


def test_a_handful_of_riders_get_a_report_and_so_does_their_update(analysed, tmp_path):
    study = write_city(tmp_path, riders=25, stations=6, days=45, trips_per_rider=30)
    april = (tmp_path / "trips/2024-04.csv").rename(tmp_path / "april.csv")
    first = analysed(study)
    april.rename(tmp_path / "trips/2024-04.csv")
    updated = analysed(study, update=True)
    assert sections(first) == sections(updated)
    assert "carried forward" not in render_report(first.folder)
    assert render_report(updated.folder).count("carried forward") == len(updated.analyses) == 3
