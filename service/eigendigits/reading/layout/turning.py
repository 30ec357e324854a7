"""Decides which way up a table or a row of boxes is, by how well its writing reads each way."""

from collections.abc import Iterable, Sequence

import numpy as np

SURE = 0.98
"""The chance from which the way up is not in doubt."""

_TURNED_ODDS = 0.03  # against upright, for each other way
_EVIDENCE = 0.5  # cells are not independent: one hand writes them all
_LEAST_LOGIT, _MOST_LOGIT = -2, 7


def legibility(probabilities: Iterable[float]) -> float:
    """Return the log-evidence that readings of these probabilities are the right way up."""
    chances = np.clip(list(probabilities), 1e-9, 1 - 1e-9)
    return _EVIDENCE * float(np.log(chances / (1 - chances)).clip(_LEAST_LOGIT, _MOST_LOGIT).sum())


def likeliest(evidence: Sequence[float], is_upright: Sequence[bool]) -> tuple[int, float]:
    """Return which of some ways up is the likeliest, and its chance."""
    scores = np.add(evidence, np.where(is_upright, 0, np.log(_TURNED_ODDS)))
    return int(scores.argmax()), float(1 / np.exp(scores - scores.max()).sum())
