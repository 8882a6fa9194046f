"""Step outputs, stored under a key made of the step's inputs, its settings and the code version.

<step>/<key>/<attempt>/…      what one attempt wrote
<step>/<key>/checkpoints/…    what unfinished attempts leave for the next
<step>/<key>/manifest.json    written last; names the attempt that is whole
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass
from datetime import date, time, timedelta
from typing import Any

from pydantic import BaseModel

from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.version import versions

MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Stored(Folder):
    """A finished step's output. It never changes, so a process may cache what it loads from it.

    `warnings` include those of every step that it was made from. `left_out` says why the data did not allow the step.
    """

    key: str
    warnings: tuple[str, ...] = ()
    left_out: str | None = None

    @property
    def fingerprint(self) -> str:
        return self.key


@dataclass(frozen=True)
class Store:
    folder: Folder

    def find(self, key: str) -> Stored | None:
        try:
            manifest = (self.folder / key).read_json(MANIFEST)
        except FileNotFoundError:
            return None
        url = (self.folder / key / manifest["attempt"]).url
        return Stored(url, key, tuple(manifest["warnings"]), manifest["left_out"])

    def commit(
        self, key: str, attempt: str, uses: Iterable[str], warnings: Iterable[str], left_out: str | None
    ) -> Stored:
        # When a worker is lost, Dask may run a step twice. The first to finish stands.
        if not self.find(key):
            manifest = {"attempt": attempt, "uses": sorted(set(uses)), "warnings": list(warnings), "left_out": left_out}
            (self.folder / key).write_json(MANIFEST, manifest)
        stored = self.find(key)
        assert stored
        return stored

    def prune(self, kept: Iterable[str]) -> int:
        """Remove all but these outputs and those they were made from. Returns how many went."""
        attempts: dict[str, str] = {}
        waiting = list(kept)
        while waiting:
            key = waiting.pop()
            if key not in attempts and (self.folder / key).exists(MANIFEST):
                manifest = (self.folder / key).read_json(MANIFEST)
                attempts[key] = manifest["attempt"]
                waiting += manifest["uses"]
        keys = [f"{step}/{digest}" for step in self.folder.children() for digest in (self.folder / step).children()]
        for key in keys:
            spared = {MANIFEST, attempts[key]} if key in attempts else set()
            # The manifest goes first, so that an interrupted prune leaves nothing that passes for whole.
            for name in sorted(set((self.folder / key).children()) - spared, key=lambda name: name != MANIFEST):
                (self.folder / key).remove(name)
            if not spared:
                self.folder.remove(key)
        return len(keys) - len(attempts)


def key_of(name: str, arguments: tuple[Any, ...]) -> str:
    content = json.dumps([versions(), _describe(arguments)], sort_keys=True)
    return f"{name}/{hashlib.sha256(content.encode()).hexdigest()[:24]}"


def stored_in(value: Any) -> Iterator[Stored]:
    """The step outputs among a step's arguments."""
    if isinstance(value, Stored):
        yield value
    elif isinstance(value, list | tuple | Mapping):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from stored_in(item)
    elif is_dataclass(value):
        yield from stored_in([getattr(value, field.name) for field in fields(value)])


def _describe(value: Any) -> Any:
    if hasattr(value, "fingerprint"):
        return value.fingerprint
    if isinstance(value, BaseModel):
        return _describe(dict(value))
    if isinstance(value, Mapping):
        return [[str(key), _describe(item)] for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [_describe(item) for item in value]
    if is_dataclass(value) and not isinstance(value, Folder):
        return [_describe(getattr(value, field.name)) for field in fields(value)]
    if isinstance(value, date | time | timedelta):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(f"A step takes stored outputs, source files and small settings, not {type(value).__name__}.")
