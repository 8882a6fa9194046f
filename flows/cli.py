"""The command line. Each command imports what it needs when it is called, so that `--help` is instant."""

import atexit
import gc
import signal
import sys
from typing import Annotated

import typer

from cityrhythm.tasks.errors import SetupError, StudyError

app = typer.Typer(
    help="Find the rhythms, travel topics and rider segments in trip records and counts.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

StudyFile = Annotated[str, typer.Argument(metavar="STUDY", help="The study file, as a path or an fsspec URL.")]
Out = Annotated[str | None, typer.Option(metavar="DIR", help="The results folder. Default: results/ beside the study.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="A running Dask scheduler to compute on.")]
Workers = Annotated[int | None, typer.Option(min=1, metavar="N", help="Local workers. Default: one a core, up to 8.")]
Keep = Annotated[int | None, typer.Option(min=1, metavar="N", help="Afterwards, prune all but the latest N runs.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port of the Prefect UI. 0 takes a free one.")]
Host = Annotated[str, typer.Option(help="The address that the Prefect UI listens on.")]


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"cityrhythm {version('cityrhythm')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


@app.command()
def demo(
    out: Annotated[str, typer.Option(metavar="DIR", help="The folder for the city's files and results.")] = "demo",
    workers: Workers = None,
) -> None:
    """Simulate a city, run everything on it, and print the report's path."""
    from cityrhythm.flows.commands.analyse import run_demo

    run_demo(out, workers)


@app.command()
def init(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Trips, taps, counts, stations or GTFS.")],
    timezone: Annotated[str | None, typer.Option(metavar="ZONE", help="Such as Europe/London.")] = None,
    study: Annotated[str, typer.Option(metavar="PATH", help="The study file to write.")] = "study.toml",
) -> None:
    """Write a commented study file with the columns it recognises."""
    from cityrhythm.flows.commands.init import write_study

    write_study(files, timezone, study)


@app.command()
def check(
    study: StudyFile,
    as_json: Annotated[bool, typer.Option("--json", help='Print the summary\'s "input" as JSON.')] = False,
) -> None:
    """Read and validate only. Starts no server and stores nothing."""
    from cityrhythm.flows.commands.check import check_study

    check_study(study, as_json)


@app.command()
def run(
    study: StudyFile,
    out: Out = None,
    only: Annotated[str | None, typer.Option(metavar="NAMES", help="Some of seasons,topics,segments.")] = None,
    scheduler: Scheduler = None,
    workers: Workers = None,
    keep: Keep = None,
) -> None:
    """Fit every analysis that the data allows, and print the report's path."""
    from cityrhythm.flows.commands.analyse import run_once

    names = None if only is None else [name.strip().lower() for name in only.split(",")]
    run_once("run_study", study, out=out, only=names, scheduler=scheduler, workers=workers, keep=keep)


@app.command()
def update(
    study: StudyFile, out: Out = None, scheduler: Scheduler = None, workers: Workers = None, keep: Keep = None
) -> None:
    """Take in new, corrected and withdrawn files, and carry the stored models forward."""
    from cityrhythm.flows.commands.analyse import run_once

    run_once("update_study", study, out=out, scheduler=scheduler, workers=workers, keep=keep)


@app.command()
def predict(
    study: StudyFile,
    file: Annotated[str, typer.Argument(metavar="FILE", help="Trips with no destination, in the study's columns.")],
    out: Out = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many destinations to give for each trip.")] = 3,
) -> None:
    """Write the likely destinations of trips that have none, and print the file's path."""
    from cityrhythm.flows.commands.predict import predict_file

    predict_file(study, file, out, top)


@app.command()
def serve(
    study: StudyFile,
    cron: Annotated[str, typer.Option(help="When to update, in the study's time zone.")] = "0 4 * * *",
    refit_cron: Annotated[
        str | None, typer.Option(help="When to refit in full. Default: when asked in the UI.")
    ] = None,
    out: Out = None,
    scheduler: Scheduler = None,
    workers: Workers = None,
    keep: Keep = None,
    port: Port = 4200,
    host: Host = "127.0.0.1",
) -> None:
    """Keep a study current on a schedule, with the Prefect UI."""
    from cityrhythm.flows.commands.serve import serve_study

    serve_study(study, (cron, refit_cron), port, host, out=out, scheduler=scheduler, workers=workers, keep=keep)


@app.command()
def ui(port: Port = 4200, host: Host = "127.0.0.1") -> None:
    """Serve the Prefect UI, with earlier runs in it."""
    from cityrhythm.flows.commands.serve import serve_ui

    serve_ui(port, host)


@app.command()
def prune(
    study: StudyFile,
    keep: Annotated[int, typer.Option(min=1, metavar="N", help="How many of the latest runs to keep.")],
    out: Out = None,
) -> None:
    """Remove old runs, and the rider data that only they hold."""
    from cityrhythm.flows.commands.prune import prune_results

    prune_results(study, out, keep)


def main() -> None:
    # Collecting garbage while the large libraries load, and again at exit, would cost every command about a second.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app()
    except (StudyError, SetupError, OSError) as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, StudyError) else 1)
