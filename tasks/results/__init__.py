"""The results folder: assembling, publishing, opening and pruning runs."""

from cityrhythm.tasks.results.runs import Run, open_run

__all__ = ["Run", "open_run"]
