"""Prototypes, and the metric that they are compared in, fitted to the labels."""

import operator
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field

from eigendigits.arrays import Array, Floats, Ints, quantise
from eigendigits.classifiers.base import Judgement
from eigendigits.classifiers.coded import Coded
from eigendigits.classifiers.lessons import Adjustment, export_correction, fit_correction
from eigendigits.estimator import learned
from eigendigits.numerics import prototypes
from eigendigits.numerics.calls import Call
from eigendigits.numerics.kmeans import kmeans_by_class
from eigendigits.numerics.local_vote import export_close_calls, settle_close_calls
from eigendigits.numerics.products import multiply_into, squared_norms
from eigendigits.numerics.simd import to_panels
from eigendigits.numerics.threads import map_rows
from eigendigits.symbolic.functions import decay, distances
from eigendigits.symbolic.tensor import Tensor, op

_MOST_CENTRES, _CELL = 4096, 160  # centres in all; images in a k-means cell
_MOST_GENERATED = 10_000  # that are kept, so that print and rare styles have a vote
_LANDMARKS, _LANDMARK_SAMPLE = 6, 20_000  # k-means centres a class, and the rows that they are from


class TrainedPrototypes(Coded):
    """Scores are V exp(−‖x A − c‖²), with the metric A, centres c and votes V trained together.

    The training images are kept too: they vote on close calls, are shown as neighbours, and
    guard against lessons.
    """

    name = "trained_prototypes"

    centres_per_class: int = Field(100, ge=1, le=_MOST_CENTRES)
    dimensions: int = Field(48, ge=1, le=1024)
    """Those of the space that the metric maps the features to."""
    epochs: int = Field(4, ge=1)
    noise: float = Field(0.5, ge=0, le=10)
    """The length of the noise that training adds to features, as a share of their deviation."""
    close_call: float = Field(3.0, ge=0, le=100)
    """The lead, in logits, under which the nearest training images vote too."""

    metric: Floats = learned()
    centres: Floats = learned()
    votes: Floats = learned()
    landmarks: Floats = learned()
    """K-means centres of the features, since the metric drops what makes an image unfamiliar."""
    cells: Floats = learned()
    """The k-means centres that the training images are filed under."""
    starts: Ints = learned()
    """Where each cell's images begin. After the last come the taught ones."""
    generated: Ints = learned()
    """How many of the images, the first, are generated: they vote, but are not shown."""
    variance: Floats = learned()
    lesson_rows: Ints = learned()
    """The prototypes that correct the scores: taught ones, then their guards."""
    lesson_weights: Floats = learned()

    def fit(self, features: Floats, labels: Ints, rng: Generator) -> Self:
        return self.fit_augmented(features, labels, len(labels), 0, rng)

    def fit_augmented(
        self, features: Floats, labels: Ints, real: int, generated: int, rng: Generator
    ) -> Self:
        members = [rng.permutation(np.flatnonzero(labels == c)) for c in range(labels.max() + 1)]

        def of_each_class(count: int, in_all: int) -> Ints:
            each = min(count, max(1, in_all // len(members)))
            return np.concatenate([rows[:each] for rows in members])

        seeds = of_each_class(self.centres_per_class, _MOST_CENTRES)
        settings = self.dimensions, self.epochs, self.noise
        trained = prototypes.train(features, labels, seeds, *settings, rng)
        sample = of_each_class(_LANDMARK_SAMPLE, _LANDMARK_SAMPLE)
        drawn = real + rng.permutation(generated)[:_MOST_GENERATED]
        order, cells, starts = _file(features, labels, [drawn, np.arange(real)], rng)
        return self._coding(
            features,
            labels,
            order,
            **trained._asdict(),
            cells=cells,
            starts=starts,
            generated=len(drawn),
            landmarks=kmeans_by_class(features[sample], labels[sample], _LANDMARKS, rng)[0],
            variance=max(float(features[sample].var(axis=0).sum()), 1e-12),
        )

    def _first_shown(self) -> int:
        return int(self.generated)

    def judge(self, features: Floats) -> Judgement:
        return self.run(features, operator.call)

    def run(self, features: Floats, call: Call) -> Judgement:
        scores, distance = self._scores(features, call), np.empty(len(features), np.float32)
        panels, norms = self._landmarks
        products = multiply_into(features, panels, len(norms), call)
        call(prototypes.least_distance, features, products, norms, distance)
        if self.close_call:
            call(settle_close_calls, features, *self._filed, scores)
        if self.lesson_rows is not None:
            call(self._correct, features, scores, distance)
        return Judgement(scores, distance)

    def _scores(self, features: Floats, call: Call) -> Floats:
        metric, centres, step, norms, votes = self._packed_weights
        points = multiply_into(features, metric, self.metric.shape[1], call)
        products = multiply_into(points, centres, len(norms), call)
        scores = np.empty((len(features), len(votes)), np.float32)
        call(prototypes.vote, points, products, step, norms, votes, scores)
        return scores

    def _correct(self, features: Floats, scores: Floats, distance: Floats) -> None:
        scores[:], to_lessons = self._correction.apply(features, scores)
        np.minimum(distance, to_lessons, out=distance)

    def export(self, features: Tensor) -> tuple[Tensor, Tensor]:
        step, variance = np.asarray(self._packed_weights[2], np.float32), float(self.variance)
        centres = quantise(self.centres, step) * step  # as `_scores` has them
        scores = decay(distances(features @ self.metric, centres)) @ self.votes.T
        distance = distances(features, self.landmarks).min(1)
        if self.close_call:
            filed = self.prototypes, self.labels, self.starts
            numbers = float(self.step), 1 / variance, float(self.close_call)
            scores = export_close_calls(
                features, scores, self.cells, filed, numbers, len(self.votes)
            )
        if self.lesson_rows is not None:
            points = op("DequantizeLinear", self.prototypes[self.lesson_rows], self.step)
            lessons = self.lesson_weights, self.labels[self.rows < 0], variance
            scores, to_lessons = export_correction(features, scores, points, *lessons)
            distance = op("Min", distance, to_lessons)
        return scores, distance

    def teach(self, features: Floats, labels: Ints) -> Self:
        """Fit a correction to all the lessons so far. The trained part stays as it is."""
        taught = super().teach(features, labels)
        new_classes = taught.class_count - len(self.votes)
        taught = taught.having(votes=np.pad(self.votes, ((0, max(new_classes, 0)), (0, 0))))
        points, lessons = taught.points(), np.flatnonzero(taught.rows < 0)
        scores = map_rows(lambda rows: taught._scores(rows, operator.call), points)
        rows, weights = fit_correction(points, taught.labels, scores, lessons, float(self.variance))
        return taught.having(lesson_rows=rows.astype(np.int32), lesson_weights=weights)

    @cached_property
    def _packed_weights(self) -> tuple[Floats, Array, float, Floats, Floats]:
        """The centres become int8, or what a lone image reads would not fit in the CPU's cache."""
        step = np.asarray(max(np.abs(self.centres).max(), 1e-6) / 127, np.float32)
        codes = quantise(self.centres, step)
        panels, norms = to_panels(codes).astype(np.int8), squared_norms(codes * step)
        return to_panels(self.metric.T), panels, float(step), norms, self.votes.copy()

    @cached_property
    def _filed(self) -> tuple[Any, ...]:
        cells, gamma = (to_panels(self.cells), squared_norms(self.cells)), 1 / float(self.variance)
        images = self.prototypes, self.labels, self.starts, float(self.step)
        return *cells, *images, gamma, float(self.close_call)

    @cached_property
    def _landmarks(self) -> tuple[Floats, Floats]:
        return to_panels(self.landmarks), squared_norms(self.landmarks)

    @cached_property
    def _correction(self) -> Adjustment:
        points = self.prototypes[self.lesson_rows] * self.step
        labels = self.labels[self.rows < 0]
        return Adjustment.of(points, self.lesson_weights, labels, float(self.variance))


def _file(
    features: Floats, labels: Ints, groups: list[Ints], rng: Generator
) -> tuple[Ints, Floats, Ints]:
    """Cluster each group of rows by class. Return the rows by cell, the cells, and their starts."""
    order, cells, sizes = [], [], [np.zeros(1, np.int64)]
    for rows in filter(len, groups):
        each = min(len(rows) // _CELL, _MOST_CENTRES) // (int(labels.max()) + 1) + 1
        centres, _, members = kmeans_by_class(features[rows], labels[rows], each, rng)
        order.append(rows[np.argsort(members, kind="stable")])
        cells.append(centres)
        sizes.append(np.bincount(members))
    return np.concatenate(order), np.concatenate(cells), np.concatenate(sizes).cumsum()
