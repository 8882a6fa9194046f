"""The study file's sources and selection."""

from cityrhythm.tasks.settings import Settings


class Sources(Settings):
    timezone: str
