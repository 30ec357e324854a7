"""What the linear steps share: they differ only in how they choose a basis."""

import operator
from functools import cached_property

from eigendigits.arrays import Array, Floats
from eigendigits.estimator import learned
from eigendigits.numerics.calls import Call
from eigendigits.numerics.products import project
from eigendigits.numerics.simd import to_panels
from eigendigits.steps.base import Step
from eigendigits.symbolic.tensor import Tensor


class Projection(Step):
    """Subtracts a mean Ψ and multiplies by a basis U."""

    gives_vectors = True

    mean: Floats = learned()
    basis: Floats = learned()
    """U: one component a column."""

    def transform(self, batch: Array) -> Floats:
        """Return Ω = (Γ − Ψ) U, one row an image."""
        return self._project(batch, operator.call)[0]

    def export(self, batch: Tensor) -> Tensor:
        return (batch.as_rows() - self.mean) @ self.basis

    def _project(self, batch: Array, call: Call) -> tuple[Floats, Floats]:
        rows = batch.reshape(len(batch), -1)
        return project(rows, self.mean, self._analysis, self.basis.shape[1], call)

    @cached_property
    def _analysis(self) -> Floats:
        return to_panels(self.basis.T)
