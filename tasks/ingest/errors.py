"""The fault that users can attach automations to."""

from cityrhythm.tasks.errors import StudyError


class ValidationFailed(StudyError):
    """Too many rows are bad. `details` is the folder that holds them, with their reasons and the Data Docs."""

    def __init__(self, message: str, details: str = "") -> None:
        super().__init__(message)
        self.details = details
