"""Functions of tensors that ONNX has no single operator for, or spells at length."""

from collections.abc import Callable, Sequence

import numpy as np

from eigendigits.arrays import Floats
from eigendigits.symbolic.tensor import Operand, Tensor, op, ops, trace

_FARTHEST = 30.0  # past this, exp(−x) would lead to slow subnormal numbers


def where(condition: Operand, chosen: Operand, otherwise: Operand) -> Tensor:
    return op("Where", condition, chosen, otherwise)


def take(table: Operand, rows: Tensor) -> Tensor:
    return op("Gather", table, rows)


def arange(count: Tensor) -> Tensor:
    return op("Range", 0, count, 1)


def one_hot(labels: Tensor, classes: int) -> Tensor:
    """Return, along a new last axis, whether each label is that class."""
    return op("Unsqueeze", labels.astype(int), [-1]).equals(np.arange(classes))


def leads(scores: Tensor, own: Tensor) -> Tensor:
    """Return how far each row's own class, one-hot, is ahead of the best of the others."""
    return where(own, scores, 0.0).sum(1) - where(own, -np.inf, scores).max(1)


def decay(exponents: Tensor) -> Tensor:
    """Return exp(−x), for x from 0."""
    return op("Exp", -exponents.clip(0.0, _FARTHEST))


def norms(rows: Tensor) -> Tensor:
    """Return ‖x‖² along the last axis."""
    return (rows * rows).sum(-1)


def distances(rows: Tensor, points: Tensor | Floats) -> Tensor:
    """Return ‖x − c‖² = ‖x‖² − 2 x·c + ‖c‖², from each row to each point."""
    of_points = norms(points) if isinstance(points, Tensor) else np.square(points).sum(axis=1)
    products = op("Gemm", rows, points, of_points, alpha=-2.0, transB=True)
    return op("Relu", products + norms(rows)[:, None])


def least(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Return up to `count` least values along the last axis, in order, and their places."""
    there_are = op("Min", values.length(-1), [count])
    smallest, places = ops("TopK", values, there_are, results=2, largest=False)
    return smallest, places


def loop(count: Operand, body: Callable[..., Sequence[Tensor]], *state: Operand) -> list[Tensor]:
    """Return the state after `state = body(turn, *state)` for each turn under `count`."""

    def step(turn: Tensor, going: Tensor, *before: Tensor) -> list[Tensor]:
        return [op("Identity", each) for each in (going, *body(turn, *before))]

    return ops("Loop", count, True, *state, results=len(state), body=trace(step, 2 + len(state)))


def replace_rows(rows: Tensor, chosen: Tensor, row_at: Callable[[Tensor], Tensor]) -> Tensor:
    """Set `rows[n] = row_at(n)` where `chosen[n]`. The other rows cost nothing."""
    places = op("NonZero", chosen)[0]

    def replace(turn: Tensor, rows: Tensor) -> list[Tensor]:
        n = places[turn]
        return [op("ScatterND", rows, n[None, None], row_at(n)[None])]

    return loop(places.length(), replace, rows)[0]


def solve(matrix: Tensor, target: Tensor) -> Tensor:
    """Return x such that A x = b, for positive definite A, by Gauss–Jordan elimination."""
    places = arange(size := target.length())

    def eliminate(pivot: Tensor, system: Tensor) -> list[Tensor]:
        row = system[pivot] / system[pivot][pivot]
        cleared = system - system[:, pivot][:, None] * row
        return [where(places.equals(pivot)[:, None], row, cleared)]

    return loop(size, eliminate, op("Concat", matrix, target[:, None], axis=1))[0][:, -1]
