"""Slides each image to where it best matches the training mean."""

from typing import Self

import numpy as np
from numpy.random import Generator
from pydantic import Field

from eigendigits.arrays import Array, Floats, Ints
from eigendigits.estimator import learned
from eigendigits.numerics.kernels import kernel
from eigendigits.steps.base import Step
from eigendigits.symbolic.functions import loop, norms, where
from eigendigits.symbolic.tensor import Tensor, op


class Align(Step):
    """Take the whole-pixel shift with the least ‖shifted − mean‖². Edge pixels fill the gap."""

    name = "align"
    needs_images = True

    reach: int = Field(2, ge=1, le=32)
    """The largest shift along each axis, in pixels."""

    mean: Floats = learned()

    def fit(self, batch: Array, labels: Ints, rng: Generator) -> Self:
        return self.having(mean=batch.mean(axis=0, dtype=np.float64).astype(np.float32))

    def transform(self, batch: Array) -> Floats:
        margin = (self.reach, self.reach)
        framed = np.pad(batch.astype(np.float32, copy=False), ((0, 0), margin, margin), "edge")
        return _best_windows(framed, self.mean, self.reach)

    def export(self, batch: Tensor) -> Tensor:
        side = 2 * self.reach + 1
        framed = op("Pad", batch, [0, self.reach, self.reach] * 2, mode="edge")
        rows, columns = map(np.arange, self.mean.shape)

        def keep_better(turn: Tensor, best: Tensor) -> list[Tensor]:
            window = framed[:, turn / side + rows][:, :, op("Mod", turn, side) + columns]
            new, old = (norms((each - self.mean).as_rows()) for each in (window, best))
            return [where((new < old)[:, None, None], window, best)]

        return loop(side * side, keep_better, batch)[0]


@kernel
def _mismatch(window: Floats, mean: Floats, left: int) -> np.float32:
    total = np.float32(0)
    for y in range(mean.shape[0]):
        for x in range(mean.shape[1]):
            gap = window[y, np.uint64(left + x)] - mean[y, x]
            total += gap * gap
    return total


@kernel
def _best_windows(framed: Floats, mean: Floats, reach: int) -> Floats:
    """Cut from each framed image the window nearest to the mean; the middle one wins a tie."""
    height, width = mean.shape
    aligned = np.empty((len(framed), height, width), np.float32)
    for n in range(len(framed)):
        row, column, least = reach, reach, _mismatch(framed[n, reach:], mean, reach)
        for top in range(2 * reach + 1):
            for left in range(2 * reach + 1):
                mismatch = _mismatch(framed[n, top:], mean, left)
                if mismatch < least:
                    row, column, least = top, left, mismatch
        for y in range(height):
            for x in range(width):
                aligned[n, y, x] = framed[n, row + y, column + x]
    return aligned
