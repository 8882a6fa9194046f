"""The study file."""

import tomllib
from difflib import get_close_matches
from pathlib import PurePosixPath
from typing import Any, get_args

import fsspec
from pydantic import BaseModel, Field, PrivateAttr, ValidationError
from pydantic_core import ErrorDetails

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.ingest.settings import Sources
from cityrhythm.tasks.network.settings import NetworkSettings, PoiSettings
from cityrhythm.tasks.seasons.settings import SeasonSettings, WindowSettings
from cityrhythm.tasks.segments.settings import SegmentSettings
from cityrhythm.tasks.topics.settings import TopicSettings
from cityrhythm.tasks.urls import absolute_url


class Study(Sources):
    """What to read and how to analyse it."""

    name: str | None = None
    country: str | None = None
    seed: int = Field(default=0, ge=0, lt=2**32)
    network: NetworkSettings = NetworkSettings()
    poi: PoiSettings | None = None
    windows: WindowSettings = WindowSettings()
    seasons: SeasonSettings = SeasonSettings()
    topics: TopicSettings = TopicSettings()
    segments: SegmentSettings = SegmentSettings()

    _url: str = PrivateAttr()

    @property
    def url(self) -> str:
        return self._url

    @property
    def title(self) -> str:
        """The study's name, or else its file's, or its folder's if the file is just "study.toml"."""
        path = PurePosixPath(self._url)
        return self.name or (path.parent.name if path.stem == "study" else path.stem)

    def settings_of(self, analysis: str) -> dict[str, Any]:
        """Everything but the data that an analysis depends on. Sources stay out, since a filter may list rider ids."""
        sections = {"seasons": {"country", "windows"}}.get(analysis, set())
        return self.model_dump(mode="json", include={"timezone", "seed", analysis, *sections})

    @property
    def root(self) -> str:
        """The folder that the study's paths are relative to."""
        return self._url.rpartition("/")[0]


def load_study(path: object) -> Study:
    """Read a study file from a path or an fsspec URL."""
    url = absolute_url(path)
    try:
        with fsspec.open(url, "rt", encoding="utf-8-sig", expand=False) as file:
            study = Study.model_validate(tomllib.loads(file.read()))
    except FileNotFoundError, IsADirectoryError, NotADirectoryError:
        raise StudyError(f"{path}: no such study file. `cityrhythm init FILE...` writes one.") from None
    except UnicodeDecodeError:
        raise StudyError(f"{path}: a study file is TOML in UTF-8, and this is not UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        is_escape = "Unescaped" in str(error) or "hex value" in str(error)
        hint = " Put a path that has backslashes in single quotes." if is_escape else ""
        raise StudyError(f"{path}: not valid TOML: {error}.{hint}") from None
    except ValidationError as error:
        raise StudyError("\n".join(f"{path}: {_explain(detail)}" for detail in error.errors())) from None
    study._url = url
    return study


def _explain(detail: ErrorDetails) -> str:
    keys = [part for part in detail["loc"] if isinstance(part, str) and part.isidentifier()]
    where = ".".join(keys)
    if detail["type"] == "extra_forbidden":
        unknown, known = str(detail["loc"][-1]), _keys_under([str(part) for part in detail["loc"][:-1]])
        where = where if unknown.isidentifier() else ".".join([*keys, unknown])
        close = get_close_matches(unknown, known, n=1)
        hint = f'Did you mean "{close[0]}"?' if close else f"The keys here are: {', '.join(known)}."
        return f'unknown key "{where}". {hint}'
    if detail["type"] == "missing":
        return f'the key "{where}" is required.'
    problem = detail["msg"].removeprefix("Value error, ").rstrip(".")
    return f"{where}: {problem}." if where else f"{problem}."


def _keys_under(path: list[str]) -> list[str]:
    section: type[BaseModel] = Study
    for key in path:
        if key in section.model_fields:
            section = _section_in(section.model_fields[key].annotation) or section
    return [field.alias or name for name, field in section.model_fields.items()]


def _section_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_section_in, get_args(annotation))), None)
