"""Classifiers score the classes of a row of features."""

from eigendigits.classifiers.base import Classifier, Verdict
from eigendigits.classifiers.knn import Knn
from eigendigits.classifiers.local_vote import LocalVote
from eigendigits.classifiers.lvq import Lvq
from eigendigits.classifiers.min_distance import MinDistance
from eigendigits.classifiers.perceptron import Perceptron

CLASSIFIERS: list[type[Classifier]] = [Knn, LocalVote, Lvq, MinDistance, Perceptron]

__all__ = ["CLASSIFIERS", "Classifier", "Verdict"]
