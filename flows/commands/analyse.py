"""`run`, `update` and `demo`."""

from collections.abc import Sequence
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from cityrhythm.flows.preflight import check_choices, open_study
from cityrhythm.flows.server import prefect_server
from cityrhythm.flows.warm_start import warming_workers
from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.files import SourceFile, named_file
from cityrhythm.tasks.ingest.errors import ValidationFailed
from cityrhythm.tasks.results.runs import Run, open_run
from cityrhythm.tasks.watch.terminal import say, showing


def run_once(flow_name: Literal["run_study", "update_study"], path: str, out: str | None, **choices: Any) -> None:
    check_choices(**choices)
    study, output, inputs = open_study(path, out)
    output.prepare()
    will_start_workers = not choices.get("scheduler") and _looks_new([named_file(path), *inputs], output.latest())
    with warming_workers() if will_start_workers else nullcontext(), prefect_server():
        from cityrhythm.flows import pipeline

        try:
            getattr(pipeline, flow_name)(study.url, output.folder.url, **choices)
        except ValidationFailed as failure:
            raise StudyError(f"{failure}\nAll bad rows are in {failure.folder}/quarantine.csv.") from None
    _tell(open_run(output.folder.url))


def run_demo(out: str, workers: int | None) -> None:
    study = Path(out, "simulated-city", "study.toml")
    try:
        if not study.exists():  # It is written last, so a city that has one is whole, and may hold the user's edits.
            with showing("Simulate a city"):
                from cityrhythm.tasks.demo import write_city

                write_city(study.parent)
    except OSError as error:
        raise StudyError(f"Cannot write the demo to {out}: {error}. Choose another --out.") from None
    run_once("run_study", str(study), out, workers=workers)


def _looks_new(files: Sequence[SourceFile], latest: Run | None) -> bool:
    """Only a guess at whether there is work to do: the files' content decides."""
    return not latest or any(file.may_be_newer(datetime.fromisoformat(latest.record["published"])) for file in files)


def _tell(run: Run) -> None:
    from cityrhythm.tasks.report import findings

    say("")
    for warning in run.summary["warnings"]:
        say(f"Warning: {warning}", style="yellow")
    for analysis, reason in run.summary["left_out"].items():
        say(f"Left out {analysis}: {reason.rstrip('.')}.")
    for finding in findings(run.folder, brief=True):
        say(f"- {finding}")
    for analysis in run.analyses:
        if (drift := run.summary[analysis].get("drift")) and drift["refit_due"]:
            say(f"Drift in {analysis}: {drift['advice']}", style="yellow")
    print(run.report)
