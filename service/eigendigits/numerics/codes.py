"""Searches prototypes that are stored as int8 codes, filed cell by cell."""

import numpy as np

from eigendigits.arrays import Array, Floats, Ints
from eigendigits.numerics.kernels import inlined, kernel
from eigendigits.numerics.search import keep_nearest
from eigendigits.numerics.simd import LANES, load, total, zeros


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


@inlined
def nearby(
    query: Floats, to_cells: Ints, codes: Array, starts: Ints, count: int, probes: int
) -> Ints:
    """Find the nearest codes in the `probes` nearest cells, and among those past the last cell.

    They are ranked by c·(c − 2q) = ‖c − q‖² − ‖q‖², in 16-bit products, two rows a pass.
    """
    doubled = np.empty(len(query), np.int16)
    for i in range(len(query)):
        doubled[i] = min(max(np.rint(2.0 * query[i]), -1024.0), 1024.0)
    cells, searched = least(to_cells[: len(starts) - 1], probes), len(codes) - starts[-1]
    for n in range(len(cells)):
        searched += starts[cells[n] + 1] - starts[cells[n]]

    ranks, sources, done = np.empty(searched, np.int32), np.empty(searched, np.int32), np.uint64(0)
    for n in range(len(cells) + 1):
        start = starts[cells[n] if n < len(cells) else -1]
        stop = starts[cells[n] + 1] if n < len(cells) else len(codes)
        for row in range(start, stop, 2):
            pair = np.uint64(row + 1 < stop)
            one, other = np.uint64(row), np.uint64(row) + pair
            first = second = np.int32(0)
            for i in range(len(doubled)):
                first = np.int32(first + _term(codes[one, i], doubled[i]))
                second = np.int32(second + _term(codes[other, i], doubled[i]))
            ranks[done], ranks[done + pair] = first, second
            sources[done], sources[done + pair] = one, other
            done += pair + np.uint64(1)

    rows = least(ranks, count)
    for i in range(len(rows)):
        rows[i] = sources[rows[i]]
    return rows
