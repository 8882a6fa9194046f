import pandas as pd

from cityrhythm.models.simulator import city, simulate_city
from cityrhythm.tasks.demo import write_city
from cityrhythm.tasks.study import load_study

SMALL = {"riders": 80, "stations": 12, "days": 45}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def test_one_seed_gives_the_same_bytes(tmp_path):
    first, again, other = (
        contents(write_city(tmp_path / name, **SMALL, seed=seed).parent)
        for name, seed in zip("abc", (0, 0, 1), strict=True)
    )
    assert first == again != other


def test_the_study_loads_and_says_that_it_is_simulated(tmp_path):
    assert load_study(write_city(tmp_path, **SMALL)).name == "Simulated city"


def test_each_file_holds_its_month_and_three_bad_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(city, "RIDER_DAYS_PER_CHUNK", 1000)
    write_city(tmp_path / "monthly", **SMALL)
    write_city(tmp_path / "whole", **SMALL, monthly=False)
    starts = simulate_city(*SMALL.values()).records()["start"].astype(str)

    for month in ("2024-03", "2024-04"):
        written = pd.read_csv(tmp_path / f"monthly/trips/{month}.csv")["entry_time"][:-3]
        assert sorted(written) == sorted(starts[starts.str.startswith(month)])
    assert len(pd.read_csv(tmp_path / "whole/trips/trips.csv")) == len(starts) + 3
