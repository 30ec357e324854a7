"""The given and the generated images as one list, without a second copy of the data."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from eigendigits.arrays import Array, Bools, Ints, Pixels
from eigendigits.model.pipeline import transform
from eigendigits.numerics.threads import map_rows
from eigendigits.steps import Step
from eigendigits.training.examples import Examples
from eigendigits.training.fitting import stratified_sample

_SAMPLE = 70_000


class Pool:
    """Rows count the given images first."""

    def __init__(self, examples: Examples, generated: Pixels, generated_labels: Ints) -> None:
        self.examples, self.generated = examples, generated
        self.labels = np.append(examples.labels, generated_labels)

    def is_real(self, rows: Ints) -> Bools:
        return rows < len(self.examples.labels)

    def sample(self, rng: Generator) -> Ints:
        """Return the rows that steps and calibration learn from; more would only cost memory."""
        real = stratified_sample(self.examples.labels, _SAMPLE, rng)
        return np.append(real, np.arange(len(self.examples.labels), len(self.labels)))

    def through(self, steps: Sequence[Step], rows: Ints, columns: slice = slice(None)) -> Array:
        """Return these rows, which must be in order, after the steps."""

        def run(chunk: Ints) -> Array:
            real, given = self.is_real(chunk), self.examples.images
            images = np.concatenate([given[chunk[real]], self.generated[chunk[~real] - len(given)]])
            return transform(steps, images)[:, columns]

        return map_rows(run, rows)
