"""Graph Laplacians, and the eigenvectors of their smallest eigenvalues."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, eigsh

from eigendigits.arrays import Floats
from eigendigits.numerics.eigen import Spectrum, power_iteration
from eigendigits.numerics.graphs import Graph

Solver: TypeAlias = Literal["lanczos", "power"]

_TOLERANCE = 1e-7  # of ‖Lv − λv‖
_POWER_ITERATIONS = 300_000


class Laplacian(NamedTuple):
    matrix: Graph
    null_space: Graph
    """One unit row for each connected piece of the graph."""


def laplacian(graph: Graph, normalised: bool) -> Laplacian:
    """Return D − W, which annihilates 1, or I − D^−½ W D^−½, which annihilates D^½ 1."""
    degrees: Floats = graph.sum(axis=1)
    roots = np.sqrt(np.where(normalised & (degrees > 0), degrees, 1))
    scale = diags_array(1 / roots)
    _, pieces = connected_components(graph, directed=False)
    lengths = np.sqrt(np.bincount(pieces, roots**2))
    return Laplacian(
        csr_array(scale @ (diags_array(degrees) - graph) @ scale),
        csr_array((roots / lengths[pieces], (pieces, np.arange(len(pieces))))),
    )


def smallest_eigenpairs(of: Laplacian, count: int, solver: Solver, rng: Generator) -> Spectrum:
    """Return the `count` smallest eigenvalues, from 0 up, and their vectors as columns.

    They are the largest of μI − L, where μ is past L's largest absolute row sum. The null space
    is known and deflated: from one starting vector, Lanczos would miss a repeated eigenvalue.
    """
    known = of.null_space[:count].toarray()
    size = known.shape[1]
    if not (wanted := min(count, size) - len(known)):
        return Spectrum(np.zeros(len(known)), known.T)
    shift = 1.01 * abs(of.matrix).sum(axis=1).max()

    def apply(vector: Floats) -> Floats:
        image: Floats = shift * vector - of.matrix @ vector
        image -= (known @ image) @ known
        return image

    if solver == "power":
        values, vectors = power_iteration(
            apply,
            size,
            lambda found: len(found) == wanted,
            rng,
            tolerance=_TOLERANCE / shift,
            iterations=_POWER_ITERATIONS,
        )
    else:
        operator = LinearOperator((size, size), apply, dtype=np.float64)
        values, vectors = eigsh(operator, wanted, which="LA", tol=_TOLERANCE / shift, rng=rng)
    order = np.argsort(-values)
    return Spectrum(
        np.append(np.zeros(len(known)), shift - values[order]),
        np.hstack([known.T, vectors[:, order]]),
    )
