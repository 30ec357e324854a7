"""Chooses a subset of the features by breeding subsets."""

from functools import partial
from typing import Self

import numpy as np
from numpy.random import Generator
from pydantic import Field

from eigendigits.arrays import Array, Bools, Floats, Ints, as_rows
from eigendigits.estimator import learned
from eigendigits.numerics.products import squared_distances, squared_norms
from eigendigits.numerics.simd import to_panels
from eigendigits.numerics.threads import map_threads
from eigendigits.steps.base import Step
from eigendigits.symbolic.tensor import Tensor


class Genetic(Step):
    """A genome has one bit a feature, and fitness c / s^`parsimony`.

    c is the share of patterns whose nearest other pattern has their class, and s the number of
    features. The fittest genome lives on; the rest give way to children.
    """

    name = "genetic"
    gives_vectors = True

    population: int = Field(50, ge=2, le=10_000)
    generations: int = Field(50, ge=1)
    parsimony: float = Field(0.1, ge=0, le=1)
    mutations: float = Field(1.0, ge=0)
    """How many of a child's bits flip, on average."""
    sample: int = Field(500, ge=2, le=10_000)
    """How many patterns judge a generation. Each draws anew, so none can be learned by heart."""

    chosen: Ints = learned()

    def fit(self, batch: Array, labels: Ints, rng: Generator) -> Self:
        genomes = rng.random((self.population, batch[0].size)) < 0.5
        for _ in range(self.generations):
            genomes = self._children(self._ranked(genomes, batch, labels, rng), rng)
        return self.having(chosen=np.flatnonzero(self._ranked(genomes, batch, labels, rng)[-1]))

    def _ranked(self, genomes: Bools, batch: Array, labels: Ints, rng: Generator) -> Bools:
        """Return the genomes from least to most fit. An empty one is given a feature first."""
        empty = np.flatnonzero(~genomes.any(axis=1))
        genomes[empty, rng.integers(genomes.shape[1], size=len(empty))] = True
        drawn = rng.permutation(len(batch))[: self.sample]
        judge = partial(_agreement, as_rows(batch[drawn]), labels[drawn])
        agreement = np.array(list(map_threads(judge, list(genomes))))
        return genomes[np.argsort(agreement / genomes.sum(axis=1) ** self.parsimony, kind="stable")]

    def _children(self, ranked: Bools, rng: Generator) -> Bools:
        """Draw parents with probability ∝ rank, cross them at one point, and flip a few bits."""
        count, width = ranked.shape
        ranks = np.arange(1, count + 1)
        mothers, fathers = ranked[rng.choice(count, (2, count - 1), p=ranks / ranks.sum())]
        cuts = rng.integers(width + 1, size=(count - 1, 1))
        children = np.where(np.arange(width) < cuts, mothers, fathers)
        children ^= rng.random(children.shape) < self.mutations / width
        return np.concatenate([children, ranked[-1:]])

    def transform(self, batch: Array) -> Floats:
        return as_rows(batch).take(self.chosen, axis=1)

    def export(self, batch: Tensor) -> Tensor:
        return batch.as_rows()[:, self.chosen]


def _agreement(rows: Floats, labels: Ints, genome: Bools) -> float:
    """Return the share of rows whose nearest other row, on these features, has their class."""
    points = rows.compress(genome, axis=1)
    distances = squared_distances(points, to_panels(points), squared_norms(points))
    distances[:, len(points) :] = np.inf
    np.fill_diagonal(distances, np.inf)
    return float(np.mean(labels[distances.argmin(axis=1)] == labels))
