"""Searches prototypes that are stored as int8 codes, filed cell by cell."""

import numpy as np

from eigendigits.arrays import Array, Floats, Ints
from eigendigits.numerics.kernels import inlined, kernel
from eigendigits.numerics.lanes import LANES, load, total, zeros
from eigendigits.numerics.search import keep_nearest


@kernel
def scan(query: Floats, codes: Array, rows: Ints, distances: Floats) -> None:
    """Offer every code to the sorted lists of the query's nearest rows."""
    whole = len(query) - len(query) % LANES
    for row in range(len(codes)):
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
def least(values: Array, count: int) -> Ints:
    """Return where the `count` least of these int32 are, in the order given; of ties, the first.

    The bound comes by bisection, since counting vectorises and sorting does not.
    """
    count = min(count, len(values))
    low, high = np.int32(2**31 - 1), np.int32(-(2**31))
    for i in range(len(values)):
        low, high = min(low, values[i]), max(high, values[i])
    below = 0
    while low < high and below < count:
        middle, within = np.int32((low + high) >> 1), np.int32(0)
        for i in range(len(values)):
            within = np.int32(within + (values[i] <= middle))
        if within <= count:
            low, below = np.int32(middle + 1), int(within)
        else:
            high = middle

    places, found, ties = np.empty(count, np.int64), 0, count - below
    for i in range(len(values)):
        if values[i] <= low and (values[i] < low or ties > 0):
            places[found] = i
            found, ties = found + 1, ties - (values[i] == low)
    return places


@inlined
def _term(code: np.int8, doubled: np.int16) -> np.int32:
    return np.int32(np.int32(code) * np.int32(np.int16(code - doubled)))


@kernel
def _rank(doubled: Array, codes: Array, ranks: Array) -> None:
    """Write c·(c − 2q) = ‖c − q‖² − ‖q‖² for each code, in 16-bit products, two rows a pass."""
    for row in range(0, len(codes), 2):
        other = min(row + 1, len(codes) - 1)
        first = second = np.int32(0)
        for i in range(len(doubled)):
            first = np.int32(first + _term(codes[row, i], doubled[i]))
            second = np.int32(second + _term(codes[np.uint64(other), i], doubled[i]))
        ranks[row], ranks[other] = first, second


@kernel
def nearby(
    query: Floats, to_cells: Floats, codes: Array, starts: Ints, count: int, probes: int
) -> Ints:
    """Find the nearest codes in the `probes` nearest cells, and among those past the last cell."""
    # The bits of a distance are ordered as the distances are.
    cells = least(to_cells[: len(starts) - 1].view(np.int32), probes)
    spans = [(starts[cell], starts[cell + 1]) for cell in cells] + [(starts[-1], len(codes))]
    ends = np.cumsum(np.array([stop - start for start, stop in spans]))

    doubled = np.rint(2 * query).clip(-1024, 1024).astype(np.int16)
    ranks = np.empty(ends[-1], np.int32)
    for n, (start, stop) in enumerate(spans):
        _rank(doubled, codes[start:stop], ranks[ends[n] - (stop - start) :])

    rows, n = least(ranks, count), 0
    for i in range(len(rows)):
        while rows[i] >= ends[n]:
            n += 1
        rows[i] += spans[n][1] - ends[n]
    return rows
