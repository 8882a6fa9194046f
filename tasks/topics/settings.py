"""The [topics] section."""

from cityrhythm.tasks.settings import Settings


class TopicSettings(Settings):
    pass
