"""Measures and undoes the blur of a photo that is out of focus."""

import numpy as np

from eigendigits.arrays import Floats, Pixels
from eigendigits.intake.morphology import blur

_SIGMA = 0.4  # of an edge's width
_ROUNDS = 30  # more bring out the grain
_BACKGROUND = 0.03  # of the strokes' depth; it keeps the ratios finite


def edge_width(ink: Pixels, depth: float, count: int) -> float:
    """Return over how many pixels strokes rise to `depth`, by their `count` steepest places."""
    levels = ink.astype(np.int16)
    steps = np.sort(abs(levels[:, 2:] - levels[:, :-2]), axis=None)[-count:]
    return 2 * depth / max(float(steps.min(initial=255)), 1)


def deconvolve(ink: Pixels, depth: float, width: float) -> Floats:
    """Richardson-Lucy with a Gaussian G: x ← x · G(y / Gx)."""
    sharp = seen = ink / np.float32(depth) + np.float32(_BACKGROUND)
    for _ in range(_ROUNDS):
        sharp = sharp * blur(seen / blur(sharp, _SIGMA * width), _SIGMA * width)
    return np.asarray((sharp - _BACKGROUND).clip(0))
