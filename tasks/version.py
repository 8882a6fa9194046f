"""What identifies this code and the formats it stores."""

import hashlib
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

FORMAT_VERSION = 1

_RESULT_LIBRARIES = ("numpy", "numba", "scipy", "scikit-learn", "pandas", "pyarrow", "leidenalg", "holidays")
_SOURCE_SUFFIXES = {".py", ".html", ".css", ".js", ".jinja"}


@cache
def versions() -> dict[str, str]:
    """This package's version, a hash of its source, and the libraries whose version can change a result."""
    digest = hashlib.sha256()
    for package in ("tasks", "expectations", "models"):
        for path in sorted(Path(str(files(f"cityrhythm.{package}"))).rglob("*")):
            if path.suffix in _SOURCE_SUFFIXES:
                digest.update(path.read_bytes())
    libraries = {name: version(name) for name in _RESULT_LIBRARIES}
    return {"cityrhythm": version("cityrhythm"), "code": digest.hexdigest()[:16], **libraries}
