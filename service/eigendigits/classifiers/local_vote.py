"""A kernel ridge vote among an image's nearest prototypes, skipped when the case is clear."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field

from eigendigits.arrays import Floats, Ints
from eigendigits.classifiers.base import Judgement
from eigendigits.classifiers.coded import Coded
from eigendigits.estimator import learned
from eigendigits.numerics.kmeans import kmeans_by_class
from eigendigits.numerics.local_vote import export_vote, similarity, vote
from eigendigits.numerics.products import squared_distances, squared_norms
from eigendigits.numerics.simd import to_panels
from eigendigits.numerics.threads import map_threads, spans
from eigendigits.symbolic.tensor import Tensor

_MOST_CENTRES = 4096  # their votes come from a square matrix of this side
_MOST_SEARCHED = 24_000  # prototypes a query, so that more training data does not slow it down


class LocalVote(Coded):
    """Every training image is a prototype, stored as int8 and filed under its k-means centre.

    The centres vote first, with weights fitted in training. If one class leads clearly and owns the
    nearest centre, it is the answer. Otherwise the nearest prototypes under the nearest centres
    vote, with weights from a kernel ridge regression on them alone.
    """

    name = "local_vote"

    centres_per_class: int = Field(50, ge=1, le=_MOST_CENTRES)
    lead: float = Field(0.5, ge=0)
    """The lead among the centres that earns an early answer; a unanimous vote leads by about 1."""
    probes: int = Field(16, ge=1)
    """How many of the nearest centres have their prototypes searched; fewer, if they have many."""
    neighbors: int = Field(64, ge=1, le=512)
    gamma: float = Field(1.0, ge=0.01, le=100)
    """The kernel is close to exp(−γ d² / total variance)."""
    ridge: float = Field(0.03, ge=0.001, le=100)

    centres: Floats = learned()
    centre_labels: Ints = learned()
    centre_votes: Floats = learned()
    """(classes, centres): what likeness to each centre adds to each class's score."""
    starts: Ints = learned()
    """Where each centre's prototypes begin. After the last come the taught ones."""
    variance: Floats = learned()

    def fit(self, features: Floats, labels: Ints, rng: Generator) -> Self:
        each = min(self.centres_per_class, max(1, _MOST_CENTRES // (int(labels.max()) + 1)))
        centres, owners, cells = kmeans_by_class(features, labels, each, rng)
        order = np.argsort(cells, kind="stable")
        mean = features.mean(axis=0, dtype=np.float64)
        variance = max(float(squared_norms(features).mean(dtype=np.float64) - mean @ mean), 1e-12)
        return self._coding(
            features,
            labels,
            order,
            centres=centres,
            centre_labels=owners.astype(np.int32),
            centre_votes=_fit_votes(features, labels, centres, self.gamma / variance),
            starts=np.searchsorted(cells[order], np.arange(len(centres) + 1)),
            variance=variance,
        )

    def judge(self, features: Floats) -> Judgement:
        return Judgement(*vote(features, *self._arguments))

    def export(self, features: Tensor) -> tuple[Tensor, Tensor]:
        centres = self.centres, self.centre_labels, self.centre_votes
        return export_vote(features, centres, *self._arguments[1:])

    @cached_property
    def _arguments(self) -> tuple[Any, Any, Any, Any]:
        panels, norms = to_panels(self.centres), squared_norms(self.centres)
        affordable = _MOST_SEARCHED * (len(self.starts) - 1) // int(self.starts[-1])
        return (
            (panels, norms, self.centre_labels, self.centre_votes),
            (self.prototypes, self.labels, self.starts),
            (self.neighbors, min(self.probes, max(affordable, 8))),
            (float(self.step), self.gamma / float(self.variance), self.ridge, self.lead),
        )

    def teach(self, features: Floats, labels: Ints) -> Self:
        """Each example also becomes a centre, which vetoes an early answer of another class."""
        new_classes = max(0, int(labels.max()) + 1 - len(self.centre_votes))
        return (
            super()
            .teach(features, labels)
            .having(
                centres=np.concatenate([self.centres, features]),
                centre_labels=np.append(self.centre_labels, labels).astype(np.int32),
                centre_votes=np.pad(self.centre_votes, ((0, new_classes), (0, len(labels)))),
            )
        )


def _fit_votes(features: Floats, labels: Ints, centres: Floats, gamma: float) -> Floats:
    """Solve (ΦᵀΦ + λ I) Vᵀ = ΦᵀY, for the likeness Φ of rows to centres and one-hot labels Y."""
    panels, norms = to_panels(centres), squared_norms(centres)
    classes = np.arange(labels.max() + 1)

    def products(span: slice) -> Floats:
        likeness = squared_distances(features[span], panels, norms)[:, : len(centres)].copy()
        similarity(likeness.reshape(-1), gamma)
        return np.hstack([likeness.T @ likeness, likeness.T @ (labels[span, None] == classes)])

    total = np.zeros((len(centres), len(centres) + len(classes)))
    for part in map_threads(products, spans(len(labels), 4096)):
        total += part
    gram, targets = np.hsplit(total, [len(centres)])
    ridge = 1e-5 * gram.diagonal().mean() * np.eye(len(centres))
    return np.linalg.solve(gram + ridge, targets).T.astype(np.float32)
