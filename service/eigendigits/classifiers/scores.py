"""Keeps graded scores true to a rule that has its own way of breaking ties."""

import numpy as np

from eigendigits.arrays import Floats, Ints
from eigendigits.symbolic.functions import where
from eigendigits.symbolic.tensor import Tensor

_LEAST_LEAD = 1e-3


def led_by(winners: Ints, scores: Floats) -> Floats:
    """Return the scores with each row's winner raised, where need be, just above the rest."""
    led = np.array(scores, np.float32, order="C")
    places = np.arange(len(led)), winners
    led[places] -= _LEAST_LEAD
    led[places] = led.max(axis=1) + _LEAST_LEAD
    return led


def export_led_by(winners: Tensor, scores: Tensor) -> Tensor:
    """The winners are one-hot."""
    lowered = where(winners, scores - _LEAST_LEAD, scores)
    return where(winners, lowered.max(1, keepdims=True) + _LEAST_LEAD, scores)
