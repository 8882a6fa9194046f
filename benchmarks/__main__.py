"""Run the suites named, or all, and rewrite their tables in docs/benchmarks.md."""

import re
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.table import measure_suite

SUITES = ("pipeline", "shapes", "ingest", "seasons", "topics", "segments")
PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"


def main(suites: list[str]) -> None:
    if unknown := set(suites) - set(SUITES):
        sys.exit(f"No suite is called {', '.join(unknown)}. Choose from {', '.join(SUITES)}.")
    for suite in suites or SUITES:
        # A process each, so that one suite's memory and thread settings do not reach the next.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            table = process.submit(measure_suite, suite).result()
        before, after = re.split(f"<!-- {suite} -->.*?<!-- end -->", PAGE.read_text("utf-8"), maxsplit=1, flags=re.S)
        PAGE.write_text(f"{before}<!-- {suite} -->\n{table}\n<!-- end -->{after}", "utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
