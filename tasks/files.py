"""The user's input files, known by their content."""

import hashlib
import posixpath
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from glob import escape
from pathlib import Path

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.urls import absolute_url, is_remote


@dataclass(frozen=True)
class SourceFile:
    """`name` is how messages and results call the file: its path from the study's folder."""

    folder: Folder
    filename: str
    name: str

    @cached_property
    def sha256(self) -> str:
        with self.folder.open(self.filename) as file:
            digest = hashlib.sha256()
            while block := file.read(1 << 22):
                digest.update(block)
        return digest.hexdigest()

    @property
    def fingerprint(self) -> str:
        return f"{self.name}:{self.sha256}"

    @property
    def size_bytes(self) -> int:
        return int(self.folder.fs.size(self.folder.path(self.filename)))

    def may_be_newer(self, than: datetime) -> bool:
        """Not all remote storage keeps times."""
        return is_remote(self.folder.url) or self.folder.fs.modified(self.folder.path(self.filename)) > than

    def local(self) -> AbstractContextManager[Path]:
        return self.folder.local_input(self.filename)


def find_files(root: str, patterns: Sequence[str], setting: str) -> list[SourceFile]:
    """The files that the paths or patterns of `setting` name, each once, sorted by name."""
    found: dict[str, SourceFile] = {}
    for pattern in patterns:
        matches = _match(root, pattern)
        if not matches:
            raise StudyError(f'No file matches "{pattern}" in {root}. Check {setting} in the study file.')
        found |= {file.name: file for file in matches}
    return [found[name] for name in sorted(found)]


def named_file(path: str) -> SourceFile:
    """A file given on the command line."""
    folder, _, filename = absolute_url(path).rpartition("/")
    if not Folder(folder).fs.isfile(Folder(folder).path(filename)):
        raise StudyError(f"{path}: no such file.")
    return SourceFile(Folder(folder), filename, filename)


def _match(root: str, pattern: str) -> list[SourceFile]:
    url = absolute_url(pattern, root)
    try:
        fs = Folder(url).fs
    except (ImportError, ValueError) as error:
        raise StudyError(f"{pattern}: {error}") from None
    literal = Folder(url).path()
    paths = [literal] if fs.isfile(literal) else fs.glob(Folder(absolute_url(pattern, escape(root))).path())
    files = []
    for path in filter(fs.isfile, paths):
        folder, _, filename = (fs.unstrip_protocol(path) if is_remote(url) else path).rpartition("/")
        beside_study = is_remote(url) == is_remote(root) and not (is_remote(pattern) or Path(pattern).is_absolute())
        name = posixpath.relpath(path, Folder(root).path()) if beside_study else f"{folder}/{filename}"
        files.append(SourceFile(Folder(folder), filename, name))
    return files
