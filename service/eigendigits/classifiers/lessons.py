"""Corrects a classifier's scores near taught pictures, and leaves the others' answers alone."""

from typing import NamedTuple, Self

import numpy as np

from eigendigits.arrays import Floats, Ints
from eigendigits.numerics.products import multiply, squared_distances, squared_norms
from eigendigits.numerics.simd import to_panels
from eigendigits.numerics.threads import map_rows
from eigendigits.symbolic.functions import decay, distances, leads, one_hot, take, where
from eigendigits.symbolic.tensor import Tensor, op

# Scores are logits, in which a plain case leads by about 7. Distances are in total variances.
_BOOST, _RIDGE = 24.0, 0.2
_THRESHOLD = 2.0  # less of a boost is dropped: spread wide, it would only tip others' close calls
_SAME, _LEAD = 0.01, 8.0  # a picture this near to a lesson is that lesson, and leads by this much
_SAFE = 5.0  # the lead down to which a known picture may be pushed
_ROUNDS, _GUARDS, _GUARD_RIDGE = 2, 200, 0.1


class Adjustment(NamedTuple):
    """Adds Σ a exp(−d² / variance) over some points: the lessons, and after them the guards."""

    panels: Floats
    norms: Floats
    weights: Floats
    """a, as panels of (classes, points)."""
    labels: Ints
    """The lessons' classes."""
    variance: float

    @classmethod
    def of(cls, points: Floats, weights: Floats, labels: Ints, variance: float) -> Self:
        return cls(to_panels(points), squared_norms(points), to_panels(weights), labels, variance)

    def apply(self, features: Floats, scores: Floats) -> tuple[Floats, Floats]:
        """Return the corrected scores, and the squared distance to the nearest lesson."""
        squared = squared_distances(features, self.panels, self.norms)[:, : len(self.norms)]
        boosts = multiply(_likeness(squared, self.variance), self.weights)[:, : scores.shape[1]]
        scores = scores + np.maximum(boosts - _THRESHOLD, 0)
        lessons = squared[:, : len(self.labels)]
        nearest = lessons.min(axis=1)
        if len(same := np.flatnonzero(nearest < _SAME * self.variance)):
            labels = self.labels[lessons[same].argmin(axis=1)]
            scores[same, labels] += np.maximum(_LEAD - _leads(scores[same], labels), 0)
        return scores, nearest


def export_correction(
    features: Tensor, scores: Tensor, points: Tensor, weights: Floats, labels: Ints, variance: float
) -> tuple[Tensor, Tensor]:
    """Record `Adjustment.apply`."""
    squared = distances(features, points)
    scores += op("Relu", decay(squared / variance) @ weights.T - _THRESHOLD)
    lessons = squared[:, : len(labels)]
    nearest, own = lessons.min(1), one_hot(take(labels, lessons.argmin(1)), len(weights))
    lack = where(nearest < _SAME * variance, op("Relu", _LEAD - leads(scores, own)), 0.0)
    return where(own, scores + lack[:, None], scores), nearest


def fit_correction(
    points: Floats, labels: Ints, scores: Floats, lessons: Ints, variance: float
) -> tuple[Ints, Floats]:
    """Return the rows of a correction's points and their weights, by kernel ridge regression.

    Each lesson asks for a boost of its class. The known points whose `scores` that would harm
    most then become guards, which ask for none, and the regression is solved again.
    """
    rows, safe = lessons, np.minimum(_leads(scores, labels), _SAFE)
    weights = _regress(points[rows], labels[lessons], scores.shape[1], variance)
    for _ in range(_ROUNDS):
        harm = safe - _leads(scores + _boosts(points, points[rows], weights, variance), labels)
        harm[rows] = 0
        worst = np.argsort(-harm, kind="stable")[:_GUARDS]
        if not len(guards := worst[harm[worst] > 0]):
            break
        rows = np.append(rows, guards)
        weights = _regress(points[rows], labels[lessons], scores.shape[1], variance)
    return rows, weights


def _regress(points: Floats, labels: Ints, classes: int, variance: float) -> Floats:
    """Solve (K + diag λ) aᵀ = boosts, for points of which the first have labels."""
    from scipy.linalg import cho_factor, cho_solve  # slow to import, and only teaching needs them

    matrix = map_rows(lambda rows: _kernel(rows, points, variance), points, 1024)
    ridges = np.where(np.arange(len(points)) < len(labels), _RIDGE, _GUARD_RIDGE)
    matrix[np.diag_indices(len(points))] += ridges
    boosts = np.zeros((len(points), classes), np.float32)
    boosts[np.arange(len(labels)), labels] = _BOOST
    weights: Floats = cho_solve(cho_factor(matrix.T, overwrite_a=True), boosts).T
    return weights


def _boosts(queries: Floats, points: Floats, weights: Floats, variance: float) -> Floats:
    return map_rows(lambda rows: _kernel(rows, points, variance) @ weights.T, queries, 1024).clip(0)


def _kernel(rows: Floats, points: Floats, variance: float) -> Floats:
    squared = rows @ (-2 * points.T)
    squared += squared_norms(points)
    squared += squared_norms(rows)[:, None]
    return _likeness(squared, variance)


def _likeness(squared: Floats, variance: float) -> Floats:
    exponents: Floats = squared * np.float32(-1 / variance)
    return np.exp(exponents.clip(-30, 0, out=exponents), out=exponents)


def _leads(scores: Floats, labels: Ints) -> Floats:
    """Return how far each row's own class is ahead of the best of the others."""
    own = np.arange(scores.shape[1]) == labels[:, None]
    leads: Floats = scores[own] - scores.max(axis=1, where=~own, initial=-np.inf)
    return leads
