"""A section of the study file, and its text."""

import json
import re
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from cityrhythm.tasks.starter.sample import Field, Sample

GUESSED = "guessed from names and values"
_WIDTH = 120


@dataclass
class Section:
    """`about` says what the sample was taken for. `notes` explain settings, by key, and `to_do` is left to the user.

    `stations` are the ids seen in a source, and `place` the latitude and longitude of a station.
    """

    name: str
    about: str
    settings: dict[str, Any] = field(default_factory=dict)
    columns: dict[str, Any] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    to_do: list[str] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    stations: set[str] = field(default_factory=set)
    place: tuple[float, float] | None = None
    timezone: str | None = None

    def set(self, key: str, value: Any, why: str) -> None:
        self.settings[key], self.notes[key] = value, why

    def locate(self, coordinates: Mapping[str, Field]) -> None:
        if coordinates:
            self.place = coordinates["latitude"].numbers.median(), coordinates["longitude"].numbers.median()

    def lines(self) -> list[str]:
        """Settings and columns, one to a line."""
        return [
            f"{key} = {toml(value)}" + (f"  # {printable(self.notes[key])}" if key in self.notes else "")
            for key, value in (*self.settings.items(), *self.columns.items())
        ]

    def text(self, is_one_of_several: bool = False) -> str:
        lines, n_settings = self.lines(), len(self.settings)
        heading = [f"[[{self.name}]]" if is_one_of_several else f"[{self.name}]"] if self.name else []
        columns = [f"[{self.name}.columns]", *lines[n_settings:]] if self.columns else []
        remarks = comments([self.about, *(f"TO DO: {task}" for task in self.to_do)])
        return "\n".join([*remarks, *heading, *lines[:n_settings], *columns]) + "\n"


def toml(value: Any) -> str:
    if isinstance(value, Mapping):
        keys = (key if re.fullmatch(r"[\w-]+", key, re.ASCII) else toml(key) for key in value)
        return "{ " + ", ".join(f"{key} = {toml(item)}" for key, item in zip(keys, value.values(), strict=True)) + " }"
    if isinstance(value, list):
        items = [toml(item) for item in value]
        is_long = sum(map(len, items)) > _WIDTH
        return "[\n" + "".join(f"    {item},\n" for item in items) + "]" if is_long else f"[{', '.join(items)}]"
    return re.sub("[\x7f-\x9f]", lambda control: f"\\u{ord(control[0]):04x}", json.dumps(value, ensure_ascii=False))


def printable(text: str) -> str:
    """The user's names cannot end a comment or steer a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def comments(texts: Iterable[str]) -> list[str]:
    return [
        f"# {line}" for text in texts for line in textwrap.wrap(printable(text), _WIDTH - 2, break_on_hyphens=False)
    ]
