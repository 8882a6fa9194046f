"""The [network] and [poi] sections."""

from cityrhythm.tasks.settings import Settings


class NetworkSettings(Settings):
    pass


class PoiSettings(Settings):
    pass
