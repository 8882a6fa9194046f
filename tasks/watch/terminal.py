"""Progress on stderr: live bars in a terminal, plain lines in a log."""

import threading
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager
from functools import cache

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn

from cityrhythm.tasks.steps import Runner, Step, title_of
from cityrhythm.tasks.store import Stored

_LOG_LINE_SECONDS = 5

_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_bars = Progress(
    SpinnerColumn(),
    TextColumn("{task.description}", markup=False),
    BarColumn(),
    TaskProgressColumn(),
    TimeElapsedColumn(),
    console=_console,
    transient=True,
    redirect_stdout=False,
    disable=not _console.is_interactive,
)
_changing = threading.Lock()


def say(message: str, style: str | None = None) -> None:
    _console.print(message, style=style)


@cache
def say_once(message: str) -> None:
    say(message)


@contextmanager
def showing(title: str) -> Generator[Callable[[float], None]]:
    """Show that something is under way. Yields a function that takes the share done."""
    started = time.monotonic()

    def advance(share: float) -> None:
        if share:
            _bars.update(bar, total=1, completed=min(share, 0.99))

    with _changing:
        bar = _bars.add_task(title, total=None)
        if _console.is_interactive:
            _bars.start()
        else:
            _start_logging()
    try:
        yield advance
    finally:
        with _changing:
            _bars.remove_task(bar)
            if _console.is_interactive and not _bars.tasks:
                _bars.stop()
    say(f"done    {title} ({time.monotonic() - started:.1f} s)")


@cache
def _start_logging() -> None:
    """A log has no bars, so a line now and then names what is under way, less often the longer it takes."""

    def keep_logging() -> None:
        while True:
            time.sleep(_LOG_LINE_SECONDS * (1 + max((bar.elapsed or 0 for bar in _bars.tasks), default=0) // 60))
            if bars := _bars.tasks:
                names = (bar.description + (f" {bar.completed:.0%}" if bar.total else "") for bar in bars)
                say(f"  ...   {'; '.join(names)}")

    threading.Thread(target=keep_logging, daemon=True).start()


class ShownRunner(Runner):
    """Shows each step that it computes, for commands that have no Prefect server."""

    def find_or_compute(self, key: str, function: Step[...], arguments: tuple) -> Stored:
        if found := self.store.find(key):
            return found
        with showing(title_of(function)) as advance:
            return self.compute(key, function, arguments, advance)
