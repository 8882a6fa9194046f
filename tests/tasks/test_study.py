import json
import re
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cityrhythm.flows.preflight import open_study
from cityrhythm.tasks.demo import write_city
from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.study import load_study

SMALLEST = 'timezone = "UTC"\n[counts]\nfiles = ["counts.csv"]\ncolumns = { time = "time" }\n'
SCALARS = (
    st.booleans()
    | st.integers(-3, 2**40)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text("a*/.[ é", max_size=4)
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab ", max_size=2), inner, max_size=2),
    max_leaves=4,
)


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {as_toml(item)}" for key, item in value.items()) + "}"
    return f"[{', '.join(map(as_toml, value))}]" if isinstance(value, list) else json.dumps(value)


def paths_in(table):
    for key, value in table.items():
        yield (key,)
        inner = value[0] if isinstance(value, list) and value else value
        yield from ((key, *path) for path in (paths_in(inner) if isinstance(inner, dict) else ()))


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    return write_city(tmp_path_factory.mktemp("city"), riders=20, stations=8, days=14)


@settings(max_examples=400)
@given(st.data(), VALUES)
def test_any_value_of_any_key_opens_or_is_refused_with_a_message(city, data, value):
    content = tomllib.loads(city.read_text())
    *sections, key = data.draw(st.sampled_from(list(paths_in(load_study(city).model_dump(mode="json", by_alias=True)))))
    table = content
    for section in sections:
        table[section] = table[section] if isinstance(table.get(section), dict) else {}
        table = table[section]
    table[key] = value
    changed = city.with_name("changed.toml")
    changed.write_text("\n".join(f"{key} = {as_toml(value)}" for key, value in content.items()))
    try:
        outcome = open_study(changed)[0].url
    except StudyError as error:
        outcome = str(error)
    assert re.search(r"\.toml|\.csv|study file", outcome)


@given(st.integers(0, len(SMALLEST)), st.integers(0, 5), st.binary(max_size=4))
def test_a_damaged_study_file_loads_or_is_refused_by_name(city, at, lost, added):
    path = city.with_name("damaged.toml")
    path.write_bytes(SMALLEST.encode()[:at] + added + SMALLEST.encode()[at + lost :])
    try:
        outcome = load_study(path).url
    except StudyError as error:
        outcome = str(error)
    assert outcome.startswith(str(path))


def test_a_study_saved_by_notepad_is_the_same_study(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text(SMALLEST)
    plain = load_study(path)
    path.write_text(SMALLEST, encoding="utf-8-sig", newline="\r\n")
    assert load_study(path) == plain


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SMALLEST.replace("UTC", "Mars/Olympus"), "Mars/Olympus"),
        (SMALLEST.partition("\n")[2], '"timezone" is required'),
        (SMALLEST + "fils = 1", 'Did you mean "files"'),
        (SMALLEST + "[segment]", 'Did you mean "segments"'),
        (SMALLEST.replace("counts.csv", "C:\\Users\\counts.csv"), "single quotes"),
    ],
)
def test_a_faulty_study_file_names_its_fault(tmp_path, text, message):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(StudyError, match=message):
        load_study(tmp_path / "study.toml")
