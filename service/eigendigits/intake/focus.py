"""Sharpens writing that is out of focus, so that its loops open and its strokes are strokes."""

import numpy as np

from eigendigits.intake.background import Ink
from eigendigits.intake.components import Segmentation
from eigendigits.intake.morphology import blur

_SLOPE = 0.7  # a blurred line falls by this share of its depth in a σ, where it is steepest
_SOFT, _BLURRED = 0.055, 0.09  # σ, in lengths of the writing, from which to sharpen, and fully
_GAIN, _FINE, _COARSE = 4.0, 0.3, 0.9  # the last two in σ


def refocus(ink: Ink, writing: Segmentation) -> Ink | None:
    """Return the ink sharpened; None if it is sharp, or crosses the picture like a shadow."""
    components, main, (box, _), pen, edge = writing
    sigma = _SLOPE * pen / max(edge, 1)
    need = (sigma / components.length[main] - _SOFT) / (_BLURRED - _SOFT)
    if need <= 0 or writing.sides_met() > 1:
        return None
    # An unsharp mask. The finest detail of a blurred picture is grain, so that is not raised.
    fine, coarse = (blur(ink.depth.astype(np.float32), share * sigma) for share in (_FINE, _COARSE))
    sharp = fine + np.float32(_GAIN * min(need, 1)) * (fine - coarse)
    sharp *= min(int(ink.depth[box].max()) / max(float(sharp[box].max()), 1), 1)
    depth = sharp.clip(0, 255).round().astype(np.uint8)
    return Ink(depth, depth - np.minimum(ink.depth - ink.enclosed, depth), ink.noise_floor)
