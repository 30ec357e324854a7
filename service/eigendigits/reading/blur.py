"""Smooths grain; and measures and undoes the blur of a photo that is out of focus."""

import numpy as np

from eigendigits.arrays import Floats, Pixels

_SIGMA = 0.4  # of an edge's width
_ROUNDS = 30  # more bring out the grain
_BACKGROUND = 0.03  # of the strokes' depth; it keeps the ratios finite


def smooth(grey: Pixels) -> Pixels:
    """Blur by 1-2-1 each way, which leaves a third of the grain."""
    levels = grey.astype(np.uint16)
    levels[1:-1] = (levels[:-2] + levels[2:] + 2 * levels[1:-1] + 2) >> 2
    levels[:, 1:-1] = (levels[:, :-2] + levels[:, 2:] + 2 * levels[:, 1:-1] + 2) >> 2
    return levels.astype(np.uint8)


def edge_width(ink: Pixels, depth: float, count: int) -> float:
    """Return over how many pixels strokes rise to `depth`, by their `count` steepest places."""
    levels = ink.astype(np.int16)
    steps = np.sort(abs(levels[:, 2:] - levels[:, :-2]), axis=None)[-count:]
    return 2 * depth / max(float(steps.min(initial=255)), 1)


def deconvolve(ink: Pixels, depth: float, width: float) -> Floats:
    """Richardson-Lucy with a Gaussian G: x ← x · G(y / Gx)."""
    down, across = (_gaussian(length, _SIGMA * width) for length in ink.shape)
    sharp = seen = ink / np.float32(depth) + np.float32(_BACKGROUND)
    for _ in range(_ROUNDS):
        sharp = sharp * (down @ (seen / (down @ sharp @ across.T)) @ across.T)
    return np.asarray((sharp - _BACKGROUND).clip(0))


def _gaussian(length: int, sigma: float) -> Floats:
    distances = abs(np.arange(length) - np.arange(length)[:, None]) / sigma
    weights = np.exp(-(distances**2) / 2) * (distances < 4)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)
