"""Exact nearest neighbours, Euclidean.

Points are split, k-d fashion, into blocks of one lane each. A query skips every block whose
bounding box is farther than its neighbours so far, and abandons the others as soon as every
partial distance is too large. Both pay off when the leading coordinates vary most, as in PCA.
"""

import numpy as np

from eigendigits.arrays import Array, Floats, Ints, as_rows
from eigendigits.numerics.kernels import inlined, kernel
from eigendigits.numerics.simd import LANES, any_at_most, load, maximum, store, to_panels, zeros
from eigendigits.numerics.threads import map_threads, spans

_BOXED = 16  # leading coordinates that the boxes bound
_STRIDE = 8  # coordinates summed between two looks at the partial distances
_GROUP = 64  # queries that visit a block together, while it is in the cache


class SearchIndex:
    """Points arranged for search. Of equally near points, the earliest comes first."""

    def __init__(self, points: Array) -> None:
        points = as_rows(points)
        self.count = len(points)
        order = _block_order(points[:, :_BOXED], np.arange(self.count))
        self._blocks = to_panels(points[order], filler=np.nan)
        self._rows = np.pad(order, (0, -self.count % LANES)).reshape(-1, LANES)
        boxed = self._blocks[:, :_BOXED]
        self._lows = to_panels(np.nanmin(boxed, axis=2))
        self._highs = to_panels(np.nanmax(boxed, axis=2))

    def nearest(self, queries: Array, count: int) -> tuple[Ints, Floats]:
        """Return the rows of each query's nearest points and their squared distances, in order."""
        queries, count = as_rows(queries), min(count, self.count)

        def search(group: Floats) -> tuple[Ints, Floats]:
            return _search(group, self._blocks, self._rows, self._lows, self._highs, count)

        if len(queries) <= _GROUP:
            return search(queries)
        # Queries that lie close together want the same blocks.
        order = _block_order(queries[:, :_BOXED], np.arange(len(queries)))
        groups = [queries[order[span]] for span in spans(len(queries), _GROUP)]
        rows, distances = zip(*map_threads(search, groups), strict=True)
        back = np.argsort(order)
        return np.concatenate(rows)[back], np.concatenate(distances)[back]


def _block_order(points: Floats, rows: Ints) -> Ints:
    """Order rows by halving them along their widest coordinate until a block is left."""
    if len(rows) <= LANES:
        return rows
    widest = points[rows[:: len(rows) // 256 + 1]].var(axis=0).argmax()
    half = -(-len(rows) // (2 * LANES)) * LANES
    rows = rows[np.argpartition(points[rows, widest], half)]
    return np.concatenate([_block_order(points, rows[:half]), _block_order(points, rows[half:])])


@inlined
def keep_nearest(rows: Ints, distances: Floats, row: int, distance: float) -> None:
    """Insert a point into lists sorted by (distance, row), if it belongs there."""
    place = len(rows)
    while place > 0 and (
        distance < distances[place - 1]
        or (distance == distances[place - 1] and row < rows[place - 1])
    ):
        if place < len(rows):
            rows[place], distances[place] = rows[place - 1], distances[place - 1]
        place -= 1
    if place < len(rows):
        rows[place], distances[place] = row, distance


@kernel
def _box_bounds(queries: Floats, lows: Floats, highs: Floats) -> Floats:
    """Return Σ max(low − x, x − high, 0)²: no point of a block is nearer than this."""
    bounds = np.empty((len(queries), len(lows) * LANES), np.float32)
    for p in range(len(lows)):
        for q in range(len(queries)):
            bound = zeros()
            for i in range(lows.shape[1]):
                x = queries[q, i]
                gap = maximum(maximum(load(lows, (p, i, 0)) - x, x - load(highs, (p, i, 0))), 0)
                bound += gap * gap
            store(bounds, (q, p * LANES), bound)
    return bounds


@kernel
def _search(
    queries: Floats, blocks: Floats, rows: Ints, lows: Floats, highs: Floats, count: int
) -> tuple[Ints, Floats]:
    depth = queries.shape[1]
    found = np.zeros((len(queries), count), np.int64)
    distances = np.full((len(queries), count), np.inf, np.float32)
    sums = np.empty(LANES, np.float32)
    bounds = _box_bounds(queries, lows, highs)

    # The most promising blocks go first, so that the rest meet a tight limit.
    near = np.empty(len(queries), np.float32)
    for q in range(len(queries)):
        least, total = np.float32(np.inf), np.float32(0)
        for b in range(len(blocks)):
            least, total = min(least, bounds[q, b]), total + bounds[q, b]
        near[q] = least + (total / len(blocks) - least) / 16

    for first_round in (True, False):
        for b in range(len(blocks)):
            for q in range(len(queries)):
                limit = distances[q, count - 1]
                if (bounds[q, b] > limit) | ((bounds[q, b] <= near[q]) != first_round):
                    continue
                partial, done = zeros(), 0
                while done + _STRIDE <= depth and any_at_most(partial, limit):
                    for i in range(_STRIDE):
                        gap = load(blocks, (b, done + i, 0)) - queries[q, np.uint64(done + i)]
                        partial += gap * gap
                    done += _STRIDE
                if not any_at_most(partial, limit):
                    continue
                for i in range(done, depth):
                    gap = load(blocks, (b, i, 0)) - queries[q, i]
                    partial += gap * gap
                store(sums, (0,), partial)
                for lane in range(LANES):
                    if sums[lane] <= distances[q, count - 1]:
                        keep_nearest(found[q], distances[q], rows[b, lane], sums[lane])
    return found, distances
