import pytest

from cityrhythm.tasks import store
from cityrhythm.tasks.errors import NotEnoughData, StudyError
from cityrhythm.tasks.files import find_files
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.steps import step

calls = []


@pytest.fixture(autouse=True)
def _no_calls_yet():
    calls.clear()


@step("Note")
def note(work, value):
    calls.append(value)
    if value == "nothing":
        raise NotEnoughData("there is nothing")
    work.warn("noted")
    work.out.write_json("value.json", str(value))


@step("Note each")
def note_each(work, values):
    outputs = work.run_each(note, [(value,) for value in values])
    work.out.write_json("values.json", [output.read_json("value.json") for output in outputs])


@step("Fail once")
def fail_once(work):
    work.out.write_json("half.json", 1)
    if not work.checkpoints.exists("reached.json"):
        work.checkpoints.write_json("reached.json", 7)
        raise OSError("disk full")
    work.out.write_json("resumed.json", work.checkpoints.read_json("reached.json"))


def test_a_step_runs_again_only_when_content_settings_or_code_change(run, tmp_path, monkeypatch):
    def outputs():
        return run(note, find_files(str(tmp_path), ["*.csv"], "files"))

    (tmp_path / "a.csv").write_text("1")
    first = outputs()
    (tmp_path / "a.csv").write_text("1")
    assert outputs() == first
    (tmp_path / "a.csv").write_text("2")
    changed = outputs()
    monkeypatch.setattr(store, "versions", lambda: {"code": "other"})
    assert len({first, changed, outputs()}) == len(calls) == 3


def test_only_missing_jobs_are_computed_and_their_warnings_carry(run):
    run(note_each, [1, 2])
    output = run(note_each, [3, 2, 1, 3])
    assert calls == [1, 2, 3]
    assert output.read_json("values.json") == ["3", "2", "1", "3"]
    assert output.warnings == ("noted",)


def test_a_failed_attempt_stores_nothing_but_its_checkpoints(run):
    with pytest.raises(OSError, match="disk full"):
        run(fail_once)
    assert [name.rpartition("/")[2] for name in run.store.folder.files()] == ["reached.json"]
    assert run(fail_once).read_json("resumed.json") == 7


def test_what_the_data_does_not_allow_leaves_out_all_that_follows(run):
    assert run(note, run(note, "nothing")).left_out == "there is nothing"
    assert calls == ["nothing"]


def test_pruning_spares_what_a_kept_output_was_made_from(run):
    old, kept = run(note_each, [1, 2]), run(note, run(note_each, [2, 3]))
    assert run.store.prune([kept.key]) == 2
    assert not old.exists()
    calls.clear()
    run(note_each, [1, 2, 3])
    assert calls == [1]


def test_a_table_is_refused_as_an_argument(run):
    with pytest.raises(TypeError, match="small settings"):
        run(note, object())


def test_folder_names_with_pattern_characters_are_taken_literally(tmp_path):
    folder = Folder(str(tmp_path / "study [2024]"))
    folder.write_json("trips/a.csv", 1)
    assert [file.name for file in find_files(folder.url, ["trips/*.csv", "trips/a.csv"], "files")] == ["trips/a.csv"]
    folder.remove("trips")
    with pytest.raises(StudyError, match=r"trips\.files"):
        find_files(folder.url, ["trips/*.csv"], "trips.files")
