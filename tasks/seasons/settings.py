"""The [windows] and [seasons] sections."""

from cityrhythm.tasks.settings import Settings


class WindowSettings(Settings):
    pass


class SeasonSettings(Settings):
    pass
