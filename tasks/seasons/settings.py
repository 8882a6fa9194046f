"""The [windows] and [seasons] sections."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from cityrhythm.tasks.settings import OneOrMore, Settings

BIN_MINUTES = tuple(minutes for minutes in range(15, 1441, 15) if 1440 % minutes == 0)
WHOLE_PERIOD = "all"

type MeasureChoice = Literal["departures", "arrivals", "both"]


class Days(Settings):
    """Both ends are included."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    first_day: date
    last_day: date

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.last_day < self.first_day:
            raise ValueError(f"last_day {self.last_day} is before first_day {self.first_day}")
        return self


class NamedRange(Days):
    name: str = Field(min_length=1)

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        if name == WHOLE_PERIOD:
            raise ValueError(f'"{WHOLE_PERIOD}" stands for the whole period in the results, so choose another name')
        return name


class Closure(Days):
    station: str | None = None


class WindowSettings(Settings):
    by: Literal["seasons", "months"] = "seasons"
    ranges: tuple[NamedRange, ...] = Field(default=(), max_length=500)
    hemisphere: Literal["north", "south"] | None = None
    by_year: bool | None = None


class SeasonSettings(Settings):
    measure: MeasureChoice | None = None
    bin_minutes: int | None = None
    ranks: OneOrMore[Annotated[int, Field(ge=1, le=200)]] | None = None
    betas: OneOrMore[Annotated[float, Field(ge=0, le=10)]] = (0.0001, 0.001, 0.01, 0.1)
    balanced: bool = True
    are_counts: bool | None = None
    outlier_threshold: float = Field(default=3.5, gt=0)
    closures: tuple[Closure, ...] = ()

    @field_validator("bin_minutes")
    @classmethod
    def _check_bin(cls, minutes: int | None) -> int | None:
        if minutes is not None and minutes not in BIN_MINUTES:
            raise ValueError(f"a bin must divide a day: choose from {', '.join(map(str, BIN_MINUTES))}")
        return minutes
