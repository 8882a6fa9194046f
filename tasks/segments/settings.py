"""The [segments] section."""

from cityrhythm.tasks.settings import Settings


class SegmentSettings(Settings):
    pass
