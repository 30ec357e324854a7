"""The kernels of the local vote: a ridge fit to the centres, then if need be one nearby."""

import numpy as np

from eigendigits.arrays import Array, Floats, Ints
from eigendigits.numerics.kernels import kernel
from eigendigits.numerics.lanes import LANES, load, padded, store, total, zeros
from eigendigits.numerics.products import multiply, squared_distances
from eigendigits.numerics.search import keep_nearest

_TAUGHT_RIDGE = 5e-4


@kernel
def scan(query: Floats, codes: Array, start: int, stop: int, rows: Ints, distances: Floats) -> None:
    """Offer codes[start:stop] to the sorted lists of the query's nearest rows."""
    whole = len(query) - len(query) % LANES
    for row in range(start, stop):
        squares = zeros()
        for i in range(0, whole, LANES):
            gaps = load(query, (i,)) - load(codes, (row, i))
            squares += gaps * gaps
        distance = total(squares)
        for i in range(whole, len(query)):
            distance += (query[i] - np.float32(codes[row, i])) ** 2
        if distance < distances[-1]:
            keep_nearest(rows, distances, row, float(distance))


@kernel
def _nearby(
    query: Floats, to_cells: Floats, codes: Array, starts: Ints, count: int, probes: int
) -> tuple[Ints, Floats]:
    """Find the nearest codes in the `probes` nearest cells, and among those past the last cell."""
    cells = np.zeros(min(probes, len(starts) - 1), np.int64)
    cell_distances = np.full(len(cells), np.inf, np.float32)
    for cell in range(len(starts) - 1):
        if to_cells[cell] < cell_distances[-1]:
            keep_nearest(cells, cell_distances, cell, to_cells[cell])

    rows = np.zeros(count, np.int64)
    distances = np.full(count, np.inf, np.float32)
    for near in cells:
        scan(query, codes, starts[near], starts[near + 1], rows, distances)
    scan(query, codes, starts[-1], len(codes), rows, distances)
    while count > 1 and distances[count - 1] == np.inf:
        count -= 1
    return rows[:count], distances[:count]


@kernel
def similarity(squared: Floats, gamma: float) -> None:
    """Turn d² into (1 + γ d² / 16)⁻¹⁶, in place: nearly exp(−γ d²), and it vectorises."""
    scale = np.float32(gamma / 16)
    for i in range(len(squared)):
        value = np.float32(1) / (np.float32(1) + scale * min(squared[i], np.float32(100) / scale))
        for _ in range(4):
            value *= value
        squared[i] = value


@kernel
def _solve(matrix: Floats, target: Floats) -> None:
    """Overwrite b with x such that A x = b, for positive definite A, by Gaussian elimination."""
    size = len(target)
    for pivot in range(size):
        inverse = np.float32(1) / matrix[pivot, pivot]
        for row in range(pivot + 1, size):
            factor = matrix[pivot, row] * inverse
            target[row] -= factor * target[pivot]
            for j in range(row - row % LANES, size, LANES):
                store(matrix, (row, j), load(matrix, (row, j)) - load(matrix, (pivot, j)) * factor)
    for row in range(size - 1, -1, -1):
        known, weights = target[row + 1 :], matrix[row, row + 1 :]
        explained = np.float32(0)
        for j in range(len(known)):
            explained += weights[j] * known[j]
        target[row] = (target[row] - explained) / matrix[row, row]


@kernel
def _ridge_weights(
    query: Floats, codes: Array, rows: Ints, distances: Floats, gamma: float, ridges: Floats
) -> Floats:
    """Solve (K + diag λ) a = k, with K the kernel among the rows and k that from the query."""
    count, depth = len(rows), len(query)
    offsets = np.empty((count, depth), np.float32)
    panels = np.zeros((padded(count) // LANES, depth, LANES), np.float32)
    for n in range(count):
        code, panel, lane = codes[rows[n]], panels[n // LANES], np.uint64(n % LANES)
        for i in range(depth):
            offsets[n, i] = np.float32(code[i]) - query[i]
        for i in range(depth):
            panel[i, lane] = offsets[n, i]

    matrix = squared_distances(offsets, panels, distances)
    similarity(matrix.reshape(-1), gamma)
    for n in range(count):
        matrix[n, n] = 1 + ridges[n]
    similarity(distances, gamma)
    _solve(matrix, distances)
    return distances


@kernel
def _last_least(distances: Floats) -> int:
    """Return the place of the least; of equals the last, so that a later lesson overrides."""
    bits = distances.view(np.int32)  # ordered as the distances are, and their minimum vectorises
    least, place = bits[0], np.int32(0)
    for i in range(len(bits)):
        least = min(least, bits[i])
    for i in range(len(bits)):
        place = max(place, np.int32(i if bits[i] == least else 0))
    return int(place)


@kernel
def _is_clear(scores: Floats, label: int, lead: float) -> bool:
    """Say whether this class's score is ahead of every other's by more than `lead`."""
    rivals = 0
    for score in scores:
        rivals += score >= scores[label] - lead
    return rivals == 1


@kernel
def vote(
    features: Floats,
    centres: tuple[Floats, Floats, Ints, Floats],
    prototypes: tuple[Array, Ints, Ints],
    counts: tuple[int, int, int],
    numbers: tuple[float, float, float, float],
) -> tuple[Floats, Floats]:
    """Return each class's score, and the squared distance to the nearest centre."""
    centre_panels, centre_norms, centre_labels, centre_votes = centres
    codes, labels, starts = prototypes
    classes, neighbours, probes = counts
    step, gamma, ridge, lead = numbers

    to_centres = squared_distances(features, centre_panels, centre_norms)
    likeness = to_centres.copy()
    similarity(likeness.reshape(-1), gamma)
    scores = multiply(likeness, centre_votes)[:, :classes].copy()
    nearest = np.empty(len(features), np.float32)
    for n in range(len(features)):
        centre = _last_least(to_centres[n, : len(centre_labels)])
        nearest[n] = to_centres[n, centre]
        if _is_clear(scores[n], centre_labels[centre], lead):
            continue

        query = features[n] / np.float32(step)
        rows, distances = _nearby(query, to_centres[n], codes, starts, neighbours, probes)
        # A taught label is not doubted as a training label is.
        ridges = np.where(rows < starts[-1], np.float32(ridge), np.float32(_TAUGHT_RIDGE))
        weights = _ridge_weights(query, codes, rows, distances, gamma * step * step, ridges)
        scores[n] *= np.float32(1e-3)  # enough to order the classes that get no vote
        for i in range(len(rows)):
            scores[n, labels[rows[i]]] += weights[i]
    return scores, nearest
