"""Projects onto the eigenvectors of the covariance: the eigenspace."""

import operator
from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from eigendigits.arrays import Array, Floats, Ints
from eigendigits.errors import RecipeError
from eigendigits.estimator import learned
from eigendigits.numerics import eigen
from eigendigits.numerics.calls import Call
from eigendigits.numerics.products import multiply, squared_norms
from eigendigits.numerics.simd import to_panels
from eigendigits.numerics.threads import spans
from eigendigits.steps.projection import Projection
from eigendigits.symbolic.functions import norms
from eigendigits.symbolic.tensor import Tensor, op

_LARGEST_MATRIX = 16_000  # rows of a square float64 matrix: 2 GB


class Pca(Projection):
    """Principal components.

    It keeps `components` of them, or enough for a share `variance` of the total, or by default
    those whose eigenvalue is above the mean. It never keeps more than the data has.
    """

    name = "pca"

    components: int | None = Field(default=None, ge=1)
    variance: float | None = Field(default=None, gt=0, le=1)
    solver: Literal["auto", "covariance", "gram", "power", "incremental"] = "auto"
    iterations: int = Field(default=5000, ge=1)
    """The most that the power solver spends on a component."""
    passes: int = Field(default=10, ge=1)
    """How often the incremental solver goes through the data."""

    eigenvalues: Floats = learned()
    total_variance: Floats = learned()

    @model_validator(mode="after")
    def _has_one_rule(self) -> Self:
        if self.components and self.variance:
            raise ValueError("give components or variance, not both")
        if self.solver == "incremental" and not self.components:
            raise ValueError("the incremental solver needs a number of components")
        return self

    def fit(self, batch: Array, labels: Ints, rng: Generator) -> Self:
        rows = batch.reshape(len(batch), -1)
        mean = rows.mean(axis=0, dtype=np.float64)
        trace = sum(squared_norms(rows[span] - mean).sum() for span in spans(len(rows))) / len(rows)
        if trace <= 1e-12 * (mean @ mean):
            raise RecipeError("pca found no variation: all the training images come out alike")
        values, vectors = self._solve(rows, mean, trace, rng)
        count = self._count(values, trace, min(rows.shape))
        return self.having(
            mean=mean.astype(np.float32),
            basis=eigen.fix_signs(vectors[:, :count]).astype(np.float32),
            eigenvalues=values[:count],
            total_variance=trace,
        )

    def _solve(self, rows: Array, mean: Floats, trace: float, rng: Generator) -> eigen.Spectrum:
        samples, width = rows.shape
        rank = min(samples, width)

        def count(values: Floats) -> int:
            return self._count(values, trace, rank)

        if self.solver == "incremental":
            return eigen.incremental(rows, mean, min(self.components or 1, rank), rng, self.passes)
        use_gram = self.solver == "gram" or (self.solver == "auto" and samples < width)
        if (side := samples if use_gram else width) > _LARGEST_MATRIX:
            raise RecipeError(
                f"pca would need a {side}×{side} matrix for {samples} images of {width} values; "
                'use smaller images, or solver = "auto" or "incremental"'
            )
        if use_gram:
            return eigen.through_gram(rows, mean, count)
        covariance = eigen.covariance_matrix(rows, mean)
        if self.solver != "power":
            return eigen.symmetric(covariance)
        return eigen.power_iteration(
            covariance.dot,
            width,
            lambda values: len(values) == self.components or count(values) < len(values),
            rng,
            tolerance=1e-7,
            iterations=self.iterations,
        )

    def _count(self, values: Floats, trace: float, rank: int) -> int:
        """Apply the rule to the leading eigenvalues."""
        if self.components:
            wanted = self.components
        elif self.variance:
            wanted = int(np.sum(np.cumsum(values) < self.variance * trace)) + 1
        else:
            wanted = int(np.sum(values > trace / rank))
        return max(1, min(wanted, int(np.sum(values > 1e-9 * trace))))

    @cached_property
    def _synthesis(self) -> Floats:
        return to_panels(self.basis)

    def transform_with_loss(self, batch: Array) -> tuple[Floats, Floats]:
        return self.run(batch, operator.call)

    def run(self, batch: Array, call: Call) -> tuple[Floats, Floats]:
        return self._project(batch, call)

    def export_with_loss(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        weights = super().export(batch)
        return weights, op("Relu", norms(batch.as_rows() - self.mean) - norms(weights))

    def rebuild(self, weights: Floats) -> Floats:
        """Return Γ = Ψ + Ω Uᵀ from the leading weights."""
        full = np.zeros((len(weights), len(self.eigenvalues)), np.float32)
        full[:, : weights.shape[1]] = weights
        return multiply(full, self._synthesis)[:, : len(self.mean)] + self.mean

    def explained_variance(self, count: int) -> float:
        """Return the share of the training variance in the first `count` components."""
        return min(1.0, float(self.eigenvalues[:count].sum() / self.total_variance))
