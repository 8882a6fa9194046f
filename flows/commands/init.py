"""`init`."""

import shlex
from collections.abc import Sequence

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.starter import draft_study
from cityrhythm.tasks.urls import absolute_url


def write_study(files: Sequence[str], timezone: str | None, study: str) -> None:
    folder, _, name = absolute_url(study).rpartition("/")
    if Folder(folder).exists(name):
        raise StudyError(f"{study} is already there, and is left as it is. Name another file with --study.")
    # Paths that leave the study's folder can be followed only once it exists.
    Folder(folder).fs.makedirs(Folder(folder).path(), exist_ok=True)
    draft = draft_study(files, folder or "/", timezone)
    with Folder(folder).open(name, "xb") as file:
        file.write(draft.text.encode())
    print(f"Wrote {study}.\n", *draft.found, sep="\n")
    for heading, lines in (("Not used", draft.unused), ("Left to do", draft.to_do)):
        if lines:
            print(f"\n{heading}:", *lines, sep="\n- ")
    print(f"\nNext: cityrhythm check {shlex.quote(study)}")
