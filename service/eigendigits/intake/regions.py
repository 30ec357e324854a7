"""Connected regions of a mask. scipy.ndimage has these, but is slower and slow to import."""

import numpy as np

from eigendigits.arrays import Bools, Ints, Pixels
from eigendigits.numerics.kernels import inlined, kernel


@kernel
def label(mask: Bools, weights: Pixels, diagonal: int) -> tuple[Ints, Ints]:
    """Number the regions from 1, in reading order. `diagonal` is 1 if corners connect, else 0.

    Also return a column for each region: top, bottom, left, right, area and summed weight.
    """
    height, width = mask.shape
    runs = np.empty((height * (width + 1) // 2, 3), np.int32)
    parents = np.empty(len(runs), np.int32)
    count = above = 0
    for y in range(height):
        first, x = count, 0
        while x < width:
            start = x
            while x < width and mask[y, x]:
                x += 1
            if x > start:
                runs[count, 0], runs[count, 1], runs[count, 2], parents[count] = y, start, x, count
                while above < first and runs[above, 2] + diagonal <= start:
                    above += 1
                for other in range(above, first):
                    if runs[other, 1] >= x + diagonal:
                        break
                    one, two = _root(parents, other), _root(parents, count)
                    parents[max(one, two)] = min(one, two)
                count += 1
            x += 1
        above = first

    numbers, table, found = np.zeros(mask.shape, np.int32), np.zeros((6, count), np.int64), 0
    for run in range(count):
        y, start, stop = runs[run, 0], runs[run, 1], runs[run, 2]
        root = _root(parents, run)
        if root == run:
            n, found = found, found + 1
            table[0, n], table[2, n] = y, start
        else:
            n = numbers[runs[root, 0], runs[root, 1]] - 1
        table[1, n], table[2, n], table[3, n] = (
            y + 1,
            min(table[2, n], start),
            max(table[3, n], stop),
        )
        table[4, n] += stop - start
        for x in range(start, stop):
            numbers[y, x] = n + 1
            table[5, n] += weights[y, x]
    return numbers, table[:, :found]


@inlined
def _root(parents: Ints, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


def holes(shape: Bools) -> tuple[Bools, Ints]:
    """Return what a shape encloses, and the area of each hole."""
    ground = np.ones((shape.shape[0] + 2, shape.shape[1] + 2), bool)
    ground[1:-1, 1:-1] = ~shape
    numbers, table = label(ground, ground.view(np.uint8), 0)
    return numbers[1:-1, 1:-1] > 1, table[4, 1:]
