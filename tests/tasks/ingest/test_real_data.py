"""Each example study against a count made with pandas alone."""

import pandas as pd
import pytest

from tests.command import ROOT


@pytest.fixture
def example(load, real_data, tmp_path):
    (tmp_path / "data").symlink_to(real_data)
    studies = ROOT / "deployments" / "studies"
    return lambda name: load((studies / f"{name}.toml").read_text("utf-8"), {}, zone=None, folder=tmp_path)


def test_mibici(example, real_data):
    found = example("mibici")
    rows = pd.concat(pd.read_csv(path, dtype=str) for path in (real_data / "mibici" / "trips").iterdir())
    assert found.fates() == (469_871, 469_871, 0, 0, 0)
    assert (found.facts.n_riders, len(found.stations)) == (rows["Usuario_Id"].nunique(), 116)
    ours = found.trips.groupby(["rider", "origin", "destination"]).size()
    assert ours.to_dict() == rows.groupby(["Usuario_Id", "Origen_Id", "Destino_Id"]).size().to_dict()
    departures = found.events[found.events["measure"] == "departures"]
    by_day = departures.groupby(departures["start"].dt.tz_convert("America/Mexico_City").dt.date)["value"].sum()
    assert by_day.rename(str).to_dict() == rows["Inicio_del_viaje"].str[:10].value_counts().to_dict()
    assert (found.trips["end"] >= found.trips["start"]).all()
    assert found.stations["name"].str.contains("Niños").any()


def test_auckland(example, real_data):
    found = example("auckland")
    rows = pd.read_csv(real_data / "auckland" / "hourly_counts.csv.gz")
    hour = rows["hour"].str.partition(":")[0].astype(int)
    local = pd.to_datetime(rows["date"]) + pd.to_timedelta(hour + 24 * (hour < 6), "h")
    start = local.dt.tz_localize("Pacific/Auckland", ambiguous=~local.duplicated().to_numpy(), nonexistent="NaT")
    cells = rows.drop(columns=["date", "hour", "year"]).assign(start=start).melt("start").dropna()
    agreed = cells.drop_duplicates().drop_duplicates(["start", "variable"], keep=False)
    assert (
        found.counts.groupby("location")["value"].sum().to_dict() == agreed.groupby("variable")["value"].sum().to_dict()
    )
    assert len(found.counts) == len(agreed)
    assert set(found.counts["minutes"]) == {60}
    assert found.fates()[0] == len(rows)
    assert set(found.quarantine["row"] - 2) <= set(rows.index[local.duplicated(keep=False)])
    assert found.stations["latitude"].notna().all()


def test_shenzhen(example, real_data):
    found = example("shenzhen")
    rows = pd.read_csv(real_data / "shenzhen" / "taps.csv")
    taps = rows[(rows["deal_type"] != "巴士") & (rows["station"] != "-")]
    is_entry, time = taps["deal_type"] == "地铁入站", pd.to_datetime(taps["deal_date"])
    n_pairs, entered = 0, {}
    for when, enters, card in sorted(zip(time, is_entry, taps["card_no"], strict=True)):
        if enters:
            entered[card] = when
        elif card in entered:
            n_pairs += when - entered.pop(card) <= pd.Timedelta(hours=4)
    assert found.fates() == (10_000, len(taps), 10_000 - len(taps), 0, 0)
    assert (found.total("departures"), found.total("arrivals")) == (is_entry.sum(), (~is_entry).sum())
    assert len(found.trips) == n_pairs
    assert found.input["taps"]["unpaired_entries"] == is_entry.sum() - n_pairs
    assert len(found.stations) == taps["station"].nunique() - 4


def test_jersey_city(example, real_data):
    found = example("jersey-city")
    rows = pd.read_csv(real_data / "jersey-city" / "2016-01.csv", dtype={"Start Station ID": str})
    assert found.fates() == (len(rows), len(rows), 0, 0, 0)
    assert found.trips["origin"].value_counts().to_dict() == rows["Start Station ID"].value_counts().to_dict()
    assert found.trips["user_type"].value_counts().to_dict() == rows["User Type"].value_counts().to_dict()
    listed = rows.groupby("Start Station ID").first()
    stations = found.stations.set_index("station").loc[listed.index]
    assert stations["name"].tolist() == listed["Start Station Name"].tolist()
    assert stations["latitude"].tolist() == pytest.approx(listed["Start Station Latitude"].tolist())


def test_nyc_taxi(example, real_data):
    found = example("nyc-taxi")
    rows = pd.read_parquet(real_data / "nyc-taxi" / "green_tripdata_2025-11.parquet")
    wanted = rows[(rows["fare_amount"] >= 0) & (rows["PULocationID"] < 264)]
    assert found.fates() == (len(rows), len(wanted), len(rows) - len(wanted), 0, 0)
    assert (str(found.facts.first_day), str(found.facts.last_day)) == ("2025-11-01", "2025-11-30")
    assert found.total("departures") == (wanted["lpep_pickup_datetime"].dt.strftime("%Y-%m") == "2025-11").sum()
    assert found.trips["destination"].isna().sum() == (wanted["DOLocationID"] >= 264).sum()


def test_montreal(example, real_data):
    found = example("montreal")
    rows = pd.read_csv(real_data / "montreal" / "bikes.csv", sep=";", encoding="latin-1", index_col="Date")
    days = found.counts["start"].dt.tz_convert("America/Toronto").dt.strftime("%d/%m/%Y")
    assert found.counts.set_index([days, "location"])["value"].to_dict() == rows.stack().dropna().to_dict()
    assert set(found.counts["minutes"]) == {1440}
