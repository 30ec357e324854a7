"""What is shown of a classifier's prototypes: where each came from, and a rough picture."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from eigendigits.arrays import Floats, Ints, quantise
from eigendigits.estimator import Estimator, learned
from eigendigits.numerics.threads import map_rows

WEIGHTS = 64
"""How many pixel weights stand for a picture."""


class Gallery(Estimator):
    name = "neighbors"

    pictures: bool = True
    """False keeps the pictures of prototypes out of the artifact and out of replies."""

    rows: Ints = learned()
    """Each prototype's row in the training data, or −1."""
    codes: NDArray[np.int8] = learned()
    steps: Floats = learned()
    """What one unit of each code is worth."""

    def showing(self, rows: Ints, weights: Floats) -> Self:
        """Return a copy for prototypes with these rows and pixel weights."""
        listed = self.having(rows=rows.astype(np.int32))
        if not self.pictures:
            return listed
        steps = np.maximum(weights.max(axis=0), -weights.min(axis=0)).clip(1e-6) / 127
        codes = map_rows(lambda chunk: quantise(chunk, steps), weights, 4096)
        return listed.having(codes=codes, steps=steps)

    def adding(self, weights: Floats) -> Self:
        """Return a copy with taught examples appended."""
        listed = self.having(rows=np.pad(self.rows, (0, len(weights)), constant_values=-1))
        if not self.pictures:
            return listed
        return listed.having(codes=np.concatenate([self.codes, quantise(weights, self.steps)]))

    def weights(self, prototypes: Ints) -> Floats:
        return self.codes[prototypes] * self.steps
