"""Progress of a step that maps over its workers more than once."""

from dataclasses import replace

from cityrhythm.tasks.steps import Work


def between(work: Work, low: float, high: float) -> Work:
    """The same work, whose jobs move its bar from `low` to `high`."""
    return replace(work, progress=lambda share: work.progress(low + share * (high - low)))
