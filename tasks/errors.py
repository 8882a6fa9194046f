"""The faults that are reported as a message instead of a traceback."""


class StudyError(Exception):
    """The study or its data is at fault. The message says where, what, and what to do, and holds no rider id."""


class NotEnoughData(Exception):
    """The data does not allow an analysis. The run goes on without it and gives this reason."""


class SetupError(Exception):
    """A server, cluster or results folder cannot be used. The message names which, and what to do."""
