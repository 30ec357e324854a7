"""Fits a reader's confidence to what it makes of lines that it was not trained on."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from eigendigits.arrays import Floats
from eigendigits.model.record import Validation
from eigendigits.reading.confidence import TextCalibration, log_odds
from eigendigits.reading.recognise.decoding import Hypothesis
from eigendigits.training.scores import calibration_error

_UNCHANGED = np.array([1.0, 0.0])
_PRIOR_WEIGHTS = np.array([10.0, 2.0])  # so that a handful of lines moves the coefficients little


def calibrate(
    trust: TextCalibration, read: Sequence[Hypothesis], texts: Sequence[str], method: str
) -> tuple[TextCalibration, Validation]:
    """Do a logistic regression of being right on the log-odds, starting from what was known."""
    prior = _UNCHANGED if trust.coefficients is None else trust.coefficients
    if not read:
        return trust.having(coefficients=prior), Validation(method=method, held_out=0)
    right = np.array([best.text == text for best, text in zip(read, texts, strict=True)])
    features = np.array([(log_odds(best.probability), 1) for best in read])
    signs = np.where(right, 1, -1)

    def loss(coefficients: Floats) -> float:
        surprise = np.logaddexp(0, -signs * (features @ coefficients)).sum()
        return float(surprise + _PRIOR_WEIGHTS @ (coefficients - prior) ** 2 / 2)

    fitted = minimize(loss, prior, bounds=[(0.1, None), (None, None)]).x
    trust = trust.having(coefficients=fitted.round(4))
    confidence = np.array([trust.confidence(best.probability) for best in read])
    return trust, Validation(
        method=method,
        held_out=len(right),
        error_rate=float(np.mean(~right)),
        calibration_error=calibration_error(confidence, right),
        ok_rate=float(np.mean(confidence >= trust.least_ok)),
    )
