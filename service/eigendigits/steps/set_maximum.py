"""Evens out faint and bold patterns."""

import numpy as np
from pydantic import Field

from eigendigits.arrays import Array, Floats, as_rows
from eigendigits.steps.base import Step
from eigendigits.symbolic.functions import where
from eigendigits.symbolic.tensor import Tensor, op


class SetMaximum(Step):
    """Scale each pattern so that its largest value is `value`, unless none is above zero."""

    name = "set_maximum"
    learns = False

    value: float = Field(255.0, ge=1e-6, le=1e6)

    def transform(self, batch: Array) -> Floats:
        rows = as_rows(batch)
        largest = rows.max(axis=1, keepdims=True)
        scaled = np.where(largest > 0, rows / np.where(largest > 0, largest, 1) * self.value, rows)
        return scaled.reshape(batch.shape)

    def export(self, batch: Tensor) -> Tensor:
        largest = (rows := batch.as_rows()).max(1, keepdims=True)
        scaled = where(largest > 0.0, rows / largest * float(self.value), rows)
        return op("Reshape", scaled, op("Shape", batch))
