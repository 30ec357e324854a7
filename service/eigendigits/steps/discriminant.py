"""Fisher's discriminant projection. After `pca` on faces, it gives Fisherfaces."""

from typing import Self

import numpy as np
from numpy.random import Generator
from pydantic import Field

from eigendigits.arrays import Array, Ints
from eigendigits.errors import RecipeError
from eigendigits.numerics.eigen import fix_signs
from eigendigits.numerics.scatter import class_means, class_scatters, whitening
from eigendigits.steps.projection import Projection

_MOST_FEATURES = 4096


class Discriminant(Projection):
    """The directions u with the largest ratio of spread between classes to spread within them.

    They solve B u = λ W u, scaled so that uᵀ W u = 1. There are at most classes − 1 of them.
    """

    name = "discriminant"

    components: int | None = Field(None, ge=1)
    shrinkage: float = Field(0.0, ge=0, le=1)
    """How far W is drawn towards a sphere. A singular W always is, a little."""

    def fit(self, batch: Array, labels: Ints, rng: Generator) -> Self:
        rows = batch.reshape(len(batch), -1)
        # A sample of the training data may lack a rare class.
        _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        if len(sizes) < 2:
            raise RecipeError("discriminant needs two classes or more, and the data has one")
        if (width := rows.shape[1]) > _MOST_FEATURES:
            raise RecipeError(
                f"discriminant got {width} features and takes at most {_MOST_FEATURES}; "
                "put a pca step before it"
            )
        within = sum(class_scatters(rows, labels), np.zeros((width, width))) / len(rows)
        rounding = whitening(within, self.shrinkage, np.trace(within) / width)

        # Where W is round, the directions are the principal axes of the class means.
        means, shares = class_means(rows, labels), sizes / len(rows)
        mean = shares @ means
        offsets = np.sqrt(shares)[:, None] * (means - mean) @ rounding
        axes = np.linalg.svd(offsets, full_matrices=False).Vh[: len(sizes) - 1][: self.components]
        return self.having(
            mean=mean.astype(np.float32), basis=fix_signs(rounding @ axes.T).astype(np.float32)
        )
