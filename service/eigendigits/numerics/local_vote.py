"""The kernels of the local vote: a ridge fit to the centres, then if need be one nearby."""

import numpy as np

from eigendigits.arrays import Array, Bools, Floats, Ints
from eigendigits.numerics.codes import nearby
from eigendigits.numerics.kernels import inlined, kernel
from eigendigits.numerics.products import squared_distances
from eigendigits.numerics.simd import LANES, load, padded, store
from eigendigits.symbolic import functions as f
from eigendigits.symbolic.tensor import Tensor, op

_TAUGHT_RIDGE = 5e-4  # a taught label is not doubted as a training label is
_FEW_NEIGHBORS, _FEW_PROBES, _RIDGE = 32, 8, 0.03  # for a close call; more mend no more


@kernel
def similarity(squared: Floats, gamma: float) -> None:
    """Turn d² into (1 + γ d² / 16)⁻¹⁶, in place: nearly exp(−γ d²), and it vectorises."""
    for i in range(len(squared)):
        squared[i] = _similarity(squared[i], gamma)


@inlined
def _similarity(squared: np.float32, gamma: float) -> np.float32:
    scaled = np.float32(gamma / 16) * squared
    value = np.float32(1) / (np.float32(1) + (scaled if scaled < 100 else np.float32(100)))
    for _ in range(4):
        value *= value
    return value


@inlined
def _solve(matrix: Floats, target: Floats) -> None:
    """Overwrite b with x such that A x = b, for positive definite A, by Gaussian elimination."""
    size = len(target)
    inverses, factors = np.empty(size, np.float32), np.empty(size, np.float32)
    for row in range(size):
        removed = np.float32(0)
        for pivot in range(row):
            factors[pivot] = matrix[pivot, np.uint64(row)] * inverses[pivot]
            removed += factors[pivot] * target[pivot]
        target[row] -= removed
        for j in range(row - row % LANES, size, LANES):
            rest = load(matrix, (row, j))
            for pivot in range(row):
                rest -= load(matrix, (pivot, j)) * factors[pivot]
            store(matrix, (row, j), rest)
        inverses[row] = np.float32(1) / matrix[row, row]
    for row in range(size - 1, -1, -1):
        explained = np.float32(0)
        for j in range(row + 1, size):
            explained += matrix[row, np.uint64(j)] * target[np.uint64(j)]
        target[row] = (target[row] - explained) * inverses[row]


@inlined
def _ridge_weights(query: Floats, codes: Array, rows: Ints, gamma: float, ridges: Floats) -> Floats:
    """Solve (K + diag λ) a = k, with K the kernel among the rows and k that from the query."""
    count, depth = len(rows), len(query)
    offsets = np.empty((count, depth), np.float32)
    panels = np.zeros((padded(count) // LANES, depth, LANES), np.float32)
    distances = np.empty(count, np.float32)
    for n in range(count):
        code, panel, lane = codes[rows[n]], panels[n // LANES], np.uint64(n % LANES)
        distance = np.float32(0)
        for i in range(depth):
            offsets[n, i] = np.float32(code[i]) - query[i]
            distance += offsets[n, i] * offsets[n, i]
        distances[n] = distance
        for i in range(depth):
            panel[i, lane] = offsets[n, i]

    matrix = squared_distances(offsets, panels, distances)
    for n in range(count):
        similarity(matrix[n], gamma)
        matrix[n, n] = 1 + ridges[n]
    similarity(distances, gamma)
    _solve(matrix, distances)
    return distances


@kernel
def _vote_by_centres(
    to_centres: Floats,
    bits: Ints,
    owners: Ints,
    votes: Floats,
    gamma: float,
    lead: float,
    scores: Floats,
    nearest: Floats,
    unclear: Bools,
    likeness: Floats,
) -> None:
    """A row is unclear unless the owner of its nearest centre is ahead by more than `lead`.

    The `bits` of the distances are ordered as they are, and their minimum vectorises.
    """
    for n in range(len(scores)):
        least, centre = bits[n, 0], np.int32(0)
        for i in range(len(owners)):
            likeness[i] = _similarity(to_centres[n, i], gamma)
            least = min(least, bits[n, i])
        for i in range(len(owners)):  # of equals the last, so that a later lesson overrides
            centre = max(centre, np.int32(i if bits[n, i] == least else 0))
        for label in range(len(votes)):
            score = np.float32(0)
            for i in range(len(owners)):
                score += votes[label, i] * likeness[i]
            scores[n, label] = score
        nearest[n], owner = to_centres[n, centre], owners[centre]
        for label in range(len(votes)):
            if label != owner and scores[n, label] >= scores[n, owner] - lead:
                unclear[n] = True
                break


@kernel
def _vote_nearby(
    queries: Floats,
    to_centres: Ints,
    prototypes: tuple[Array, Ints, Ints],
    counts: tuple[int, int],
    gamma: float,
    ridge: float,
    unclear: Bools,
    scores: Floats,
) -> None:
    codes, labels, starts = prototypes
    for n in range(len(queries)):
        if unclear[n]:
            rows = nearby(queries[n], to_centres[n], codes, starts, counts[0], counts[1])
            ridges = np.empty(len(rows), np.float32)
            for i in range(len(rows)):
                ridges[i] = ridge if rows[i] < starts[-1] else _TAUGHT_RIDGE
            weights = _ridge_weights(queries[n], codes, rows, gamma, ridges)
            for label in range(scores.shape[1]):
                scores[n, label] *= np.float32(1e-3)  # enough to order classes that get no vote
            for i in range(len(rows)):
                scores[n, labels[rows[i]]] += weights[i]


@kernel
def settle_close_calls(
    features: Floats,
    panels: Floats,
    norms: Floats,
    codes: Array,
    labels: Ints,
    starts: Ints,
    step: float,
    gamma: float,
    close: float,
    scores: Floats,
) -> None:
    """Where the best score leads by less than `close`, add a local vote times half the lack.

    The codes are filed under the centres that `panels` and `norms` describe.
    """
    for n in range(len(scores)):
        best = second = np.float32(-np.inf)
        for label in range(scores.shape[1]):
            second, best = max(second, min(best, scores[n, label])), max(best, scores[n, label])
        if best - second >= close:
            continue
        query = np.empty(features.shape[1], np.float32)
        for i in range(len(query)):
            query[i] = features[n, i] / step
        to_cells = squared_distances(features[n : n + 1], panels, norms)[0].view(np.int32)
        rows = nearby(query, to_cells, codes, starts, _FEW_NEIGHBORS, _FEW_PROBES)
        ridges = np.full(len(rows), _RIDGE, np.float32)
        weights = _ridge_weights(query, codes, rows, gamma * step * step, ridges)
        for i in range(len(rows)):
            scores[n, labels[rows[i]]] += weights[i] * (close - best + second) / 2


def vote(
    features: Floats,
    centres: tuple[Floats, Floats, Ints, Floats],
    prototypes: tuple[Array, Ints, Ints],
    counts: tuple[int, int],
    numbers: tuple[float, float, float, float],
) -> tuple[Floats, Floats]:
    """Return each class's score, and the squared distance to the nearest centre."""
    panels, norms, owners, votes = centres
    step, gamma, ridge, lead = numbers
    squared = squared_distances(features, panels, norms)
    bits, likeness = squared.view(np.int32), np.empty(len(owners), np.float32)
    scores = np.empty((len(features), len(votes)), np.float32)
    nearest, unclear = np.empty(len(features), np.float32), np.zeros(len(features), bool)
    _vote_by_centres(squared, bits, owners, votes, gamma, lead, scores, nearest, unclear, likeness)
    if np.count_nonzero(unclear):
        queries = features / np.float32(step)
        _vote_nearby(queries, bits, prototypes, counts, gamma * step * step, ridge, unclear, scores)
    return scores, nearest


def export_close_calls(
    features: Tensor,
    scores: Tensor,
    cells: Floats,
    prototypes: tuple[Array, Ints, Ints],
    numbers: tuple[float, float, float],
    classes: int,
) -> Tensor:
    """Record `settle_close_calls`."""
    (codes, labels, starts), (step, gamma, close) = prototypes, numbers
    lack = close - f.leads(scores, f.one_hot(scores.argmax(1), classes))
    queries, to_cells = features / step, f.distances(features, cells)

    def settled(n: Tensor) -> Tensor:
        rows = _export_nearby(queries[n], to_cells[n], codes, starts, _FEW_NEIGHBORS, _FEW_PROBES)
        weights = _export_ridge_weights(queries[n], codes, rows, gamma * step * step, _RIDGE)
        votes = weights @ f.one_hot(f.take(labels, rows), classes).astype(float)
        return scores[n] + votes * lack[n] / 2.0

    return f.replace_rows(scores, lack > 0.0, settled)


def export_vote(
    features: Tensor,
    centres: tuple[Floats, Ints, Floats],
    prototypes: tuple[Array, Ints, Ints],
    counts: tuple[int, int],
    numbers: tuple[float, float, float, float],
) -> tuple[Tensor, Tensor]:
    """Record `vote`."""
    (points, owners, votes), (codes, labels, starts) = centres, prototypes
    step, gamma, ridge, lead = numbers
    queries, squared = features / step, f.distances(features, points)
    scores = _export_similarity(squared, gamma) @ votes.T
    owner = f.one_hot(f.take(owners, squared.argmin(1, last=True)), len(votes))

    def settled(n: Tensor) -> Tensor:
        rows = _export_nearby(queries[n], squared[n], codes, starts, *counts)
        ridges = f.where(rows < starts[-1], float(ridge), _TAUGHT_RIDGE)
        weights = _export_ridge_weights(queries[n], codes, rows, gamma * step * step, ridges)
        ballots = f.one_hot(f.take(labels, rows), len(votes)).astype(float)
        return scores[n] * 1e-3 + weights @ ballots

    return f.replace_rows(scores, f.leads(scores, owner) <= float(lead), settled), squared.min(1)


def _export_similarity(squared: Tensor, gamma: float) -> Tensor:
    return (1.0 + (squared * (gamma / 16)).clip(0.0, 100.0)) ** -16.0


def _export_nearby(
    query: Tensor, to_cells: Tensor, codes: Array, starts: Ints, count: int, probes: int
) -> Tensor:
    """The cells are searched in their stored order, as by `nearby`, so that ties fall alike."""
    cells, _ = f.least(f.least(to_cells[: len(starts) - 1], probes)[1], probes)
    padded_cells = f.take(starts, cells)[:, None] + np.arange(np.diff(starts).max())
    inside = padded_cells < f.take(starts, cells + 1)[:, None]
    filed = op("Compress", padded_cells, op("Reshape", inside, [-1]))
    rows = op("Concat", filed, np.arange(starts[-1], len(codes)), axis=0)
    points = f.take(codes, rows).astype(float)
    doubled = op("Round", 2.0 * query).clip(-1024.0, 1024.0)
    return rows[f.least((points * (points - doubled)).sum(1), count)[1]]


def _export_ridge_weights(
    query: Tensor, codes: Array, rows: Tensor, gamma: float, ridges: Tensor | float
) -> Tensor:
    offsets = f.take(codes, rows).astype(float) - query
    among = _export_similarity(f.distances(offsets, offsets), gamma)
    matrix = f.where(rows.equals(rows[:, None]), 1.0 + ridges, among)
    return f.solve(matrix, _export_similarity(f.norms(offsets), gamma))
