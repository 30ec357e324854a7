"""An eigenspace in which the leading components no longer drown the rest."""

from functools import cached_property

import numpy as np
from pydantic import Field

from eigendigits.arrays import Array, Floats
from eigendigits.numerics.calls import Call
from eigendigits.steps.pca import Pca
from eigendigits.symbolic.tensor import Tensor


class WhitenedPca(Pca):
    """Principal components, each weight multiplied by (last eigenvalue / its own) ** `power`."""

    name = "whitened_pca"

    power: float = Field(0.25, ge=0, le=0.5)
    """0 leaves the weights as they are; 0.5 gives them all one variance."""

    def _project(self, batch: Array, call: Call) -> tuple[Floats, Floats]:
        weights, left_out = super()._project(batch, call)
        call(np.multiply, weights, self._scales, weights)
        return weights, left_out

    def export(self, batch: Tensor) -> Tensor:
        return self.export_with_loss(batch)[0]

    def export_with_loss(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        weights, left_out = super().export_with_loss(batch)
        return weights * self._scales, left_out

    @cached_property
    def _scales(self) -> Floats:
        return np.asarray([(self.eigenvalues[-1] / self.eigenvalues) ** self.power], np.float32)
