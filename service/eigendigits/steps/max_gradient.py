"""Keeps the strength of edges and drops their direction."""

from typing import Self

import numpy as np
from numpy.random import Generator

from eigendigits.arrays import Array, Floats, Ints
from eigendigits.errors import RecipeError
from eigendigits.steps.base import Step
from eigendigits.symbolic.tensor import Tensor, op


class MaxGradient(Step):
    """In each 3×3 window, the largest difference between opposite neighbours: 9×9 gives 7×7."""

    name = "max_gradient"
    needs_images = True
    learns = False

    def fit(self, batch: Array, labels: Ints, rng: Generator) -> Self:
        _, height, width = batch.shape
        if min(height, width) < 3:
            raise RecipeError(
                f"max_gradient got images of {height}×{width}; it needs 3×3 or larger"
            )
        return self

    def transform(self, batch: Array) -> Floats:
        images = batch.astype(np.float32, copy=False)
        above, level, below = images[:, :-2], images[:, 1:-1], images[:, 2:]
        largest: Floats = np.abs(level[..., 2:] - level[..., :-2])
        np.maximum(largest, np.abs(below[..., 1:-1] - above[..., 1:-1]), out=largest)
        np.maximum(largest, np.abs(below[..., 2:] - above[..., :-2]), out=largest)
        np.maximum(largest, np.abs(below[..., :-2] - above[..., 2:]), out=largest)
        return largest

    def export(self, batch: Tensor) -> Tensor:
        first_four = np.eye(9)[:4]  # of a window's nine pixels; their opposites are the last four
        kernels = (first_four - first_four[:, ::-1]).reshape(4, 1, 3, 3)
        return abs(op("Conv", batch[:, None], kernels)).max(1)
