"""Graphs, Laplacians, their eigenvectors, and the clusters in them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import subspace_angles
from scipy.optimize import linear_sum_assignment
from scipy.sparse import block_diag, csgraph, csr_array
from scipy.spatial.distance import cdist
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from eigendigits.errors import LimitError
from eigendigits.numerics.graphs import epsilon_graph, gaussian_graph, neighbour_graph
from eigendigits.numerics.partition import partition, walk_shares
from eigendigits.numerics.spectral import laplacian, smallest_eigenpairs
from eigendigits.training.clusters.agreement import agreement

GRAPHS = {
    "neighbours": lambda points: neighbour_graph(points, 15),
    "epsilon": lambda points: epsilon_graph(points, 0.3),
    "gaussian": lambda points: gaussian_graph(points, 0.15, 0.001),
}


def cloud(count, seed=0):
    return np.random.default_rng(seed).random((count, 3), np.float32)


def solve(graph, count, solver="lanczos", normalised=True):
    operator = laplacian(graph, normalised)
    return smallest_eigenpairs(operator, count, solver, np.random.default_rng(0))


def test_the_rth_neighbour_weighs_one_over_r():
    points = cloud(300)
    ranks = cdist(points, points).argsort(axis=1).argsort(axis=1)
    weights = np.where((ranks > 0) & (ranks <= 7), 1 / np.maximum(ranks, 1), 0)
    assert neighbour_graph(points, 7).toarray() == pytest.approx((weights + weights.T) / 2)


def test_the_epsilon_graph_joins_exactly_the_pairs_within_epsilon():
    points = cloud(300)
    points[1] = points[0]
    expected = (cdist(points, points) <= 0.2) & ~np.eye(300, dtype=bool)
    assert np.array_equal(epsilon_graph(points, 0.2).toarray(), expected)


def test_the_gaussian_graph_keeps_the_similarities_above_epsilon():
    points = cloud(300)
    points[1] = points[0]
    similarity = np.exp(-cdist(points, points, "sqeuclidean") / (2 * 0.1**2)) - np.eye(300)
    expected = np.where(similarity > 0.05, similarity, 0)
    assert gaussian_graph(points, 0.1, 0.05).toarray() == pytest.approx(expected, abs=1e-4)


def test_a_dense_graph_is_refused_before_it_is_built():
    # In full it would have ten thousand million links.
    with pytest.raises(LimitError, match="about 99,999 others, a dense graph"):
        epsilon_graph(cloud(100_000), 2)


@given(st.sampled_from(list(GRAPHS)), st.integers(20, 80), st.integers(0, 99))
def test_the_laplacians_annihilate_their_known_vectors(kind, count, seed):
    graph = GRAPHS[kind](cloud(count, seed))
    roots = np.sqrt(graph.toarray().sum(axis=1))
    assert laplacian(graph, False).matrix @ np.ones(count) == pytest.approx(0, abs=1e-12)
    assert laplacian(graph, True).matrix @ roots == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("normalised", [True, False])
@pytest.mark.parametrize("solver", ["lanczos", "power"])
def test_both_solvers_find_the_eigenvectors_that_lapack_does(solver, normalised):
    graph = neighbour_graph(cloud(200), 8)
    dense = csgraph.laplacian(graph.toarray(), normed=normalised)
    expected = np.linalg.eigh(dense)
    values, vectors = solve(graph, 10, solver, normalised)
    assert values == pytest.approx(expected.eigenvalues[:10], abs=1e-9)
    assert np.linalg.norm(dense @ vectors - vectors * values, axis=0).max() < 1e-6
    assert subspace_angles(vectors, expected.eigenvectors[:, :10]).max() < 1e-4


@pytest.mark.parametrize("solver", ["lanczos", "power"])
def test_every_piece_of_a_graph_has_its_eigenvalue_zero(solver):
    pieces = [neighbour_graph(cloud(30, seed), 6) for seed in range(4)]
    graph = csr_array(block_diag([*pieces, [[0.0]]]))
    expected = np.linalg.eigvalsh(csgraph.laplacian(graph.toarray(), normed=True))
    assert solve(graph, 8, solver).values == pytest.approx(expected[:8], abs=1e-9)
    assert expected[4] < 1e-12 < expected[5]


@pytest.mark.parametrize("normalised", [True, False])
@pytest.mark.parametrize("kind", GRAPHS)
def test_two_rings_are_separated(kind, normalised):
    points, rings = make_circles(600, noise=0.06, factor=0.4, random_state=0)
    graph = GRAPHS[kind](points)
    vectors = solve(graph, 6, normalised=normalised).vectors
    found = partition(points, graph, vectors, 2, np.random.default_rng(0))
    assert adjusted_rand_score(rings, found) == 1


def test_a_tight_group_does_not_cost_two_classes_their_own_clusters():
    rng = np.random.default_rng(0)
    # Groups 0 and 1 touch; group 3 is a small part of the class of group 2, and barely tied to it.
    groups = np.repeat([0, 1, 2, 3], [100, 100, 100, 10])
    ties = np.array([[1, 0.02, 0, 0], [0.02, 1, 0, 0], [0, 0, 1, 0.01], [0, 0, 0.01, 10]])
    graph = csr_array(ties[groups][:, groups] * (1 - np.eye(310)))
    classes, vectors = np.minimum(groups, 2), solve(graph, 7).vectors
    points = np.eye(3)[classes] + rng.normal(0, 0.1, (310, 3))
    assert adjusted_rand_score(classes, partition(points, graph, vectors[:, :3], 3, rng)) < 0.7
    assert adjusted_rand_score(classes, partition(points, graph, vectors, 3, rng)) > 0.95


def test_shares_are_those_of_a_three_step_random_walk():
    graph, members = neighbour_graph(cloud(50), 5), np.arange(50) % 3
    steps = graph.toarray() / graph.toarray().sum(axis=1, keepdims=True)
    expected = np.linalg.matrix_power(steps, 3) @ np.eye(3)[members]
    assert walk_shares(graph, members) == pytest.approx(expected)


@given(st.lists(st.tuples(st.integers(0, 4), st.sampled_from("abcd")), min_size=2, max_size=60))
def test_the_scores_are_those_of_scikit_learn(pairs):
    numbers, labels = map(np.array, zip(*pairs, strict=True))
    members = np.unique(numbers, return_inverse=True)[1]
    table = contingency_matrix(labels, members)
    expected = {
        "accuracy": table[linear_sum_assignment(-table)].sum() / len(pairs),
        "nmi": normalized_mutual_info_score(labels, members),
        "ari": adjusted_rand_score(labels, members),
    }
    assert agreement(members, labels) == pytest.approx(expected, abs=1e-9)
