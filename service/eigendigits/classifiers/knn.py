"""A vote among the k nearest training images."""

from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from eigendigits.arrays import Floats, Ints, as_rows
from eigendigits.classifiers.base import Classifier, Judgement, closeness, export_closeness
from eigendigits.classifiers.scores import export_led_by, led_by
from eigendigits.errors import NotExportableError
from eigendigits.numerics import minkowski
from eigendigits.numerics.products import squared_norms, unit_rows
from eigendigits.numerics.search import SearchIndex
from eigendigits.numerics.simd import to_panels
from eigendigits.symbolic.functions import distances, least, norms, one_hot, take, where
from eigendigits.symbolic.tensor import Tensor, op

_WITNESSES = 8  # neighbours past the k voters, which show how near the other classes come


class Knn(Classifier):
    """The k nearest prototypes vote, equally or by 1 / distance.

    A tie goes to the nearest of the tied classes. A taught prototype, when nearest, decides alone.
    """

    name = "knn"

    k: int = Field(1, ge=1, le=1000)
    metric: Literal["euclidean", "manhattan", "chebyshev", "minkowski", "cosine"] = "euclidean"
    p: float | None = Field(None, ge=1, le=16)
    """The exponent of the Minkowski metric."""
    vote: Literal["majority", "distance"] = "majority"

    @model_validator(mode="after")
    def _has_exponent_for_minkowski(self) -> Self:
        if (self.metric == "minkowski") != (self.p is not None):
            raise ValueError('metric = "minkowski" and its exponent p go together')
        return self

    def fit(self, features: Floats, labels: Ints, rng: Generator) -> Self:
        return self._keeping(features, labels, np.arange(len(labels)))

    def judge(self, features: Floats) -> Judgement:
        found, distances = self.nearest(features, self.k + _WITNESSES)
        each = np.arange(len(found))
        classes = self.labels[found]

        # Of several lessons about one picture, the last holds.
        taught = (self.rows[found] < 0) & (distances == distances[:, :1])
        lesson = self.labels[np.where(taught, found, 0).max(axis=1)]
        voters = np.where(taught.any(axis=1)[:, None], lesson[:, None], classes[:, : self.k])

        shares = self._shares(voters, distances[:, : self.k])
        leading = shares == shares.max(axis=1, keepdims=True)
        winners = voters[each, leading[each[:, None], voters].argmax(axis=1)]

        to_class = np.full(shares.shape, np.inf, np.float32)
        np.minimum.at(to_class, (each[:, None], classes), np.square(distances))
        # A lone voter is always unanimous, so its vote says nothing of how sure it is.
        scores = (voters.shape[1] - 1) * shares + closeness(to_class)
        gaps = features - self.prototypes[found[:, 0]]
        return Judgement(led_by(winners, scores), squared_norms(gaps), leading.sum(axis=1) > 1)

    def _shares(self, voters: Ints, distances: Floats) -> Floats:
        """Return each class's share of the vote."""
        weights = np.ones(voters.shape)
        if self.vote == "distance":
            weights /= distances + 1e-20
        votes = np.zeros((len(voters), self.class_count))
        np.add.at(votes, (np.arange(len(voters))[:, None], voters), weights)
        shares: Floats = votes / votes.sum(axis=1, keepdims=True)
        return shares

    def export(self, features: Tensor) -> tuple[Tensor, Tensor]:
        if self.metric != "euclidean":
            raise NotExportableError.of(f'the classifier {self.name} with metric = "{self.metric}"')
        # Distances by matrix product are too rough near zero, so the nearest are measured again.
        _, near = least(distances(features, self.prototypes), count := self.k + _WITNESSES)
        squared, order = least(norms(features[:, None] - take(self.prototypes, near)), count)
        found = op("GatherElements", near, order, axis=1)
        classes = take(self.labels, found)

        taught = take(self.rows < 0, found) & squared.equals(squared[:, :1])
        lesson = where(taught, found, -1).max(1, keepdims=True)
        voters = where(lesson >= 0, take(self.labels, lesson), classes[:, : self.k])
        ballots = one_hot(voters, self.class_count).astype(float)
        if self.vote == "distance":
            ballots /= op("Sqrt", squared[:, : self.k, None]) + 1e-20
        shares = ballots.sum(1) / ballots.sum(1, 2)[:, None]
        first = op("GatherElements", shares, voters, axis=1).argmax(1)
        winners = one_hot(op("GatherElements", voters, first[:, None], axis=1), self.class_count)

        to_class = where(one_hot(classes, self.class_count), squared[:, :, None], np.inf).min(1)
        scores = (min(self.k, len(self.labels)) - 1.0) * shares + export_closeness(to_class)
        return export_led_by(winners[:, 0], scores), squared[:, 0]

    def nearest(self, features: Floats, count: int) -> tuple[Ints, Floats]:
        if self.metric == "euclidean":
            return super().nearest(features, count)
        if self.metric == "cosine":
            found, squared = self._directions.nearest(unit_rows(features), count)
            return found, squared / 2  # between unit vectors, ‖a − b‖² = 2 (1 − cos)
        p = self.p or (1.0 if self.metric == "manhattan" else np.inf)
        return minkowski.nearest(as_rows(features), self._panels, min(count, len(self.labels)), p)

    @cached_property
    def _directions(self) -> SearchIndex:
        return SearchIndex(unit_rows(self.prototypes))

    @cached_property
    def _panels(self) -> Floats:
        return to_panels(self.prototypes, filler=np.nan)
