"""Rider segments: what they recover, how they compare with other methods, and what they cost."""

from collections.abc import Iterator

from benchmarks.harness import Figure
from cityrhythm.tasks.pools import use_one_thread


def run() -> Iterator[Figure]:
    from benchmarks.segments import comparison, recovery, scale, speed

    use_one_thread()
    for suite in (scale, recovery, comparison, speed):  # Scale goes first, while this process is still small.
        yield from suite.run()
