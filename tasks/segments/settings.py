"""The [segments] section."""

from math import prod
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from cityrhythm.tasks.settings import SMALLEST_PUBLIC_GROUP, OneOrMore, Settings

_MAX_CHAINS = 1000


def _count_or_share(value: Any) -> Any:
    is_count = type(value) is int and value >= SMALLEST_PUBLIC_GROUP
    if not (is_count or (type(value) is float and 0 < value < 1)):
        raise ValueError(
            f"give a whole number of riders, at least {SMALLEST_PUBLIC_GROUP} since smaller groups are never "
            f"profiled, or a share between 0 and 1 such as 0.05, not {value!r}"
        )
    return value


type Prior = Annotated[float, Field(ge=1e-12, le=1e6)]


class SegmentSettings(Settings):
    """Every combination of the listed values is tried. One chain serves all of `min_size`."""

    min_size: OneOrMore[Annotated[int | float, BeforeValidator(_count_or_share)]] | None = None
    places: OneOrMore[Literal["communities", "stations"]] = ("communities",)
    hops: OneOrMore[Annotated[int, Field(ge=1, le=20)]] | None = None
    min_similarity: OneOrMore[Annotated[float, Field(ge=0, le=1)]] | None = None
    alpha: OneOrMore[Prior] = (0.01,)
    beta_place: OneOrMore[Prior] = (0.01,)
    beta_time: OneOrMore[Prior] = (0.042,)
    repeats: int = Field(default=4, ge=1, le=100)
    sweeps: int = Field(default=15, ge=1, le=10_000)
    readable: tuple[int, int] = (5, 40)
    min_trips: int | None = Field(default=None, ge=1)
    max_riders: int = Field(default=20_000, ge=100, le=500_000)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not 1 <= self.readable[0] <= self.readable[1]:
            raise ValueError("readable is the fewest and the most segments, such as [5, 40]")
        axes = (self.places, self.hops, self.min_similarity, self.alpha, self.beta_place, self.beta_time)
        if (n_chains := self.repeats * prod(len(axis) for axis in axes if axis)) > _MAX_CHAINS:
            raise ValueError(f"these lists and repeats make {n_chains:,} chains, and the limit is {_MAX_CHAINS:,}")
        return self
