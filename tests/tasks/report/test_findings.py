import pytest

from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.report import findings, render_report


def finding(run, words):
    (found,) = (text for text in findings(run) if words in text)
    return found


def test_the_demos_findings_are_what_was_planted(demo_run):
    run = Folder(str(demo_run))
    assert finding(run, "least regular").startswith("Winter is the least regular season.")
    assert "95% interval" in finding(run, "least regular")
    assert "Sundays are" in finding(run, "Traffic peaks")
    assert "The 2,000 riders fall into" in finding(run, "Repeated fits agree")
    assert "36 quarantined" in finding(run, "rows were used")


def test_aucklands_largest_shift_is_a_lockdown(auckland_run):
    shift = finding(Folder(str(auckland_run)), "largest sustained shift")
    assert "below" in shift
    assert "March" in shift or "August" in shift


@pytest.mark.parametrize(
    ("ranks", "headline"),
    [
        ([1, 2, 2, 2], "A is the least regular season."),
        ([1, 1, 3, 3], "A and b tie as the least regular seasons."),
        ([1, 1, 1, 2], "No one season is clearly the least regular."),
        ([1, 1, 1, 1], "No one season is clearly the least regular."),
    ],
)
def test_a_season_is_named_only_when_it_does_not_tie(public, ranks, headline):
    table = public.read_table("seasons/disorder.parquet")
    public.write_table("seasons/disorder.parquet", table.assign(window=list("abcd"), rank=ranks))
    assert finding(public, "stray from").startswith(headline)


def test_the_peaks_and_the_quietest_day_are_read_from_the_profiles(public):
    profiles = public.read_table("seasons/profiles.parquet")
    hourly = profiles["hour"].map({0: 5.0, 23: 4.0, 9: 3.0}).fillna(1.0)
    daily = profiles["weekday"].map({1: 0.5, 4: 2.0}).fillna(1.0)
    public.write_table("seasons/profiles.parquet", profiles.assign(mean=hourly * daily))
    assert findings(public)[0].startswith(
        "Traffic peaks at 00:00 and 09:00, and Tuesdays are 75% quieter than Fridays."
    )


def test_a_group_of_under_ten_riders_is_never_described(public):
    profiles = public.read_table("segments/profiles.parquet")
    profiles.loc[[0, 1], "name"], profiles.loc[[0, 1], "n_riders"] = ["Nine riders", "Ten riders"], [9, 10]
    public.write_table("segments/profiles.parquet", profiles)
    shown = render_report(public) + str(findings(public))
    assert "Ten riders" in shown
    assert "Nine riders" not in shown


def test_an_update_leads_with_its_new_outlier_days_and_any_refit_that_is_due(public):
    summary, latest = public.read_json("summary.json"), public.read_table("seasons/outlier_days.parquet")["date"].max()
    summary["seasons"] |= {"new_outlier_days": [str(latest.date())], "drift": {"refit_due": True, "advice": "Run it."}}
    public.write_json("summary.json", summary | {"kind": "update"})
    assert findings(public)[0].startswith(f"1 new outlier day since the last run. It was {latest.day} {latest:%B %Y}")
    assert "The seasons are due for a refit.</b> Run it." in render_report(public).partition('id="data"')[0]


def test_the_page_needs_nothing_private_and_is_the_same_every_time(public, demo_run):
    assert render_report(public).encode() == (demo_run / "report.html").read_bytes()
