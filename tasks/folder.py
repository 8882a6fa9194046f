"""A folder on local disk or any fsspec storage, and the formats that are kept in it."""

import json
import shutil
from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import fsspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from cityrhythm.tasks.urls import is_remote


@dataclass(frozen=True)
class Folder:
    """Small enough to travel between tasks. Names are relative, with forward slashes."""

    url: str

    def __truediv__(self, name: str) -> Folder:
        return Folder(f"{self.url}/{name}")

    @property
    def fs(self) -> fsspec.AbstractFileSystem:
        # Other processes write here too, so listings are never cached.
        options = {"use_listings_cache": False} if is_remote(self.url) else {"auto_mkdir": True}
        return fsspec.url_to_fs(self.url, **options)[0]

    def path(self, name: str = "") -> str:
        """The path that `fs` knows this file by."""
        return str(self.fs._strip_protocol(f"{self.url}/{name}")).rstrip("/")

    def exists(self, name: str = "") -> bool:
        return bool(self.fs.exists(self.path(name)))

    def files(self) -> list[str]:
        """Every file below this folder, sorted."""
        return sorted(found.removeprefix(f"{self.path()}/") for found in self.fs.find(self.path()))

    def children(self) -> list[str]:
        """The files and folders directly in this one, sorted."""
        found = self.fs.ls(self.path(), detail=False) if self.exists() else []
        return sorted(path.rstrip("/").rpartition("/")[2] for path in found)

    def remove(self, name: str = "") -> None:
        if not self.exists(name):
            return
        if is_remote(self.url):
            self.fs.rm(self.path(name), recursive=True)
        else:  # `rm` would read brackets in a folder's name as a pattern.
            self.fs.rm_file(self.path(name)) if self.fs.isfile(self.path(name)) else shutil.rmtree(self.path(name))

    def open(self, name: str, mode: str = "rb") -> IO[bytes]:
        return self.fs.open(self.path(name), mode)

    def copy_to(self, target: Folder, names: Sequence[str] | None = None) -> None:
        """Copy these files, or all, to the same names in `target`."""
        for name in self.files() if names is None else names:
            with self.open(name) as source, target.open(name, "wb") as copy:
                shutil.copyfileobj(source, copy)

    def replace_bytes(self, name: str, content: bytes) -> None:
        """Write so that a reader sees the old content or the new, never a part."""
        if is_remote(self.url):  # An object store shows an object only once it is whole.
            self.fs.pipe_file(self.path(name), content)
            return
        target = Path(self.path(name))
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=target.parent, prefix=".") as beside:
            draft = Path(beside, target.name)
            draft.write_bytes(content)
            draft.replace(target)

    def read_json(self, name: str) -> Any:
        return json.loads(self.fs.cat_file(self.path(name)))

    def write_json(self, name: str, content: Any) -> None:
        """Write whole or not at all. NaN and infinity become null."""
        self.replace_bytes(name, json.dumps(plain(content), indent=1, ensure_ascii=False).encode())

    def read_table(self, name: str, columns: Sequence[str] | None = None) -> pd.DataFrame:
        return self.read_arrow(name, columns).to_pandas()

    def read_arrow(self, name: str, columns: Sequence[str] | None = None, categories: Sequence[str] = ()) -> pa.Table:
        """Read Parquet. Columns named in `categories` stay dictionary-encoded, which is far smaller for ids."""
        with self.open(name) as file:
            return pq.ParquetFile(file, read_dictionary=list(categories)).read(columns, use_threads=False)

    def write_table(self, name: str, table: pd.DataFrame | pa.Table) -> None:
        if isinstance(table, pd.DataFrame):
            table = pa.Table.from_pandas(table, preserve_index=False)
        with self.open(name, "wb") as file:
            pq.write_table(table, file)

    def read_arrays(self, name: str) -> dict[str, np.ndarray]:
        with self.open(name) as file, np.load(file, allow_pickle=False) as arrays:
            return dict(arrays)

    def write_arrays(self, name: str, arrays: Mapping[str, Any]) -> None:
        """Write an .npz file. Labels go in as arrays of `str`, since nothing is ever pickled."""
        with self.local_output(name) as path, path.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)

    @contextmanager
    def local_input(self, name: str) -> Generator[Path]:
        """This file on local disk, for libraries that need a path. A remote one is fetched for the while."""
        if not is_remote(self.url):
            yield Path(self.path(name))
            return
        with TemporaryDirectory() as scratch:
            path = Path(scratch, Path(name).name)
            self.fs.get_file(self.path(name), str(path))
            yield path

    @contextmanager
    def local_output(self, name: str) -> Generator[Path]:
        """A local path to write a file or a folder to. It appears under `name` once the block ends without error."""
        target = Path(self.path(name))
        if not is_remote(self.url):
            target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=None if is_remote(self.url) else target.parent, prefix=".") as scratch:
            draft = Path(scratch, target.name)
            yield draft
            if is_remote(self.url):
                Folder(scratch).copy_to(Folder(f"{self.url}/{name}".rpartition("/")[0]))
            elif draft.exists():
                draft.replace(target)


def plain(value: Any) -> Any:
    """A value in JSON's own types."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(item) for item in value]
    if value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, np.generic):
        return plain(value.item())
    if isinstance(value, float) and not np.isfinite(value):
        return None
    return value.isoformat() if isinstance(value, date) else value
