"""Sharpens writing that is out of focus, so that its loops open and its strokes are strokes."""

import numpy as np

from eigendigits.arrays import Array, Floats
from eigendigits.intake.background import Ink
from eigendigits.intake.components import Writing

_SLOPE = 0.7  # a blurred line falls by this share of its depth in a σ, where it is steepest
_SOFT, _BLURRED = 0.055, 0.09  # σ, in lengths of the writing, from which to sharpen, and fully
_GAIN = 4.0


def refocus(ink: Ink, writing: Writing) -> Ink | None:
    """Return the ink sharpened; None if it is sharp, or crosses the picture like a shadow."""
    components, main, (box, _), pen, edge = writing
    blur = _SLOPE * pen / max(edge, 1)
    need = (blur / components.length[main] - _SOFT) / (_BLURRED - _SOFT)
    if need <= 0 or writing.sides_met() > 1:
        return None
    sharp = sharpened(ink.depth, blur, min(need, 1))
    sharp *= min(int(ink.depth[box].max()) / max(float(sharp[box].max()), 1), 1)
    depth = sharp.clip(0, 255).round().astype(np.uint8)
    return Ink(depth, depth - np.minimum(ink.depth - ink.enclosed, depth), ink.floor)


def sharpened(levels: Array, blur: float, strength: float) -> Floats:
    """Apply an unsharp mask to images whose lines are Gaussians of σ `blur`."""
    # The finest detail of a blurred picture is grain, so that is smoothed and not raised.
    fine, coarse = (smoothed(levels, share * blur) for share in (0.3, 0.9))
    sharp: Floats = fine + np.float32(_GAIN * strength) * (fine - coarse)
    return sharp


def smoothed(levels: Array, sigma: float) -> Floats:
    """Blur the last two axes by a Gaussian."""
    down, across = (_gaussian(length, sigma) for length in levels.shape[-2:])
    blurred: Floats = down @ levels @ across.T
    return blurred


def _gaussian(length: int, sigma: float) -> Floats:
    places = np.arange(length)
    weights = np.exp(-((places / sigma).clip(0, 6) ** 2) / 2).astype(np.float32)
    matrix = weights.take(abs(places[:, None] - places))
    normalised: Floats = matrix / matrix.sum(axis=1, keepdims=True)
    return normalised
