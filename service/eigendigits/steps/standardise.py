"""Puts every feature on one scale."""

from typing import Self

import numpy as np
from numpy.random import Generator

from eigendigits.arrays import Array, Floats, Ints
from eigendigits.estimator import learned
from eigendigits.numerics.threads import spans
from eigendigits.steps.base import Step
from eigendigits.symbolic.tensor import Tensor


class Standardise(Step):
    """(x − mean) / deviation, with divisor n − 1. A constant feature is only centred."""

    name = "standardise"

    mean: Floats = learned()
    deviation: Floats = learned()

    def fit(self, batch: Array, labels: Ints, rng: Generator) -> Self:
        mean = batch.mean(axis=0, dtype=np.float64)
        squares = sum(np.square(batch[span] - mean).sum(axis=0) for span in spans(len(batch)))
        deviation = np.sqrt(squares / max(len(batch) - 1, 1))
        # Dividing by a deviation that is mere rounding would turn it into a loud feature.
        varies = deviation > 1e-6 * np.maximum(np.abs(mean), deviation.max())
        return self.having(
            mean=mean.astype(np.float32),
            deviation=np.where(varies, deviation, 1).astype(np.float32),
        )

    def transform(self, batch: Array) -> Floats:
        standard: Floats = (batch - self.mean) / self.deviation
        return standard

    def export(self, batch: Tensor) -> Tensor:
        return (batch - self.mean) / self.deviation
