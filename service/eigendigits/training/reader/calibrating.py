"""Fits a reader's confidence to what it makes of pictures that it was not trained on."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from eigendigits.arrays import Floats
from eigendigits.model.record import Validation
from eigendigits.reading.confidence import (
    CASES,
    Case,
    TextCalibration,
    chance_of_writing,
    log_odds,
)
from eigendigits.reading.recognise.attempt import Attempt
from eigendigits.training.scores import calibration_error

_UNCHANGED = np.array([1.0, 0.0])
_PRIOR_WEIGHTS = np.array([10.0, 2.0])  # so that a handful of lines moves the coefficients little


class Trial(NamedTuple):
    case: Case
    probability: float
    is_right: bool


def trials(attempt: Attempt, texts: Mapping[int, str]) -> Iterator[Trial]:
    """Compare an attempt with the true texts, given by their places among its transcripts."""
    layout, format, read = attempt.layout, attempt.format, attempt.best
    for n, text in texts.items():
        is_right = format.key(read[n].text) == format.key(text)
        yield Trial(
            Case.of(layout, format), chance_of_writing(layout) * read[n].probability, is_right
        )


def calibrate(
    trust: TextCalibration, tried: Sequence[Trial], method: str
) -> tuple[TextCalibration, Validation]:
    """Fit each case that was tried, starting from what was known."""
    known = _UNCHANGED if trust.coefficients is None else trust.coefficients
    coefficients = np.broadcast_to(known, (*CASES, 2)).copy()
    for case in {trial.case for trial in tried}:
        own = [trial for trial in tried if trial.case == case]
        coefficients[case] = _logistic_regression(own, coefficients[case])
    trust = trust.having(coefficients=coefficients.round(4))
    if not tried:
        return trust, Validation(method=method, held_out=0)
    right = np.array([trial.is_right for trial in tried])
    confidence = np.array([trust.confidence(trial.probability, trial.case) for trial in tried])
    return trust, Validation(
        method=method,
        held_out=len(right),
        error_rate=float(np.mean(~right)),
        calibration_error=calibration_error(confidence, right),
        ok_rate=float(np.mean(confidence >= trust.least_ok)),
    )


def _logistic_regression(tried: Sequence[Trial], prior: Floats) -> Floats:
    """Regress being right on the log-odds."""
    features = np.array([(log_odds(trial.probability), 1) for trial in tried])
    signs = np.array([1 if trial.is_right else -1 for trial in tried])

    def loss(coefficients: Floats) -> float:
        surprise = np.logaddexp(0, -signs * (features @ coefficients)).sum()
        return float(surprise + _PRIOR_WEIGHTS @ (coefficients - prior) ** 2 / 2)

    fitted: Floats = minimize(loss, prior, bounds=[(0.1, None), (None, None)]).x
    return fitted
