"""What the classifiers that keep their training images as int8 codes share."""

from typing import Any, Self

import numpy as np

from eigendigits.arrays import Floats, Ints, quantise
from eigendigits.classifiers.base import Classifier
from eigendigits.estimator import learned
from eigendigits.numerics.codes import scan
from eigendigits.numerics.threads import map_rows


class Coded(Classifier):
    step: Floats = learned()
    """What one unit of the int8 prototypes is worth."""

    def _coding(self, features: Floats, labels: Ints, rows: Ints, **arrays: Any) -> Self:
        """Return a copy whose prototypes are these rows."""
        step = np.asarray(max(features.max(), -features.min(), 1e-6) / 127, np.float32)
        codes = map_rows(lambda chunk: quantise(features[chunk], step), rows, 4096)
        return self._keeping(codes, labels[rows], rows, step=step, **arrays)

    def nearest(self, features: Floats, count: int) -> tuple[Ints, Floats]:
        codes = self.prototypes[(first := self._first_shown()) :]
        found = np.zeros((len(features), min(count, len(codes))), np.int64)
        squared = np.full(found.shape, np.inf, np.float32)
        for query, rows, distances in zip(features / self.step, found, squared, strict=True):
            scan(query, codes, rows, distances)
        return found + first, np.sqrt(squared) * self.step

    def _first_shown(self) -> int:
        """Return how many leading prototypes are never given as neighbours."""
        return 0

    def points(self) -> Floats:
        return self.prototypes * self.step

    def teach(self, features: Floats, labels: Ints) -> Self:
        """A picture that is known already, under whichever label, takes the latest."""
        codes = quantise(features, self.step)
        taught = super().teach(codes, labels)  # type: ignore[arg-type]
        latest = dict(zip(map(bytes, codes), labels, strict=True))
        known = zip(map(bytes, taught.prototypes), taught.labels, strict=True)
        return taught.having(
            labels=np.array([latest.get(code, label) for code, label in known], np.int32)
        )
