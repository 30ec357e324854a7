"""The rule of the classifiers that sum up each class in a few centres."""

import numpy as np

from eigendigits.arrays import Floats
from eigendigits.classifiers.base import Classifier, Judgement, closeness, export_closeness
from eigendigits.classifiers.scores import export_led_by, led_by
from eigendigits.numerics.products import squared_distances
from eigendigits.symbolic.functions import distances, one_hot, take
from eigendigits.symbolic.tensor import Tensor


class NearestCentre(Classifier):
    """The nearest centre's class wins. Of equally near centres, the one taught last does."""

    def judge(self, features: Floats) -> Judgement:
        euclidean = squared_distances(features, *self._packed)[:, : len(self.labels)]
        distances = self._in_metric(features, euclidean)
        winners = self.labels[::-1][distances[:, ::-1].argmin(axis=1)]
        scores = closeness(self._least_by_class(distances))
        return Judgement(led_by(winners, scores), euclidean.min(axis=1))

    def export(self, features: Tensor) -> tuple[Tensor, Tensor]:
        squared = distances(features, self.prototypes)
        winners = one_hot(take(self.labels, squared.argmin(1, last=True)), self.class_count)
        members = [np.flatnonzero(self.labels == label) for label in range(self.class_count)]
        # A class with fewer centres repeats them, which does not change the nearest.
        table = np.array([np.resize(each, max(map(len, members))) for each in members])
        return export_led_by(winners, export_closeness(squared[:, table].min(2))), squared.min(1)

    def _in_metric(self, features: Floats, euclidean: Floats) -> Floats:
        """Return the squared distance to every centre, in the classifier's own metric."""
        return euclidean
