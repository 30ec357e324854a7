"""Connected regions of a mask. Joining runs is several times faster on sparse ink than OpenCV."""

import numpy as np

from eigendigits.arrays import Bools, Ints, Pixels
from eigendigits.numerics.kernels import kernel


def label(mask: Bools, weights: Pixels, diagonal: int) -> tuple[Ints, Ints]:
    """Number the regions from 1, in reading order. `diagonal` is 1 if corners connect, else 0.

    Also return a column for each region: top, bottom, left, right, area and summed weight.
    """
    framed = np.zeros((len(mask), mask.shape[1] + 2), bool)
    framed[:, 1:-1] = mask
    flat = framed.ravel()
    edges = (flat[1:] != flat[:-1]).nonzero()[0].reshape(-1, 2)
    numbers, table = np.zeros(mask.shape, np.int32), np.zeros((6, len(edges)), np.int64)
    weights = weights if weights.flags.carray else weights.copy()
    return numbers, table[
        :, : _label(edges, weights, diagonal, np.arange(len(edges)), numbers, table)
    ]


@kernel
def _label(
    runs: Ints, weights: Pixels, diagonal: int, parents: Ints, numbers: Ints, table: Ints
) -> int:
    """Join runs by union-find. They start and stop at places in rows two wider than the mask's."""
    stride, above, found = weights.shape[1] + 2, 0, 0
    for run in range(len(runs)):
        while runs[above, 1] + stride + diagonal <= runs[run, 0]:
            above += 1
        other, root = above, run
        while runs[other, 0] + stride < runs[run, 1] + diagonal:
            top = other
            while parents[top] != top:
                parents[top] = parents[parents[top]]
                top = parents[top]
            root, later = (top, root) if top < root else (root, top)
            parents[later], other = root, other + 1

    for run in range(len(runs)):  # each parent, being earlier, has become its region's number
        y = runs[run, 0] // stride
        start, stop = runs[run, 0] - y * stride, runs[run, 1] - y * stride
        n = parents[run] = found if parents[run] == run else parents[parents[run]]
        if n == found:
            table[0, n], table[2, n], found = y, start, found + 1
        table[1, n] = y + 1
        table[2, n] = start if start < table[2, n] else table[2, n]
        table[3, n] = stop if stop > table[3, n] else table[3, n]
        table[4, n] += stop - start
        x = start
        while x < stop:
            numbers[y, x] = n + 1
            table[5, n] += weights[y, x]
            x += 1
    return found


def holes(shape: Bools) -> tuple[Bools, Ints]:
    """Return what a shape encloses, and the area of each hole."""
    ground = np.ones((shape.shape[0] + 2, shape.shape[1] + 2), bool)
    ground[1:-1, 1:-1] = ~shape
    numbers, table = label(ground, ground.view(np.uint8), 0)
    return numbers[1:-1, 1:-1] > 1, table[4, 1:]
