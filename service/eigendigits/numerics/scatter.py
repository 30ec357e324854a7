"""How classes spread about their means, and the coordinates that make a spread round."""

from collections.abc import Iterator

import numpy as np

from eigendigits.arrays import Floats, Ints
from eigendigits.numerics.eigen import covariance_matrix, symmetric

_SHRINKAGE_WHEN_SINGULAR = 0.1


def class_means(rows: Floats, labels: Ints) -> Floats:
    """Return the mean of each class, from 0 up."""
    return np.array([rows[labels == c].mean(axis=0, dtype=float) for c in range(labels.max() + 1)])


def class_scatters(rows: Floats, labels: Ints) -> Iterator[Floats]:
    """Yield Σ (x − m)ᵀ (x − m) over each class's rows, about that class's mean."""
    for label in range(labels.max() + 1):
        members = rows[labels == label]
        yield covariance_matrix(members, members.mean(axis=0, dtype=float)) * len(members)


def whitening(covariance: Floats, shrinkage: float, sphere: float) -> Floats:
    """Return W with Wᵀ Σ W = I, for Σ = (1 − shrinkage) covariance + shrinkage × sphere × I.

    A covariance that would stay singular is shrunk further, so W is always finite.
    """
    values, vectors = symmetric(covariance)

    def shrunk(share: float) -> Floats:
        return (1 - share) * np.maximum(values, 0) + share * (sphere or 1.0)

    variances = shrunk(shrinkage)
    if variances[-1] <= 1e-6 * max(variances[0], sphere):
        variances = shrunk(max(shrinkage, _SHRINKAGE_WHEN_SINGULAR))
    return vectors / np.sqrt(variances)
