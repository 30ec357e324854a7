"""Classifiers score the classes of a row of features."""

from eigendigits.classifiers.base import Classifier, Judgement
from eigendigits.classifiers.knn import Knn
from eigendigits.classifiers.local_vote import LocalVote
from eigendigits.classifiers.lvq import Lvq
from eigendigits.classifiers.min_distance import MinDistance
from eigendigits.classifiers.perceptron import Perceptron
from eigendigits.classifiers.trained_prototypes import TrainedPrototypes

CLASSIFIERS: list[type[Classifier]] = [
    Knn,
    LocalVote,
    Lvq,
    MinDistance,
    Perceptron,
    TrainedPrototypes,
]

__all__ = ["CLASSIFIERS", "Classifier", "Judgement"]
