"""The rule of the classifiers that sum up each class in a few centres."""

from eigendigits.arrays import Floats
from eigendigits.classifiers.base import Classifier, Verdict, closeness
from eigendigits.classifiers.scores import led_by
from eigendigits.numerics.products import squared_distances


class NearestCentre(Classifier):
    """The nearest centre's class wins. Of equally near centres, the one taught last does."""

    def judge(self, features: Floats) -> Verdict:
        euclidean = squared_distances(features, *self._packed)[:, : len(self.labels)]
        distances = self._in_metric(features, euclidean)
        winners = self.labels[::-1][distances[:, ::-1].argmin(axis=1)]
        scores = closeness(self._least_by_class(distances))
        return Verdict(led_by(winners, scores), euclidean.min(axis=1))

    def _in_metric(self, features: Floats, euclidean: Floats) -> Floats:
        """Return the squared distance to every centre, in the classifier's own metric."""
        return euclidean
