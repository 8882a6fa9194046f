import numpy as np
import pandas as pd
import pytest

from cityrhythm.models.graphs import StationGraph


def test_a_frame_is_read_by_label_and_made_symmetric_without_a_diagonal():
    frame = pd.DataFrame([[0, 2, 1], [0, 1, 0], [1, 0, 0.5]], index=list("abc"), columns=list("cba"))
    assert StationGraph.of(frame).adjacency.toarray().tolist() == [[0, 2, 0.5], [2, 0, 0], [0.5, 0, 0]]


def test_links_count_once_in_either_direction():
    graph = StationGraph.from_links(["b", "a", "a", "c", "c"], ["a", "b", "b", "c", "b"])
    assert graph.links().to_numpy().tolist() == [["a", "b", 1], ["b", "c", 1]]
    assert (graph.mean_degree, graph.density) == pytest.approx((4 / 3, 2 / 3))


def test_aligning_follows_labels_and_leaves_strangers_unlinked():
    graph = StationGraph.from_links([1, 2], [2, 3]).aligned([3, 9, 2])
    assert graph.adjacency.toarray().tolist() == [[0, 0, 1], [0, 0, 0], [1, 0, 0]]


def test_the_laplacian_sums_weighted_squared_differences():
    rng = np.random.default_rng(0)
    graph, x = StationGraph(pd.RangeIndex(12), rng.random((12, 12))), rng.random(12)
    expected = sum(weight * (x[i] - x[j]) ** 2 for i, j, weight in graph.links().itertuples(index=False))
    assert x @ graph.laplacian() @ x == pytest.approx(expected)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (np.eye(2), "labelled by station"),
        (pd.DataFrame(np.eye(2), index=["a", "b"]), "same stations"),
        (pd.DataFrame([[0, -1], [-1, 0]]), "0 or more"),
        (pd.DataFrame([[0, np.nan], [1, 0]]), "finite"),
    ],
)
def test_what_is_no_graph_is_refused(graph, message):
    with pytest.raises(ValueError, match=message):
        StationGraph.of(graph)
