"""DuckDB, bounded in memory and offline."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import duckdb


@contextmanager
def connect(threads: int = 1, memory_mb: int = 700) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection that spills to a folder only this user can read. One thread suits a Dask worker."""
    with TemporaryDirectory(prefix="cityrhythm-") as spill:
        config: dict[str, str | bool | int | float | list[str]] = {
            "threads": threads,
            "memory_limit": f"{memory_mb}MB",
            "temp_directory": spill,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
        }
        with duckdb.connect(config=config) as connection:
            connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            yield connection
