from datetime import datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tasks.ingest.samples import clock, trips_file, trips_study

TIDES = '[taps]\nfiles = ["*.tides"]\n'
HEADER = "token_id,event_timestamp,stop_id,fare_action\n"


def pairs(found):
    return list(zip(found.trips["origin"], found.trips["destination"], strict=True))


@settings(max_examples=20)
@given(st.dictionaries(st.integers(0, 200), st.tuples(st.sampled_from("ab"), st.booleans(), st.booleans()), min_size=1))
def test_pairing_across_files_and_midnight_agrees_with_a_plain_loop(load, taps):
    files, entered, expected = {"0.tides": HEADER, "1.tides": HEADER}, {}, set()
    for minute, (card, enters, file) in taps.items():
        time = datetime(2024, 3, 5, 22) + timedelta(minutes=minute)
        files[f"{file:d}.tides"] += f"{card},{time},S{minute},{'Enter' if enters else 'Exit'}\n"
    for minute, (card, enters, _) in sorted(taps.items()):
        if enters:
            entered[card] = minute
        elif card in entered and minute - (start := entered.pop(card)) <= 30:
            expected.add((f"S{start}", f"S{minute}"))
    found = load(f"{TIDES}longest_trip_minutes = 30", files)
    n_entries = sum(enters for _, enters, _ in taps.values())
    assert set(pairs(found)) == expected
    assert found.total("departures") == n_entries
    assert found.input["taps"]["unpaired_entries"] == n_entries - len(expected)
    assert found.input["taps"]["unpaired_exits"] == len(taps) - n_entries - len(expected)


def test_taps_of_one_minute_and_of_a_repeated_hour(load):
    taps = [
        *("a,08:00,A,Enter", "a,08:20,C,Transfer entrance", "a,08:20,B,Transfer exit", "a,08:40,D,Exit"),
        *("b,09:00,E,Exit", "b,09:00,E,Enter"),
        *("c,02:55,F,Enter", "c,02:05,G,Exit"),
    ]
    found = load(TIDES, {"a.tides": HEADER + "\n".join(tap.replace(",", ",2024-10-27 ", 1) for tap in taps)})
    assert pairs(found) == [("A", "B"), ("C", "D"), ("E", "E"), ("F", "G")]
    assert (clock(found.trips["start"])[-1], clock(found.trips["end"])[-1]) == ("00:55", "01:05")


def test_tides_ids_parties_and_missing_values(load):
    rows = ["1,NA,A,Enter,3", "2,NA,B,Exit,NA", "3,a,A,Purchase,1", "4,a,NA,Enter,1", "5,a,A,Enter,0", "6,a,A,Enter,x"]
    header = "transaction_id,token_id,stop_id,fare_action,num_riders,event_timestamp\n"
    text = header + "".join(f"{row},2024-03-05T08:0{minute}:00Z\n" for minute, row in enumerate(rows))
    found = load(TIDES, {"a.tides": text, "b.tides": f"{header}1,NA,A,Enter,4,2024-03-05T08:00:00Z"})
    assert found.fates() == (7, 2, 3, 1, 1)
    assert (len(found.trips), found.total("departures"), found.total("arrivals")) == (0, 4, 1)
    assert "neither" not in found.warnings


def test_an_entry_only_system_gives_counts(load):
    study = f'{TIDES}columns = {{ time = "when", station = "where" }}'
    found = load(study, {"a.tides": "when,where\n2024-03-05 08:00,A\n2024-03-05 08:14,A\n2024-03-05 08:15,A"})
    assert (len(found.trips), found.events["value"].tolist()) == (0, [2, 1])


def test_an_unknown_direction_is_left_out_with_a_warning(load):
    found = load(TIDES, {"a.tides": f"{HEADER}a,2024-03-05 08:00,A,ENTER.\na,2024-03-05 08:10,B,Salida"})
    assert found.fates() == (2, 1, 1, 0, 0)
    assert "neither taps.entries nor taps.exits" in found.warnings


def test_taps_beside_trips_with_carried_columns_and_a_shortest_trip(load):
    taps = ["08:00:00,A,Enter,child", "08:09:00,B,Exit,", "09:00:00,A,Enter,child", "09:00:30,A,Exit,"]
    text = f"{HEADER.strip()},fare\n" + "".join(f"card-0,2024-03-05 {tap}\n" for tap in taps)
    study = f'{trips_study()}{TIDES}carry = ["fare"]\nshortest_trip_seconds = 60'
    found = load(study, {"a.tides": text, "a.csv": trips_file()})
    assert found.fates("taps") == (4, 2, 2, 0, 0)
    assert (found.facts.n_trips, found.facts.n_riders, found.total("departures")) == (41, 7, 41)
    assert found.trips["fare"].fillna("")[:3].tolist() == ["", "child", ""]
