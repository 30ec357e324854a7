"""Independent components: the turn of the whitened eigenspace that looks least Gaussian."""

from typing import Self

import numpy as np
from numpy.random import Generator
from pydantic import Field

from eigendigits.arrays import Array, Floats, Ints
from eigendigits.errors import warn
from eigendigits.numerics.eigen import fix_signs
from eigendigits.numerics.threads import map_rows, map_threads, spans
from eigendigits.steps.pca import Pca
from eigendigits.steps.projection import Projection

_TOLERANCE = 1e-4  # 1 − cosine between a component and its next estimate


class Ica(Projection):
    """Symmetric FastICA with the log cosh contrast. Each source has unit variance."""

    name = "ica"

    components: int | None = Field(None, ge=1)
    """By default, as many as there are eigenvalues above the mean."""
    iterations: int = Field(500, ge=1)

    def fit(self, batch: Array, labels: Ints, rng: Generator) -> Self:
        space = Pca(components=self.components).fit(batch, labels, rng)
        deviations = np.sqrt(space.eigenvalues).astype(np.float32)
        unmixing = self._unmix(map_rows(space.transform, batch) / deviations, rng)
        basis = fix_signs(space.basis / deviations @ unmixing)
        return self.having(mean=space.mean, basis=basis.astype(np.float32))

    def _unmix(self, white: Floats, rng: Generator) -> Floats:
        """Iterate the fixed point, keeping the columns of W orthonormal, until they stay put."""
        unmixing = _nearest_orthogonal(rng.standard_normal((white.shape[1],) * 2))
        for turn in range(self.iterations):
            target = _nearest_orthogonal(_fixed_point(white, unmixing))
            cosines = (unmixing * target).sum(axis=0)
            if (least := np.abs(cosines).min()) > 1 - _TOLERANCE:
                return target
            # On few images, full steps can circle for ever.
            step = max(0.2, 1 - turn / 250)
            unmixing = _nearest_orthogonal(unmixing + step * (target * np.sign(cosines) - unmixing))
        warn(
            f"ica did not converge in {self.iterations} iterations (the last one turned a "
            f"component to cosine {least:.4f}); allow more iterations or fewer components"
        )
        return unmixing


def _fixed_point(white: Floats, unmixing: Floats) -> Floats:
    """Return w ← Σ x g(w·x) − w Σ g′(w·x) for every column w, where g = tanh."""
    single = unmixing.astype(np.float32)

    def share(span: slice) -> Floats:
        g = np.tanh(white[span] @ single)
        update: Floats = white[span].T @ g - unmixing * (len(g) - np.einsum("ij,ij->j", g, g))
        return update

    total: Floats = np.sum(list(map_threads(share, spans(len(white), 4096))), axis=0)
    return total


def _nearest_orthogonal(matrix: Floats) -> Floats:
    """Return W (WᵀW)^−½, as U Vᵀ."""
    left, _, right = np.linalg.svd(matrix)
    orthogonal: Floats = left @ right
    return orthogonal
