"""Looks inside each cluster for two kinds of image."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.sparse.csgraph import connected_components

from eigendigits.arrays import Bools, Floats, Ints
from eigendigits.numerics.graphs import Graph
from eigendigits.numerics.products import squared_norms
from eigendigits.numerics.scatter import class_means
from eigendigits.numerics.spectral import laplacian, smallest_eigenpairs

# Chosen on subsets of MNIST's training split and the Swiss scans, to miss few mixtures.
_MIXED_BELOW = 0.04
_SMALLEST_PART = 0.12  # of its cluster
_FEWEST_IMAGES = 12


class Parts(NamedTuple):
    """Each point's place within its cluster."""

    position: Floats
    """From 0 to 1, along the direction in which the cluster divides best."""
    apart: Bools
    """Whether it is in the smaller part of a cluster that looks mixed."""


def find_parts(points: Floats, graph: Graph, members: Ints, rng: Generator) -> Parts:
    """A cluster looks mixed if few edges join its two parts, and it is looser than the others.

    Two styles of one digit also have few edges between them, but they stay alike.
    """
    parts = Parts(np.ones(len(points)), np.zeros(len(points), bool))
    cohesion = squared_norms(class_means(points, members))  # the mean cosine of two members
    for cluster, tightness in enumerate(cohesion / max(float(np.median(cohesion)), 1e-9)):
        rows = np.flatnonzero(members == cluster)
        pieces = connected_components(graph[rows][:, rows], directed=False)[1]
        rows = rows[np.bincount(pieces)[pieces] >= max(2, _SMALLEST_PART * len(rows))]
        if len(rows) < _FEWEST_IMAGES:
            continue
        inner = graph[rows][:, rows]
        order, count = _best_division(points[rows], inner, rng)
        parts.position[rows[order]] = np.linspace(0, 1, len(rows))
        smaller, larger = sorted(np.split(order, [count]), key=len)
        if _normalised_cut(inner, smaller, larger) * tightness**2 < _MIXED_BELOW:
            parts.apart[rows[smaller]] = True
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
