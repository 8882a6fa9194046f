"""Places that may be a local path or an fsspec URL."""

from pathlib import Path


def is_remote(url: str) -> bool:
    return "://" in url and not url.startswith("file://")


def absolute_url(path: object, root: str = ".") -> str:
    """A path as every process understands it, whatever its working folder. A relative one starts from `root`."""
    text = str(path)
    if is_remote(text):
        return text.rstrip("/")
    local = Path(text.removeprefix("file://")).expanduser()
    if is_remote(root) and not local.is_absolute():
        return f"{root}/{local.as_posix()}"
    return Path(root, local).absolute().as_posix()
