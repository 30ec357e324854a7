"""A kernel ridge vote among an image's nearest prototypes, skipped when the case is clear."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field

from eigendigits.arrays import Floats, Ints, quantise
from eigendigits.classifiers.base import Classifier, Verdict
from eigendigits.numerics.kmeans import kmeans_by_class
from eigendigits.numerics.lanes import to_panels
from eigendigits.numerics.local_vote import scan, vote
from eigendigits.numerics.products import squared_norms
from eigendigits.numerics.threads import map_rows
from eigendigits.parts import learned


class LocalVote(Classifier):
    """Every training image is a prototype, stored as int8 and filed under its k-means centre.

    When one class's centres are much nearer than any other's, that class is the answer. Otherwise
    the nearest prototypes under the nearest centres vote, weighted by kernel ridge regression.
    """

    name = "local_vote"

    centres_per_class: int = Field(50, ge=1, le=10_000)
    early: float = Field(0.7, ge=0, lt=1)
    """Answer at once below this ratio of the two nearest classes' squared distances."""
    probes: int = Field(12, ge=1)
    """How many of the nearest centres have their prototypes searched."""
    neighbors: int = Field(64, ge=1, le=512)
    gamma: float = Field(1.0, ge=0.01, le=100)
    """The kernel is close to exp(−γ d² / total variance)."""
    ridge: float = Field(0.01, ge=0.001, le=100)

    centres: Floats = learned()
    centre_labels: Ints = learned()
    starts: Ints = learned()
    """Where each centre's prototypes begin. Those after the last are taught, and always searched."""
    step: Floats = learned()
    """What one unit of the int8 prototypes is worth."""
    variance: Floats = learned()

    def fit(self, features: Floats, labels: Ints, rng: Generator) -> Self:
        centres, owners, cells = kmeans_by_class(features, labels, self.centres_per_class, rng)
        order = np.argsort(cells, kind="stable")
        step = np.asarray(max(features.max(), -features.min(), 1e-6) / 127, np.float32)
        mean = features.mean(axis=0, dtype=np.float64)
        return self._keeping(
            map_rows(lambda rows: quantise(features[rows], step), order, 4096),
            labels[order],
            order,
            centres=centres,
            centre_labels=owners.astype(np.int32),
            starts=np.searchsorted(cells[order], np.arange(len(centres) + 1)),
            step=step,
            variance=max(squared_norms(features).mean(dtype=np.float64) - mean @ mean, 1e-12),
        )

    def judge(self, features: Floats) -> Verdict:
        return Verdict(*vote(features, *self._arguments))

    @cached_property
    def _arguments(self) -> tuple[Any, Any, Any, Any]:
        return (
            (to_panels(self.centres), squared_norms(self.centres), self.centre_labels),
            (self.prototypes, self.labels, self.starts),
            (self.class_count, self.neighbors, self.probes),
            (float(self.step), self.gamma / float(self.variance), self.ridge, self.early),
        )

    def nearest(self, features: Floats, count: int) -> tuple[Ints, Floats]:
        found = np.zeros((len(features), min(count, len(self.labels))), np.int64)
        squared = np.full(found.shape, np.inf, np.float32)
        for query, rows, distances in zip(features / self.step, found, squared, strict=True):
            scan(query, self.prototypes, 0, len(self.labels), rows, distances)
        return found, np.sqrt(squared) * self.step

    def points(self) -> Floats:
        return self.prototypes * self.step

    def teach(self, features: Floats, labels: Ints) -> Self:
        """Each example also becomes a centre, so that it has its say in the early answer."""
        taught = super().teach(quantise(features, self.step), labels)  # type: ignore[arg-type]
        return taught.having(
            centres=np.concatenate([self.centres, features]),
            centre_labels=np.append(self.centre_labels, labels).astype(np.int32),
        )
