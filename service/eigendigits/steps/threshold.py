"""Reduces grey levels to black and white."""

import numpy as np
from pydantic import Field

from eigendigits.arrays import Array, Floats
from eigendigits.steps.base import Step
from eigendigits.symbolic.tensor import Tensor


class Threshold(Step):
    """1 where a value is at least `level`, and 0 elsewhere."""

    name = "threshold"
    learns = False

    level: float = Field(128.0, ge=-1e6, le=1e6)

    def transform(self, batch: Array) -> Floats:
        return (batch >= self.level).astype(np.float32)

    def export(self, batch: Tensor) -> Tensor:
        return (batch >= float(self.level)).astype(float)
