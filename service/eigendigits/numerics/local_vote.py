"""The kernels of the local vote: a ridge fit to the centres, then if need be one nearby."""

import numpy as np

from eigendigits.arrays import Array, Floats, Ints
from eigendigits.numerics.codes import nearby
from eigendigits.numerics.kernels import kernel
from eigendigits.numerics.lanes import LANES, load, padded, store
from eigendigits.numerics.products import squared_distances

_TAUGHT_RIDGE = 5e-4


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
        known, weights = target[row + 1 :], matrix[row, row + 1 :]
        explained = np.float32(0)
        for j in range(len(known)):
            explained += weights[j] * known[j]
        target[row] = (target[row] - explained) * inverses[row]


@kernel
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
    counts: tuple[int, int],
    numbers: tuple[float, float, float, float],
) -> tuple[Floats, Floats]:
    """Return each class's score, and the squared distance to the nearest centre."""
    centre_panels, centre_norms, centre_labels, centre_votes = centres
    codes, labels, starts = prototypes
    neighbours, probes = counts
    step, gamma, ridge, lead = numbers

    to_centres = squared_distances(features, centre_panels, centre_norms)
    likeness = np.empty(len(centre_labels), np.float32)
    scores = np.empty((len(features), len(centre_votes)), np.float32)
    nearest = np.empty(len(features), np.float32)
    for n in range(len(features)):
        for i in range(len(likeness)):
            likeness[i] = to_centres[n, i]
        centre = _last_least(likeness)
        similarity(likeness, gamma)
        for label in range(len(centre_votes)):
            score = np.float32(0)
            for i in range(len(likeness)):
                score += centre_votes[label, i] * likeness[i]
            scores[n, label] = score
        nearest[n] = to_centres[n, centre]
        if _is_clear(scores[n], centre_labels[centre], lead):
            continue

        query = features[n] / np.float32(step)
        rows = nearby(query, to_centres[n], codes, starts, neighbours, probes)
        # A taught label is not doubted as a training label is.
        ridges = np.where(rows < starts[-1], np.float32(ridge), np.float32(_TAUGHT_RIDGE))
        weights = _ridge_weights(query, codes, rows, gamma * step * step, ridges)
        scores[n] *= np.float32(1e-3)  # enough to order the classes that get no vote
        for i in range(len(rows)):
            scores[n, labels[rows[i]]] += weights[i]
    return scores, nearest
