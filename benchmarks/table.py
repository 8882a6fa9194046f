"""A suite's figures as a Markdown table."""

import os
import platform
import re
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

import psutil

from benchmarks.harness import Figure

HEADER = ("Case", "Input", "Time", "Peer", "Peer's time", "Ratio", "Quality reached", "Peak memory", "Target")


def measure_suite(suite: str) -> str:
    rows = [_line(HEADER), _line(["---"] * len(HEADER))]
    for figure in import_module(f"benchmarks.{suite}").run():
        rows.append(_row(figure))
        print(rows[-1], flush=True)
    return "\n".join([*rows, "", _hardware()])


def _row(figure: Figure) -> str:
    ratio = f"{figure.peer_seconds / figure.seconds:,.3g}×" if figure.seconds and figure.peer_seconds else ""
    memory = f"{figure.peak_mb:,.0f} MB" if figure.peak_mb else ""
    target = figure.target + {True: ": met", False: ": **missed**", None: ""}[figure.met]
    times = [_duration(figure.seconds), figure.peer, _duration(figure.peer_seconds)]
    return _line([figure.case, figure.input, *times, ratio, figure.quality, memory, target])


def _duration(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds:,.0f} s" if seconds >= 100 else f"{seconds:.3g} s"


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _hardware() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    processor = named[1] if named else platform.processor()
    memory = f"{psutil.virtual_memory().total / 2**30:.0f} GB"
    software = f"{platform.system()}, Python {platform.python_version()}"
    return f"Measured on {processor}, {os.cpu_count()} cores, {memory}, {software}."
