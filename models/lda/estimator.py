"""Graph-regularised TensorLDA, with scikit-learn's habits."""

import json
import warnings
from collections.abc import Mapping
from copy import copy
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, PositiveFloat, PositiveInt
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from cityrhythm.models.graphs import StationGraph
from cityrhythm.models.lda.estep import Inference, expect
from cityrhythm.models.lda.learner import Learner, Method, Rules
from cityrhythm.models.lda.mstep import blend_graphs
from cityrhythm.models.lda.scoring import word_probabilities
from cityrhythm.models.lda.state import Words
from cityrhythm.models.trips import Trips

MAX_CELLS = 4_000_000
MODES = ("origin", "destination", "time")


class _Ranges(BaseModel, title="TensorLDA", allow_inf_nan=False):
    n_topics: tuple[PositiveInt, PositiveInt, PositiveInt]
    likelihood_weight: Annotated[float, Field(ge=1e-3, le=1)]
    origin_proximity_share: Annotated[float, Field(ge=0, le=1)]
    destination_proximity_share: Annotated[float, Field(ge=0, le=1)]
    alpha: PositiveFloat | None
    learning_method: Method
    inference: Inference
    batch_size: PositiveInt | None
    learning_decay: Annotated[float, Field(ge=0.5, le=1)]
    learning_offset: Annotated[float, Field(ge=0)]
    max_iter: PositiveInt
    tol: Annotated[float, Field(ge=0)]
    n_init: PositiveInt


class TensorLDA(BaseEstimator):
    """Topics of origins, destinations and hours, and each rider's mixture over their combinations.

    Args:
        n_topics: the numbers of origin, destination and time topics (J, K, L).
        likelihood_weight: λ. At 1 the graphs are ignored; the lower, the smoother the topics are on them.
        origin_proximity_share: μ, the proximity graph's share of the origin topics' penalty.
        destination_proximity_share: ν, the same for destination topics.
        alpha: a fixed Dirichlet parameter for every cell. By default each cell's is learned.
        learning_method: "online" updates after each mini-batch, and "batch" after each pass.
        inference: "joint" keeps a trip's three topics together, and "factorized" is the paper's Eqs. 12 and 13.
        batch_size: S, riders in a mini-batch. By default, enough for about 8,000 distinct trips.
        learning_decay, learning_offset: κ and τ₀. Mini-batch s has the weight (τ₀ + s)^−κ.
        max_iter: the most passes over the riders.
        tol: stop when a pass raises the objective by less than this, in nats per trip.
        n_init: starts to try. The one with the best objective is kept.
        warm_start: `fit` continues from the present topics, and keeps their numbers.

    Attributes:
        origin_topics_, destination_topics_: topics × `stations_`. Rows sum to 1, and `fit` puts the largest first.
        time_topics_: topics × `times_`.
        alpha_: J × K × L.
        objective_: the objective per trip at each pass.
    """

    learner_: Learner

    def __init__(
        self,
        n_topics: tuple[int, int, int] = (10, 10, 4),
        *,
        likelihood_weight: float = 0.15,
        origin_proximity_share: float = 0.5,
        destination_proximity_share: float = 0.5,
        alpha: float | None = None,
        learning_method: Method = "online",
        inference: Inference = "joint",
        batch_size: int | None = None,
        learning_decay: float = 0.5,
        learning_offset: float = 1.0,
        max_iter: int = 100,
        tol: float = 1e-3,
        n_init: int = 1,
        warm_start: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_topics = n_topics
        self.likelihood_weight = likelihood_weight
        self.origin_proximity_share = origin_proximity_share
        self.destination_proximity_share = destination_proximity_share
        self.alpha = alpha
        self.learning_method = learning_method
        self.inference = inference
        self.batch_size = batch_size
        self.learning_decay = learning_decay
        self.learning_offset = learning_offset
        self.max_iter = max_iter
        self.tol = tol
        self.n_init = n_init
        self.warm_start = warm_start
        self.random_state = random_state

    def fit(self, trips: Trips, y: None = None, *, proximity: Any = None, function: Any = None) -> Self:
        """Learn from all riders. A graph is a `StationGraph` or a square DataFrame labelled by station."""
        resumes = self.warm_start and hasattr(self, "learner_")
        if not resumes:
            self.graphs_: tuple[StationGraph | None, StationGraph | None] = (None, None)
        seeds, fits = check_random_state(self.random_state), []
        for _ in range(1 if resumes else max(self.n_init, 1)):
            if resumes:
                self.learner_.rewind(_count_riders(trips))
            else:
                self.learner_ = self._first_learner(trips, int(seeds.randint(2**31)))
            rules = self.prepare(trips, proximity=proximity, function=function)
            for _ in self.learner_.passes(trips, rules):
                pass
            fits.append(self.learner_)
        self.learner_ = max(fits, key=lambda fit: fit.objective[-1])
        if not resumes:
            self.learner_.renumber()
        if not self.learner_.converged(rules):
            warnings.warn(f"TensorLDA was still improving after {self.max_iter} passes.", ConvergenceWarning, 2)
        return self

    def partial_fit(
        self, trips: Trips, y: None = None, *, proximity: Any = None, function: Any = None, n_riders: int | None = None
    ) -> Self:
        """One online pass over these riders, each with all their trips. Topics keep their numbers.

        New stations are taken in, and earlier graphs stay unless others are given. `n_riders` is the size of the whole
        population, by default all riders given so far.
        """
        known = self.learner_.n_riders if hasattr(self, "learner_") else 0
        rules = self.prepare(trips, proximity=proximity, function=function)
        self.learner_.grow(n_riders or known + _count_riders(trips))
        self.learner_.learn_online(trips, rules)
        return self

    def prepare(self, trips: Trips, *, proximity: Any = None, function: Any = None) -> Rules:
        """Make `learner_` ready for these trips' stations and these graphs, and return the rules to drive it by."""
        if not hasattr(self, "learner_"):
            self.learner_ = self._first_learner(trips, int(check_random_state(self.random_state).randint(2**31)))
        if self._checked().n_topics != self.learner_.topics.shape:
            raise ValueError(f"The model has {self.learner_.topics.shape} topics, so it cannot resume with others.")
        self.learner_.admit(trips.stations, trips.times)
        given = (self._graph(proximity, "proximity"), self._graph(function, "function"))
        earlier = getattr(self, "graphs_", (None, None))
        self.graphs_ = (given[0] or earlier[0], given[1] or earlier[1])
        return self.rules()

    def rules(self) -> Rules:
        origin, destination = (
            blend_graphs(self.graphs_, self.stations_, self.likelihood_weight, share)
            for share in (self.origin_proximity_share, self.destination_proximity_share)
        )
        steps = (self.learning_method, self.inference, self.alpha is None)
        online = (self.batch_size, self.learning_decay, self.learning_offset)
        return Rules((origin, destination), *steps, *online, self.max_iter, self.tol)

    def transform(self, trips: Trips) -> sparse.csr_array:
        """Riders × cells: the share of each rider's trips in each cell, in the order of `alpha_.ravel()`.

        It is sparse, since a rider uses few cells. A rider without trips has an empty row.
        """
        return as_shares(self.cell_trips(trips))

    def fit_transform(self, trips: Trips, y: None = None, **graphs: Any) -> sparse.csr_array:
        return self.fit(trips, **graphs).transform(trips)

    def cell_trips(self, trips: Trips) -> sparse.csr_array:
        """Like `transform`, in expected trips."""
        view = self._covering(trips)
        found = expect(Words.of(trips.recode(view.stations, view.times)), view.topics, self.inference).cell_trips
        found.sort_indices()
        return found

    def score(self, trips: Trips, y: None = None) -> float:
        """The variational lower bound on these riders' log-likelihood, per trip."""
        view = self._covering(trips)
        found = expect(Words.of(trips.recode(view.stations, view.times)), view.topics, self.inference).statistics
        return found.bound / found.n_trips

    def perplexity(self, trips: Trips, history: Trips | None = None) -> float:
        """Per trip, over origin × destination × hour, by Eq. 1.

        Each rider's mixture comes from their trips in `history`. A rider who has none there is scored by the prior.
        """
        return self.perplexities(trips, history)["joint"]

    def perplexities(self, trips: Trips, history: Trips | None = None) -> dict[str, float]:
        """The `joint` perplexity, and those of the `origin`, the `destination` and the `time` alone."""
        view = self._covering(trips, history)
        _count_riders(trips)
        cell_trips = sparse.csr_array((trips.n_riders, len(view.topics.alpha)))
        if history is not None:
            rows = history.riders.get_indexer(trips.riders)
            known = np.flatnonzero(rows >= 0)
            words = Words.of(history.take(rows[known]).recode(view.stations, view.times))
            place = sparse.eye_array(trips.n_riders, format="csr")[:, known]
            cell_trips = place @ expect(words, view.topics, self.inference).cell_trips
        words = Words.of(trips.recode(view.stations, view.times))
        losses = -(words.repeats[:, None] * np.log(word_probabilities(words, view.topics, cell_trips))).sum(axis=0)
        return dict(zip(("joint", *MODES), np.exp(losses / trips.n_trips).tolist(), strict=True))

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Everything needed to score and to resume, as plain arrays for `numpy.savez`."""
        check_is_fitted(self, "learner_")
        settings = {**self._checked().model_dump(), "random_state": self.learner_.seed}
        arrays = {"settings": np.array(json.dumps(settings)), **self.learner_.to_arrays()}
        for name, graph in zip(("proximity", "function"), self.graphs_, strict=True):
            if graph is not None:
                links = sparse.triu(graph.adjacency, format="coo")
                arrays[f"{name}_stations"] = np.array(graph.stations.tolist())
                arrays[f"{name}_links"], arrays[f"{name}_weights"] = np.array(links.coords), links.data
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        def graph(name: str) -> StationGraph | None:
            if f"{name}_links" not in arrays:
                return None
            stations, links = pd.Index(arrays[f"{name}_stations"]), tuple(arrays[f"{name}_links"])
            return StationGraph(stations, sparse.csr_array((arrays[f"{name}_weights"], links), (len(stations),) * 2))

        settings = json.loads(str(arrays["settings"]))
        model = cls(tuple(settings.pop("n_topics")), **settings)
        model.learner_, model.graphs_ = Learner.from_arrays(arrays), (graph("proximity"), graph("function"))
        return model

    @property
    def stations_(self) -> pd.Index:
        return self.learner_.stations

    @property
    def times_(self) -> pd.Index:
        return self.learner_.times

    @property
    def origin_topics_(self) -> np.ndarray:
        return self.learner_.topics.origin.T

    @property
    def destination_topics_(self) -> np.ndarray:
        return self.learner_.topics.destination.T

    @property
    def time_topics_(self) -> np.ndarray:
        return self.learner_.topics.time.T

    @property
    def alpha_(self) -> np.ndarray:
        return self.learner_.topics.alpha.reshape(self.learner_.topics.shape)

    @property
    def objective_(self) -> np.ndarray:
        return np.array(self.learner_.objective)

    def topic_table(self, mode: str) -> pd.DataFrame:
        """The "origin", "destination" or "time" topics, as rows, with their stations or times as columns."""
        labels = self.times_ if mode == "time" else self.stations_
        return pd.DataFrame(self.learner_.topics.modes[MODES.index(mode)].T, columns=labels)

    def _checked(self) -> _Ranges:
        settings = _Ranges.model_validate(self.get_params())
        if np.prod(settings.n_topics, dtype=float) > MAX_CELLS:
            raise ValueError(f"n_topics={self.n_topics} makes a core of more than {MAX_CELLS:,} cells.")
        return settings

    def _first_learner(self, trips: Trips, seed: int) -> Learner:
        _count_riders(trips)
        learner = Learner.start(trips, self._checked().n_topics, seed)
        if self.alpha is not None:
            learner.topics = learner.topics._replace(alpha=np.full_like(learner.topics.alpha, self.alpha))
        return learner

    def _graph(self, given: Any, name: str) -> StationGraph | None:
        graph = None if given is None else StationGraph.of(given)
        if graph is not None and graph.stations.intersection(self.stations_).empty:
            raise ValueError(
                f"The {name} graph has none of the trips' stations. Its labels are like {graph.stations[:3].tolist()}, "
                f"and theirs like {self.stations_[:3].tolist()}."
            )
        return graph

    def _covering(self, *groups: Trips | None) -> Learner:
        """The model as it would be with these trips' unseen stations and times. It is itself left as it is."""
        check_is_fitted(self, "learner_")
        view = copy(self.learner_)
        for trips in filter(None, groups):
            view.admit(trips.stations, trips.times)
        return view


def as_shares(cell_trips: sparse.csr_array) -> sparse.csr_array:
    return normalize(cell_trips, norm="l1") if cell_trips.shape[0] else cell_trips


def _count_riders(trips: Trips) -> int:
    if not isinstance(trips, Trips):
        raise ValueError(f"TensorLDA takes Trips, as made by Trips.from_arrays, not {type(trips).__name__}.")
    if not len(trips.count):
        raise ValueError("There are no trips.")
    return int(np.count_nonzero(np.diff(trips.offsets)))
