"""Classifiers score the classes of a row of features."""

from eigendigits.classifiers.base import Classifier, Verdict
from eigendigits.classifiers.local_vote import LocalVote

CLASSIFIERS: list[type[Classifier]] = [LocalVote]

__all__ = ["CLASSIFIERS", "Classifier", "Verdict"]
