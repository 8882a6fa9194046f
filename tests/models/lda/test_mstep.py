import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import gammaln, softmax

from cityrhythm.models import StationGraph
from cityrhythm.models.lda.estep import expect
from cityrhythm.models.lda.mstep import CELL_PRIOR, blend_graphs, maximise
from cityrhythm.models.lda.state import Words
from tests.models.lda.planted import plant
from tests.models.lda.reference import random_topics

TRIPS = plant(n_riders=40, trips_per_rider=20, n_stations=8)[0]
TOPICS = random_topics(TRIPS, (2, 2, 2))
EXPECTED = expect(Words.of(TRIPS), TOPICS)
LINE = StationGraph.from_links(range(7), range(1, 8))
STAR = StationGraph.from_links([0, 0, 0], [3, 5, 7])


@pytest.mark.parametrize("weight", [0.5, 0.05])
def test_smoothed_topics_reach_the_optimum_that_a_general_solver_finds(weight):
    smoothing = blend_graphs((LINE, STAR), TRIPS.stations, weight, 0.7)
    found = maximise(TOPICS, EXPECTED.statistics, (smoothing, None), False, 2000).origin
    parts = [graph.aligned(TRIPS.stations) for graph in (LINE, STAR)]
    laplacian = sum(share * g.laplacian().toarray() / g.mean_degree for share, g in zip((0.7, 0.3), parts, strict=True))
    for topic, trips in enumerate(EXPECTED.statistics.origin.T + 1 / 2):

        def loss(logits, trips=trips):
            beta = softmax(logits)
            return (1 - weight) * TRIPS.n_trips / 2 * 0.5 * beta @ laplacian @ beta - weight * trips @ np.log(beta)

        np.testing.assert_allclose(found[:, topic], softmax(minimize(loss, np.zeros(8)).x), atol=1e-4)


def test_a_graph_that_is_alone_takes_the_whole_weight():
    alone, whole = (
        blend_graphs(*case) for case in [((None, LINE), LINE.stations, 0.2, 0.9), ((LINE, STAR), LINE.stations, 0.2, 1)]
    )
    np.testing.assert_allclose(alone.adjacency.toarray(), whole.adjacency.toarray())
    assert blend_graphs((None, None), LINE.stations, 0.2, 0.5) is None


def test_learning_alpha_raises_the_riders_dirichlet_multinomial_likelihood():
    def likelihood(alpha):
        n = EXPECTED.cell_trips.toarray()
        riders = (gammaln(alpha + n) - gammaln(alpha)).sum(axis=1) + gammaln(alpha.sum()) - gammaln(alpha.sum() + 20)
        return riders.sum() + CELL_PRIOR * np.log(alpha / alpha.sum()).sum()

    alpha = maximise(TOPICS, EXPECTED.statistics, (None, None), True, 1).alpha
    assert (alpha > 0).all()
    assert likelihood(alpha) > likelihood(TOPICS.alpha)
