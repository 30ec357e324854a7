"""Looks inside each cluster for two kinds of image."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.sparse.csgraph import connected_components

from eigendigits.arrays import Array, Bools, Floats, Ints
from eigendigits.numerics.graphs import Graph
from eigendigits.numerics.products import unit_rows
from eigendigits.numerics.spectral import laplacian, smallest_eigenpairs

PARTS = "a", "b"

# Chosen on MNIST's and USPS's training splits and the Swiss scans, to flag few pure clusters.
_MIXED_BELOW = 0.09
_SMALLEST_PART = 0.12  # of its cluster
_FEWEST_IMAGES = 12


class Parts(NamedTuple):
    """Each point's place within its cluster."""

    position: Floats
    """From 0 to 1, along the direction in which the cluster divides best."""
    part: Array
    """One of `PARTS`, or "" in a cluster that is too small to divide."""
    mixed: Bools
    """Whether its cluster looks like two classes."""


def find_parts(points: Floats, graph: Graph, members: Ints, rng: Generator) -> Parts:
    """Divide each cluster in two. It looks mixed if the parts are unlike, and few edges join them.

    Two styles of one digit also have few edges between them, but they stay alike. No cluster is
    judged by the others, since with too few clusters most of them are mixed.
    """
    parts = Parts(np.ones(len(points)), np.full(len(points), ""), np.zeros(len(points), bool))
    for cluster in np.unique(members):
        own = np.flatnonzero(members == cluster)
        pieces = connected_components(graph[own][:, own], directed=False)[1]
        rows = own[np.bincount(pieces)[pieces] >= max(2, _SMALLEST_PART * len(own))]
        if len(rows) < _FEWEST_IMAGES:
            continue
        inner = graph[rows][:, rows]
        order, count = _best_division(points[rows], inner, rng)
        parts.position[rows[order]] = np.linspace(0, 1, len(rows))
        sides = np.split(order, [count])
        means = np.array([points[rows[side]].mean(axis=0) for side in sides])
        # Members outside the cluster's main pieces go to the nearer part.
        parts.part[own] = np.take(PARTS, (points[own] @ unit_rows(means).T).argmax(axis=1))
        for part, side in zip(PARTS, sides, strict=True):
            parts.part[rows[side]] = part
        # Any cut breaks a smaller share of the edges of a larger cluster.
        cut = _normalised_cut(inner, *sides) * np.sqrt(len(rows))
        likeness = means[0] @ means[1]  # the mean cosine between an image of each
        parts.mixed[own] = likeness * cut < _MIXED_BELOW
    return parts


def _best_division(points: Floats, graph: Graph, rng: Generator) -> tuple[Ints, int]:
    """Order the points by the Laplacian's second or third eigenvector, and say where to cut.

    The cut leaves the most spread between the two parts: ‖Σ (x − m)‖² / n₁n₂ over either.
    """
    vectors = smallest_eigenpairs(laplacian(graph, True), 3, "lanczos", rng).vectors
    orders = np.argsort(vectors.T[1:] / np.sqrt(graph.sum(axis=1)), kind="stable")
    sums = np.cumsum((points - points.mean(axis=0))[orders], axis=1)[:, :-1]
    counts = np.arange(1, len(points))
    spread = np.square(sums).sum(axis=2) / (counts * counts[::-1])
    spread[:, np.minimum(counts, counts[::-1]) < _SMALLEST_PART * len(points)] = -1
    vector, place = np.unravel_index(spread.argmax(), spread.shape)
    return orders[vector], int(counts[place])


def _normalised_cut(graph: Graph, first: Ints, second: Ints) -> float:
    between = graph[first][:, second].sum()
    return float(between / graph[first].sum() + between / graph[second].sum())
