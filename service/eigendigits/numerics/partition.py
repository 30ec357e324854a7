"""From a graph's eigenvectors to clusters, and how firmly each point belongs to them."""

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array

from eigendigits.arrays import Floats, Ints
from eigendigits.numerics.graphs import Graph
from eigendigits.numerics.kmeans import kmeans
from eigendigits.numerics.products import squared_norms, unit_rows

_RESTARTS = 2
_WALK = 3  # steps


def partition(points: Floats, graph: Graph, vectors: Floats, count: int, rng: Generator) -> Ints:
    """Return each point's cluster, by k-means on the unit rows of the leading eigenvectors.

    A tight group within a class can use up an eigenvector, and leave two classes as one cluster.
    So each spare eigenvector gives another candidate: more clusters, merged down to `count`.
    The one that leaves the points nearest their clusters' means is kept.
    """
    candidates = []
    for width in range(count, vectors.shape[1] + 1):
        rows = unit_rows(vectors[:, :width])
        tries = [kmeans(rows, width, rng) for _ in range(_RESTARTS)]
        candidates.append(_merged(graph, min(tries, key=lambda t: t.inertia).members, count))
    return max(candidates, key=lambda members: _spread_between(points, members))


def walk_shares(graph: Graph, members: Ints) -> Floats:
    """Return, for each point, the chance that a short random walk from it ends in each cluster."""
    degrees: Floats = graph.sum(axis=1)
    shares = _indicator(members).toarray()
    for _ in range(_WALK):
        shares = graph @ shares / np.where(degrees > 0, degrees, 1)[:, None]
    return shares


def _indicator(members: Ints) -> Graph:
    """Return H, where H[i, c] is 1 if point i is in cluster c."""
    return csr_array((np.ones(len(members)), (np.arange(len(members)), members)))


def _merged(graph: Graph, members: Ints, count: int) -> Ints:
    """Join the pair with the most weight between them for their sizes, until `count` are left."""
    while members.max() >= count:
        indicator, reciprocals = _indicator(members), 1 / np.bincount(members)
        between = (indicator.T @ graph @ indicator).toarray()
        pull = between * np.add.outer(reciprocals, reciprocals) ** 2
        np.fill_diagonal(pull, -1)
        kept, joined = divmod(pull.argmax(), len(pull))
        members = np.unique(np.where(members == joined, kept, members), return_inverse=True)[1]
    return members


def _spread_between(points: Floats, members: Ints) -> float:
    """Return Σ n ‖m‖² over the clusters: what it gains, the spread within them loses."""
    return float(np.sum(squared_norms(_indicator(members).T @ points) / np.bincount(members)))
