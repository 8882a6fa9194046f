"""The checks that take seconds, made before any server starts."""

from collections.abc import Sequence

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.files import SourceFile
from cityrhythm.tasks.ingest.preflight import check_sources
from cityrhythm.tasks.network.preflight import check_network
from cityrhythm.tasks.results.output import Output
from cityrhythm.tasks.results.runs import ANALYSES
from cityrhythm.tasks.seasons.place import public_holidays
from cityrhythm.tasks.study import Study, load_study


def open_study(path: str, out: str | None = None) -> tuple[Study, Output, list[SourceFile]]:
    """The study, its results folder and its input files. Raises StudyError for what can be seen without reading all."""
    study = load_study(path)
    if not study.sources:
        raise StudyError(f"{path}: a study needs a [trips], [taps] or [counts] section.")
    if study.country:
        public_holidays(study.country)
    return study, Output.beside(study.root, out), [*check_sources(study), *check_network(study)]


def check_choices(
    only: Sequence[str] | None = None, scheduler: str | None = None, workers: int | None = None, **_: object
) -> None:
    if unknown := [name for name in only or () if name not in ANALYSES]:
        raise StudyError(f'--only: no analysis is called "{unknown[0]}". Choose from {", ".join(ANALYSES)}.')
    if scheduler and workers:
        raise StudyError("--workers sizes the local cluster, and --scheduler uses yours instead. Give one of the two.")
