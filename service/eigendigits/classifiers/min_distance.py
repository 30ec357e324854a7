"""Minimum distance to class means, or to k-means centres within each class."""

from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from eigendigits.arrays import Floats, Ints
from eigendigits.classifiers.nearest_centre import NearestCentre
from eigendigits.errors import NotExportableError, RecipeError
from eigendigits.estimator import learned
from eigendigits.numerics.kmeans import kmeans_by_class
from eigendigits.numerics.products import project, squared_distances, squared_norms
from eigendigits.numerics.scatter import class_scatters, whitening
from eigendigits.numerics.simd import to_panels
from eigendigits.symbolic.tensor import Tensor

_MOST_COVARIANCE_ENTRIES = 100_000_000


class _Frame(NamedTuple):
    """Coordinates in which one class is round, and that class's centres in them."""

    members: Ints
    origin: Floats
    axes: Floats
    centres: Floats
    norms: Floats


class MinDistance(NearestCentre):
    """Euclidean distance ‖x − m‖², or Mahalanobis (x − m)ᵀ Σ⁻¹ (x − m) with a Σ for each class."""

    name = "min_distance"

    metric: Literal["euclidean", "mahalanobis"] = "euclidean"
    centres_per_class: int = Field(1, ge=1, le=10_000)
    shrinkage: float = Field(0.0, ge=0, le=1)
    """How far each covariance is drawn towards a sphere. A singular one always is, a little."""

    whitenings: Floats = learned()
    """Σ^−½ of each class, then that of the pooled covariance, for classes taught later."""

    @model_validator(mode="after")
    def _shrinks_only_covariances(self) -> Self:
        if self.shrinkage and self.metric != "mahalanobis":
            raise ValueError('shrinkage needs metric = "mahalanobis"')
        return self

    def fit(self, features: Floats, labels: Ints, rng: Generator) -> Self:
        centres, owners, _ = kmeans_by_class(features, labels, self.centres_per_class, rng)
        if self.metric == "euclidean":
            return self._keeping(centres, owners)
        return self._keeping(centres, owners, whitenings=self._whitenings(features, labels))

    def _whitenings(self, features: Floats, labels: Ints) -> Floats:
        degrees, width = np.bincount(labels) - 1, features.shape[1]
        if len(degrees) * width**2 > _MOST_COVARIANCE_ENTRIES:
            raise RecipeError(
                f"min_distance would need {len(degrees)} covariances of {width}×{width}; "
                'put a pca step before it, or use metric = "euclidean"'
            )
        scatters = list(class_scatters(features, labels))
        pooled = np.sum(scatters, axis=0) / max(degrees.sum(), 1)
        # One image says nothing of its class's shape, so that class borrows the others'.
        covariances = [s / n if n else pooled for s, n in zip(scatters, degrees, strict=True)]
        sphere = np.trace(pooled) / width
        return np.array(
            [whitening(each, self.shrinkage, sphere) for each in [*covariances, pooled]], np.float32
        )

    def export(self, features: Tensor) -> tuple[Tensor, Tensor]:
        if self.metric != "euclidean":
            raise NotExportableError.of(f'the classifier {self.name} with metric = "{self.metric}"')
        return super().export(features)

    def _in_metric(self, features: Floats, euclidean: Floats) -> Floats:
        if self.metric == "euclidean":
            return euclidean
        distances = np.empty_like(euclidean)
        for members, origin, axes, centres, norms in self._frames:
            whitened, _ = project(features, origin, axes, len(origin))
            distances[:, members] = squared_distances(whitened, centres, norms)[:, : len(members)]
        # Each frame rounds in its own way, which must not choose between copies of one picture.
        distances[euclidean <= 1e-6 * squared_norms(features)[:, None]] = 0
        return distances

    @cached_property
    def _frames(self) -> list[_Frame]:
        frames = []
        for label in range(self.class_count):
            members = np.flatnonzero(self.labels == label)
            origin = self.prototypes[members[0]]
            axes = to_panels(self.whitenings[min(label, len(self.whitenings) - 1)].T)
            centres, _ = project(self.prototypes[members], origin, axes, len(origin))
            frames.append(_Frame(members, origin, axes, to_panels(centres), squared_norms(centres)))
        return frames
