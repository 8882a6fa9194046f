"""One command at a time for each results folder.

A claimant writes a file of its own and then lists the others, so two can never both find themselves alone.
That needs no atomic rename, which S3 lacks.
"""

import os
import random
import socket
import threading
import time
import uuid
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace

import psutil

from cityrhythm.tasks.errors import SetupError
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.watch.terminal import say_once

LEASE_SECONDS = 120.0


@dataclass(frozen=True)
class Claim:
    host: str
    pid: int
    process_started: float
    expires: float
    flow_run: str | None

    @property
    def is_live(self) -> bool:
        """On the holder's own machine a crash shows at once. Elsewhere it shows when the claim expires."""
        if self.host != _host():
            return time.time() < self.expires
        try:
            holder = psutil.Process(self.pid)
            return abs(holder.create_time() - self.process_started) < 2 and holder.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False


class Lease:
    """`crashed` lists the claims that were found abandoned on the way to holding this one."""

    def __init__(self, folder: Folder, flow_run: str | None) -> None:
        self._folder = folder
        self._name = f"{uuid.uuid4().hex}.json"
        self._claim = Claim(_host(), os.getpid(), psutil.Process().create_time(), 0, flow_run)
        self.crashed: list[Claim] = []

    def confirm(self) -> None:
        """Call before changing what others read: a command that stalled past its expiry may have been replaced."""
        if not self._folder.exists(self._name):
            raise SetupError("This command stalled and another took over the results folder. Run it again.")

    def try_to_take(self) -> Claim | None:
        """Take the lease, or return the claim that stands in the way."""
        self._write()
        for name in self._folder.children():
            if name == self._name or not name.endswith(".json"):
                continue
            with suppress(FileNotFoundError):
                rival = Claim(**self._folder.read_json(name))
                if rival.is_live:
                    self.release()
                    return rival
                self._folder.remove(name)
                self.crashed.append(rival)
        return None

    def renew_until(self, released: threading.Event) -> None:
        while not released.wait(LEASE_SECONDS / 6):
            with suppress(OSError):  # There are five more tries before it expires.
                if self._folder.exists(self._name):
                    self._write()

    def release(self) -> None:
        self._folder.remove(self._name)

    def _write(self) -> None:
        self._folder.write_json(self._name, asdict(replace(self._claim, expires=time.time() + LEASE_SECONDS)))


@contextmanager
def hold_lease(
    folder: Folder, flow_run: str | None = None, while_waiting: Callable[[], None] = lambda: None
) -> Generator[Lease]:
    """Wait for the lease and keep it renewed. `while_waiting` may raise to give up."""
    lease, released = Lease(folder, flow_run), threading.Event()
    renewal = threading.Thread(target=lease.renew_until, args=(released,), daemon=True)
    renewal.start()
    try:
        while rival := lease.try_to_take():
            say_once(f"Waiting for process {rival.pid} on {rival.host.split()[0]}, which is using these results.")
            while_waiting()
            time.sleep(random.uniform(0.5, 2))
        yield lease
    finally:
        released.set()
        renewal.join()
        lease.release()


def _host() -> str:
    # Containers can share a host name and still not see each other's processes.
    with suppress(OSError):
        return f"{socket.gethostname()} {os.readlink('/proc/self/ns/pid')}"
    return socket.gethostname()
