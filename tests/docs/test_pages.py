"""The manual's examples are run, and its commands, settings and links are checked against the product."""

import re
import shlex
import shutil
import signal
import tomllib
from typing import get_args

import pandas as pd
import pytest
import typer
from pydantic import BaseModel

from cityrhythm.flows.cli import app
from cityrhythm.tasks.results import open_run
from cityrhythm.tasks.study import Study
from tests.command import ROOT, cityrhythm
from tests.flows.servers import Prefect, running

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
COMMANDS = typer.main.get_command(app).commands


def blocks(page, language):
    return re.findall(f"^```{language}\n(.*?)^```", PAGES[page].read_text("utf-8"), re.S | re.M)


def pages_with(language):
    return [page for page in PAGES if blocks(page, language)]


def commands_in(page):
    lines = (
        shlex.split(line, comments=True)
        for block in blocks(page, "sh")
        for line in block.replace("\\\n", "").splitlines()
    )
    return [words[1:] for words in lines if words and words[0].endswith("cityrhythm")]


def keys_of(annotation):
    """Every key of the study file, at any depth."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield field.alias or name
            yield from keys_of(field.annotation)
    for inner in get_args(annotation):
        yield from keys_of(inner)


@pytest.mark.parametrize("page", pages_with("python"))
def test_python_examples_run(page, town, tmp_path, monkeypatch):
    (tmp_path / "results").symlink_to(town.parent / "results")
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page, "exec"), names)
    assert len(names) > 1


@pytest.mark.parametrize("page", pages_with("toml"))
def test_study_examples_are_valid(page):
    counts = {"files": ["counts.csv"], "columns": {"time": "time"}}
    for block in blocks(page, "toml"):
        assert Study.model_validate({"timezone": "UTC", "counts": counts, **tomllib.loads(block)})


@pytest.mark.parametrize("page", [page for page in PAGES if commands_in(page)])
def test_commands_parse(page):
    for name, *arguments in commands_in(page):
        assert COMMANDS[name].make_context(name, arguments)


def test_every_command_option_and_setting_is_documented():
    reference = PAGES["commands.md"].read_text("utf-8")
    assert all(f"## {name}\n" in reference for name in COMMANDS)
    options = {option for command in COMMANDS.values() for parameter in command.params for option in parameter.opts}
    assert not [option for option in options if option.startswith("--") and option not in reference]
    manual = "".join(path.read_text("utf-8") for path in PAGES.values())
    assert not {key for key in keys_of(Study) if not re.search(rf"[`\[.]{key}[`\]. ]|\b{key} = ", manual)}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page].read_text("utf-8")):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if anchor:
            headings = re.findall("^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_tutorial_works_as_written(study, tmp_path):
    folder = study.parent
    study.unlink()
    late = shutil.move(max(folder.glob("trips/*")), tmp_path)
    pd.read_csv(late).dropna()[:50].drop(columns=["exit_station", "exit_time"]).to_csv(
        folder / "open-trips.csv", index=False
    )
    printed = {}
    for name, *words in commands_in("tutorial.md"):
        arguments = [found for word in words for found in (sorted(folder.glob(word)) if "*." in word else [word])]
        if name == "update":
            shutil.move(late, folder / "trips")
        if name == "serve":
            with running(name, *arguments, "--port", 0, cwd=folder) as serve:
                assert Prefect(serve.stdout.readline().strip()).ask("flow_runs/count")
                serve.send_signal(signal.SIGINT)
                assert serve.wait(60) == 0
        else:
            printed[name] = cityrhythm(name, *arguments, cwd=folder).stdout.strip()
    run = open_run(folder / "results")
    assert (run.report, run.summary["kind"]) == (printed["update"], "update")
    assert run.analyses == ["seasons", "topics", "segments"]
    assert pd.read_csv(printed["predict"])["probability"].between(0, 1).all()
