"""Tells what light and paper make, such as shadows, glare and smudges, from what a pen makes."""

import numpy as np

from eigendigits.arrays import Bools
from eigendigits.intake.morphology import erode
from eigendigits.intake.paper import Ink

_FAINT = 30  # the depth that a camera's blotches reach
_DARK = 120  # and that shadows do not


def is_blemish(ink: Ink, mark: Bools, pen: int, cut: bool) -> bool:
    """Blemishes are blobs, and no digit but 1 is. `pen`: the mark's depth. `cut`: by the border."""
    if pen >= _DARK:
        return False
    points, side = np.argwhere(mark), max(mark.shape)
    breadth, length = np.sqrt(12 * np.linalg.eigvalsh(np.cov(points.T, bias=True)) + 1)
    aside = bool(np.abs(points.mean(axis=0) / mark.shape - 0.5).max() > 0.2)
    suspect = (pen < _FAINT and (cut or aside)) or pen < 14
    if cut and side > 64 and ink.enclosed[mark].sum() < 0.5 * ink.depth[mark].sum():
        return True  # mostly a shade that goes on beyond the border
    if len(points) < (0.47 if suspect else 0.68) * breadth * length:
        return suspect and pen < 1.8 * ink.floor

    def fall(reach: int) -> float:
        falls = (ink.depth - erode(ink.depth, reach, reach))[mark]
        return float(np.quantile(falls, 0.9)) / pen

    if pen < _FAINT:
        like_a_one = np.ptp(points[:, 0]) > 0.3 * len(mark) and breadth < 0.25 * length
        if suspect or pen < 0.7 * int(ink.depth.max()) or not like_a_one:
            return True
    if cut and side > 64 and fall(1) < (0.4 if aside else 0.13):
        return True
    return pen < 80 and fall(side // 32 + 1) < 0.6
