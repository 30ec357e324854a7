"""Sparse similarity graphs: symmetric weights W, and no point joined to itself."""

import math
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from eigendigits.arrays import Floats, as_rows
from eigendigits.errors import LimitError
from eigendigits.numerics.products import squared_distances, squared_norms
from eigendigits.numerics.search import SearchIndex
from eigendigits.numerics.simd import to_panels
from eigendigits.numerics.threads import CHUNK

Graph: TypeAlias = "csr_array[np.float64]"

MOST_LINKS = 200
"""For the average point. With more, or links to most other points, a graph counts as dense."""


def neighbour_graph(points: Floats, count: int) -> Graph:
    """Join each point to its `count` nearest, the r-th with weight 1 / r.

    Ranks, unlike distances, mean the same in crowded and in empty regions.
    """
    size = len(points)
    nearest, _ = SearchIndex(points).nearest(points, count + 1)
    others = nearest != np.arange(size)[:, None]
    rows, places = np.nonzero(others)
    weights = 1 / others.cumsum(axis=1)[rows, places]
    links = csr_array((weights / 2, (rows, nearest[rows, places])), shape=(size, size))
    return csr_array(links + links.T)


def epsilon_graph(points: Floats, epsilon: float) -> Graph:
    """Join all pairs within ε, with weight 1."""
    graph = _pairs_within(points, epsilon)
    graph.data[:] = 1
    return csr_array(graph + graph.T)


def gaussian_graph(points: Floats, sigma: float, epsilon: float) -> Graph:
    """Join the pairs whose similarity exp(−d² / 2σ²) exceeds ε, with that weight."""
    graph = _pairs_within(points, sigma * gaussian_reach(epsilon))
    graph.data = np.exp(-((np.sqrt(graph.data) / sigma) ** 2) / 2)
    return csr_array(graph + graph.T)


def gaussian_reach(epsilon: float) -> float:
    """Return the distance, in units of σ, at which the similarity falls to ε."""
    return math.sqrt(-2 * math.log(epsilon))


def usual_radius(points: Floats, count: int) -> float:
    """Return the distance within which half of the points have `count` others."""
    _, distances = SearchIndex(points).nearest(points[:: len(points) // 1000 + 1], count + 1)
    return math.sqrt(np.median(distances[:, -1]))


def _pairs_within(points: Floats, radius: float) -> Graph:
    """Return the squared distance of each pair i < j within the radius."""
    points, size = as_rows(points), len(points)
    panels, norms = to_panels(points), squared_norms(points)
    allowed = min(MOST_LINKS, 0.75 * size)
    pairs, links, seen = [], 0, 0
    # Each chunk is spread over all the points, so the first already shows a dense graph.
    for start in range(stride := -(-size // CHUNK)):
        rows = np.arange(start, size, stride)
        distances = squared_distances(points[rows], panels, norms)[:, :size]
        near = distances <= np.float64(radius * radius)
        links, seen = links + int(np.count_nonzero(near)) - len(rows), seen + len(rows)
        if links > allowed * seen:
            raise LimitError(
                f"would join each image to about {links / seen:,.0f} others, a dense graph "
                f"(the limit here is {allowed:.0f})"
            )
        places, columns = np.divmod(np.flatnonzero(near), size)
        later = rows[places] < columns
        places, columns = places[later], columns[later]
        pairs.append((distances[places, columns], rows[places], columns))
    squares, firsts, seconds = map(np.concatenate, zip(*pairs, strict=True))
    return csr_array((squares.astype(np.float64), (firsts, seconds)), shape=(size, size))
