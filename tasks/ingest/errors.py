"""The fault that users can attach automations to."""

from collections.abc import Sequence
from typing import Any

from cityrhythm.tasks.errors import StudyError


class ValidationFailed(StudyError):
    """Too many rows are bad.

    `details` has the file, row and reason of the first ones. `folder` holds them all, with the Data Docs.
    """

    def __init__(self, message: str, details: Sequence[dict[str, Any]] = (), folder: str = "") -> None:
        super().__init__(message)
        self.details = list(details)
        self.folder = folder
