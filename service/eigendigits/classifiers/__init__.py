"""Classifiers score the classes of a row of features."""

from eigendigits.classifiers.base import Classifier, Verdict
from eigendigits.classifiers.knn import Knn
from eigendigits.classifiers.local_vote import LocalVote
from eigendigits.classifiers.min_distance import MinDistance

CLASSIFIERS: list[type[Classifier]] = [Knn, LocalVote, MinDistance]

__all__ = ["CLASSIFIERS", "Classifier", "Verdict"]
