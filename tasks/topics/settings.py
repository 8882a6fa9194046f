"""The [topics] section."""

from itertools import product
from math import prod
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from cityrhythm.tasks.settings import OneOrMore, Settings

_MAX_FITS = 2_000
_MAX_CELLS = 100_000

type PlaceTopics = Annotated[int, Field(ge=1, le=200)]
type Share = Annotated[float, Field(ge=0, le=1)]


class Candidate(NamedTuple):
    """One point of the search. The names are those of the grid's columns."""

    n_origin: int
    n_destination: int
    n_time: int
    likelihood_weight: float
    origin_proximity_share: float
    destination_proximity_share: float
    learning_method: Literal["online", "batch"]
    batch_size: int | None
    learning_decay: float
    learning_offset: float

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.n_origin, self.n_destination, self.n_time

    def without_graphs(self) -> Candidate:
        return self._replace(likelihood_weight=1.0, origin_proximity_share=0.5, destination_proximity_share=0.5)


class TopicSettings(Settings):
    """Every combination of the listed values is tried."""

    n_origin: OneOrMore[PlaceTopics] = (6, 10)
    n_destination: OneOrMore[PlaceTopics] | None = None
    n_time: OneOrMore[Annotated[int, Field(ge=1, le=48)]] = (4,)
    likelihood_weight: OneOrMore[Annotated[float, Field(ge=1e-3, le=1)]] = (0.3, 0.15, 0.12, 0.1)
    origin_proximity_share: OneOrMore[Share] = (0.5,)
    destination_proximity_share: OneOrMore[Share] = (0.5,)
    learning_method: Literal["online", "batch"] = "online"
    batch_size: OneOrMore[Annotated[int, Field(ge=1)]] | None = None
    learning_decay: OneOrMore[Annotated[float, Field(ge=0.5, le=1)]] = (0.5,)
    learning_offset: OneOrMore[Annotated[float, Field(ge=0)]] = (1.0,)
    restarts: int = Field(default=2, ge=1, le=100)
    max_passes: int = Field(default=60, ge=2, le=10_000)
    perplexity_margin: float = Field(default=0.07, ge=0)
    weekends_apart: bool = False
    n_clusters: int = Field(default=8, ge=1, le=100)

    def candidates(self, n_stations: int, n_graphs: int) -> list[Candidate]:
        """Those that differ on this many stations and graphs. Each has its twin without graphs among them."""
        found: dict[Candidate, None] = {}
        for (n_origin, n_destination), *others in product(*self._axes()):
            candidate = Candidate(min(n_origin, n_stations), min(n_destination, n_stations), *others)
            if n_graphs == 1:
                candidate = candidate.without_graphs()._replace(likelihood_weight=candidate.likelihood_weight)
            found[candidate.without_graphs()] = None
            if n_graphs and candidate.likelihood_weight < 1:
                found[candidate] = None
        return list(found)

    def _axes(self) -> list[tuple]:
        alike = zip(self.n_origin, self.n_origin, strict=True)
        sizes = tuple(product(self.n_origin, self.n_destination) if self.n_destination else alike)
        penalty = [self.likelihood_weight, self.origin_proximity_share, self.destination_proximity_share]
        online = [self.batch_size or (None,), self.learning_decay, self.learning_offset]
        return [sizes, self.n_time, *penalty, (self.learning_method,), *online]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (n_fits := self.restarts * prod(map(len, self._axes()))) > _MAX_FITS:
            raise ValueError(f"these lists and restarts make {n_fits:,} fits, and the limit is {_MAX_FITS:,}")
        if (n_cells := max(self.n_origin) * max(self.n_destination or self.n_origin) * max(self.n_time)) > _MAX_CELLS:
            raise ValueError(f"n_origin × n_destination × n_time is {n_cells:,}, and the limit is {_MAX_CELLS:,}")
        online_keys = self.model_fields_set & {"batch_size", "learning_decay", "learning_offset"}
        if self.learning_method == "batch" and online_keys:
            raise ValueError(f'{min(online_keys)} is for learning_method = "online"')
        return self
