"""The results folder: publishing a run whole or not at all, and pruning old ones."""

import re
import stat
import uuid
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.results.lease import Lease
from cityrhythm.tasks.results.runs import LATEST, RECORD, Run, latest_run
from cityrhythm.tasks.store import Store, Stored
from cityrhythm.tasks.urls import absolute_url, is_remote

_RUN_NAME = re.compile(r"\d{8}-\d{6}-[0-9a-f]{6}")


@dataclass(frozen=True)
class Output:
    folder: Folder

    @classmethod
    def beside(cls, study_root: str, out: object | None) -> Output:
        """The folder that `--out` names, or else results/ beside the study."""
        return cls(Folder(absolute_url(out) if out else f"{study_root}/results"))

    @property
    def private(self) -> Folder:
        return self.folder / "private"

    @property
    def store(self) -> Store:
        return Store(self.private / "store")

    @property
    def leases(self) -> Folder:
        return self.private / "leases"

    def prepare(self) -> None:
        try:
            make_private(self.private)
            self.private.exists()
        except (OSError, ImportError, ValueError) as error:
            raise StudyError(f"Cannot write results to {self.folder.url}: {error}. Choose another --out.") from None

    def latest(self) -> Run | None:
        return latest_run(self.folder)

    def runs(self) -> list[Run]:
        """The whole runs, oldest first."""
        found = (Run(self.folder / "runs" / name) for name in (self.folder / "runs").children())
        return sorted((run for run in found if run.folder.exists(RECORD)), key=lambda run: run.record["published"])

    def publish(self, parts: Sequence[Stored], record: dict[str, Any], lease: Lease) -> Run:
        """Copy the parts into a new run. `latest.json` changes last, so a failure leaves the last good run in place."""
        now = datetime.now(UTC)
        name = f"runs/{now:%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:6]}"
        with self._unfinished(name) as folder:
            make_private(folder / "private")
            for part in parts:
                part.copy_to(folder)
            folder.write_json(RECORD, {"published": now, "steps": [part.key for part in parts], **record})
            lease.confirm()
        self.folder.write_json(LATEST, {"run": name})
        return Run(folder)

    def prune(self, keep: int) -> tuple[int, int]:
        """Keep the latest `keep` runs and what they were made from. Returns how many runs and stored steps went."""
        runs = self.runs()
        kept = {run.id: run for run in [*runs[-keep:], self.latest()] if run}
        for run in runs:
            if run.id not in kept:
                run.folder.remove(RECORD)
        for name in filter(_RUN_NAME.fullmatch, (self.folder / "runs").children()):
            if name not in kept:
                self.folder.remove(f"runs/{name}")
        return len(runs) - len(kept), self.store.prune(key for run in kept.values() for key in run.record["steps"])

    @contextmanager
    def _unfinished(self, name: str) -> Generator[Folder]:
        try:
            yield self.folder / name
        except BaseException:
            self.folder.remove(name)
            raise


def make_private(folder: Folder) -> None:
    """Create a folder that other users cannot enter. Its group can, if the folder above is set up for sharing."""
    if not is_remote(folder.url):
        path = Path(folder.path())
        path.parent.mkdir(parents=True, exist_ok=True)
        path.mkdir(mode=0o770 if path.parent.stat().st_mode & stat.S_ISGID else 0o700, exist_ok=True)
