"""Learning vector quantisation: centres that move to where they tell the classes apart."""

from typing import Self

import numpy as np
from numpy.random import Generator
from pydantic import Field

from eigendigits.arrays import Floats, Ints
from eigendigits.classifiers.nearest_centre import NearestCentre
from eigendigits.numerics.kernels import kernel
from eigendigits.numerics.kmeans import kmeans_by_class

_STEEPNESS = 8.0  # of the sigmoid that confines learning to patterns near a border


class Lvq(NearestCentre):
    """Generalised LVQ, from k-means centres.

    Each pattern draws the nearest centre of its class, at squared distance d⁺, and pushes away
    the nearest of any other, at d⁻. That descends Σ sigmoid(μ), for μ = (d⁺ − d⁻) / (d⁺ + d⁻).
    """

    name = "lvq"

    centres_per_class: int = Field(20, ge=1, le=10_000)
    epochs: int = Field(5, ge=1)
    rate: float = Field(0.05, gt=0, le=1)
    """The share of the way to a pattern that a centre moves at most. It falls to nothing."""

    def fit(self, features: Floats, labels: Ints, rng: Generator) -> Self:
        centres, owners, _ = kmeans_by_class(features, labels, self.centres_per_class, rng)
        for epoch in range(self.epochs):
            progress = (epoch + np.arange(len(labels)) / len(labels)) / self.epochs
            order = rng.permutation(len(labels))
            _present(features, labels, order, self.rate * (1 - progress), centres, owners)
        return self._keeping(centres, owners)


@kernel
def _present(
    features: Floats, labels: Ints, order: Ints, rates: Floats, centres: Floats, owners: Ints
) -> None:
    """Show the patterns one at a time, moving the centres in place."""
    for turn in range(len(order)):
        x, label = features[order[turn]], labels[order[turn]]
        friend, rival, to_friend, to_rival = 0, 0, np.inf, np.inf
        for c in range(len(centres)):
            distance = np.float32(0)
            for i in range(len(x)):
                distance += (x[i] - centres[c, i]) * (x[i] - centres[c, i])
            if owners[c] == label and distance < to_friend:
                friend, to_friend = c, float(distance)
            elif owners[c] != label and distance < to_rival:
                rival, to_rival = c, float(distance)

        both = to_friend + to_rival
        if 0 < both < np.inf:
            doubt = 1 / (1 + np.exp(_STEEPNESS * (to_rival - to_friend) / both))
            step = rates[turn] * 4 * doubt * (1 - doubt) * 2 / both
            pull, push = np.float32(step * to_rival), np.float32(step * to_friend)
            for i in range(len(x)):
                centres[friend, i] += pull * (x[i] - centres[friend, i])
                centres[rival, i] -= push * (x[i] - centres[rival, i])
