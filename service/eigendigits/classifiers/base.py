"""The interface of a classifier."""

from abc import abstractmethod
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.random import Generator

from eigendigits.arrays import Array, Bools, Floats, Ints
from eigendigits.errors import NotExportableError
from eigendigits.estimator import Estimator, learned
from eigendigits.numerics.calls import Call, in_fixed_arrays
from eigendigits.numerics.products import squared_distances, squared_norms
from eigendigits.numerics.search import SearchIndex
from eigendigits.numerics.simd import to_panels
from eigendigits.symbolic.tensor import Tensor


class Judgement(NamedTuple):
    scores: Floats
    """(N, classes), float32: the highest wins, and calibration turns leads into confidence."""
    distance: Floats
    """The squared distance to the nearest thing known, which tells unfamiliar images."""
    tied: Bools | None = None


class Classifier(Estimator):
    """Scores classes, numbered from 0, and keeps the prototypes that it shows as neighbours."""

    prototypes: Array = learned()
    labels: Ints = learned()
    """The class of each prototype."""
    rows: Ints = learned()
    """The training row that each prototype is, or −1."""

    @abstractmethod
    def fit(self, features: Floats, labels: Ints, rng: Generator) -> Self:
        """Return a copy fitted to training data in which every class occurs."""

    def fit_augmented(
        self, features: Floats, labels: Ints, real: int, generated: int, rng: Generator
    ) -> Self:
        """Like `fit`, for so many real rows, then generated ones, then distorted copies of both."""
        return self.fit(features, labels, rng)

    @abstractmethod
    def judge(self, features: Floats) -> Judgement:
        """Score every class for each row of features."""

    def run(self, features: Floats, call: Call) -> Judgement:
        """Like `judge`, in calls that can be replayed. Kernels are best given to `call` itself."""
        return Judgement(*in_fixed_arrays(call, lambda: self.judge(features)))

    def export(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Record the scores and the distance of `judge` in an ONNX graph."""
        raise NotExportableError.of(f"the classifier {self.name}")

    def nearest(self, features: Floats, count: int) -> tuple[Ints, Floats]:
        """Return the nearest prototypes and their distances, in order."""
        found, squared = self._index.nearest(features, count)
        return found, np.sqrt(squared)

    def points(self) -> Floats:
        """Return the prototypes in the units of the features."""
        return self.prototypes

    def teach(self, features: Floats, labels: Ints) -> Self:
        """Return a copy with these examples appended to its prototypes."""
        return self._keeping(
            np.concatenate([self.prototypes, features]),
            np.append(self.labels, labels),
            np.append(self.rows, np.full(len(labels), -1)),
        )

    def _keeping(
        self, prototypes: Array, labels: Ints, rows: Ints | None = None, **arrays: Any
    ) -> Self:
        return self.having(
            prototypes=prototypes,
            labels=labels.astype(np.int32),
            rows=(np.full(len(labels), -1) if rows is None else rows).astype(np.int32),
            **arrays,
        )

    def _class_distances(self, features: Floats) -> Floats:
        """Return the squared distance to each class's nearest prototype, by trying them all."""
        return self._least_by_class(squared_distances(features, *self._packed))

    def _least_by_class(self, distances: Floats) -> Floats:
        order, starts = self._by_class
        return np.minimum.reduceat(distances[:, order], starts, axis=1)

    @cached_property
    def class_count(self) -> int:
        return int(self.labels.max()) + 1

    @cached_property
    def _by_class(self) -> tuple[Ints, Ints]:
        order = np.argsort(self.labels, kind="stable")
        return order, np.searchsorted(self.labels[order], np.arange(self.class_count))

    @cached_property
    def _packed(self) -> tuple[Floats, Floats]:
        return to_panels(self.prototypes), squared_norms(self.prototypes)

    @cached_property
    def _index(self) -> SearchIndex:
        return SearchIndex(self.prototypes)


def closeness(distances: Floats) -> Floats:
    """Score classes by least distance / own distance: 1 for the nearest, towards 0 for the rest."""
    lifted = distances + np.float32(1e-12)
    scores: Floats = lifted.min(axis=1, keepdims=True) / lifted
    return np.ascontiguousarray(scores, np.float32)


def export_closeness(distances: Tensor) -> Tensor:
    lifted = distances + 1e-12
    return lifted.min(1, keepdims=True) / lifted
