"""What the linear steps share: they differ only in how they choose a basis."""

from functools import cached_property

from eigendigits.arrays import Array, Floats, as_rows
from eigendigits.numerics.lanes import to_panels
from eigendigits.numerics.products import project
from eigendigits.parts import learned
from eigendigits.steps.base import Step


class Projection(Step):
    """Subtracts a mean Ψ and multiplies by a basis U."""

    gives_vectors = True

    mean: Floats = learned()
    basis: Floats = learned()
    """U: one component a column."""

    def transform(self, batch: Array) -> Floats:
        """Return Ω = (Γ − Ψ) U, one row an image."""
        return self._project(batch)[0]

    def _project(self, batch: Array) -> tuple[Floats, Floats]:
        return project(as_rows(batch), self.mean, self._analysis, self.basis.shape[1])

    @cached_property
    def _analysis(self) -> Floats:
        return to_panels(self.basis.T)
