"""Small squares of a form's print, which show how a page has shifted from place to place."""

from typing import NamedTuple, Self

import cv2
import numpy as np
from PIL import Image

from eigendigits.arrays import Bools, Floats, Ints, Pixels
from eigendigits.intake.morphology import blur
from eigendigits.reading.forms.bending import Samples

_SIDE = 40  # pixels: about three letters
_BLUR = 0.9  # pixels, so that a peak is smooth enough to be placed between them
_PRINT, _LEAST_PRINT = 0.35, 25  # of the usual depth of print; and so many pixels make a patch
_PRINT_RANK = 98  # the percentile of the patches' darkest pixels that is the usual depth
_NOISE = 0.02  # what even a perfect match lacks of a correlation of 1
_DISTANCE_COST = 0.4  # to the log of that lack, at the end of the search: print repeats itself
_LEAST_SCORE, _PLAIN_SCORE = 0.35, 0.75
_TWO_WAYS = 0.12  # the determinant of a certainty, from which a patch is placed both ways
_FEWEST = 12


class Patches(NamedTuple):
    ink: Floats
    """The whole picture's."""
    factor: int
    """By which that is shrunk. Coarse patches can be sought further away."""
    corners: Ints
    """(n, 2): the left and top of each."""
    certainty: Floats
    """(n, 2, 2): the structure tensor. A piece of a rule tells nothing of a shift along it."""

    @classmethod
    def of(cls, ink: Pixels, factor: int) -> Self:
        soft = softened(ink, factor)
        squares = _squares(soft)
        usual = np.percentile(squares.max(axis=(2, 3)), _PRINT_RANK)
        has_print = (squares > _PRINT * usual).sum(axis=(2, 3)) > _LEAST_PRINT
        slopes = np.stack([_squares(slope)[has_print] for slope in np.gradient(soft)[::-1]], 1)
        tensors = np.einsum("nayx,nbyx->nab", slopes, slopes)
        tensors /= np.trace(tensors, axis1=1, axis2=2)[:, None, None] + 1
        return cls(soft, factor, _SIDE * np.argwhere(has_print)[:, ::-1], tensors)

    @property
    def centres(self) -> Floats:
        return (self.corners + _SIDE / 2) * self.factor

    def homography(self, ink: Pixels, reach: int) -> Floats:
        """Return that from the form to a view of a page, by the patches that are plainly found.

        They are placed more exactly than features, which tells far from where those are.
        """
        if len(self.corners) >= _FEWEST:
            found, scores = self._search(ink, reach)
            is_plain = (scores > _PLAIN_SCORE) & (np.linalg.det(self.certainty) > _TWO_WAYS)
            if is_plain.sum() >= _FEWEST:
                points = self.centres[is_plain], (self.centres + found * self.factor)[is_plain]
                if (fitted := cv2.findHomography(*points, cv2.LMEDS)[0]) is not None:
                    return np.asarray(fitted)
        return np.eye(3)

    def _search(self, ink: Pixels, reach: int) -> tuple[Floats, Floats]:
        """Return by how much each lies elsewhere in a view of a page, and its correlation there."""
        page = np.pad(softened(ink, self.factor), reach)
        steps, span = np.linspace(-1, 1, 2 * reach + 1), _SIDE + 2 * reach
        maps = np.array(
            [
                cv2.matchTemplate(
                    page[y : y + span, x : x + span],
                    self.ink[y : y + _SIDE, x : x + _SIDE],
                    cv2.TM_CCOEFF_NORMED,
                )
                for x, y in self.corners.tolist()
            ]
        )
        misfits = np.log(1 + _NOISE - maps.clip(None, 1))
        merits = -(misfits + _DISTANCE_COST * np.hypot(steps, steps[:, None]))[:, 1:-1, 1:-1]
        y, x = np.add(np.divmod(merits.reshape(len(maps), -1).argmax(axis=1), 2 * reach - 1), 1)
        n = np.arange(len(maps))
        peak = maps[n, y, x]
        before = np.array([maps[n, y, x - 1], maps[n, y - 1, x]])
        after = np.array([maps[n, y, x + 1], maps[n, y + 1, x]])
        vertex = (after - before) / (2 * np.maximum(2 * peak - before - after, 1e-3))
        shifts = np.array([x, y]) - reach + vertex.clip(-0.5, 0.5)
        return shifts.T, peak

    def shifts(self, ink: Pixels, reach: int, is_seen: Bools) -> tuple[Floats, Floats]:
        """Return how a view of a page has shifted at a warp's nodes, and each patch's score."""
        if not len(self.corners):
            return np.zeros((1, 1, 2), np.float32), np.zeros(0)
        found, scores = self._search(ink, reach)
        weights = (scores * is_seen - _LEAST_SCORE).clip(0) ** 2
        samples = Samples(self.centres, found * self.factor, self.certainty, weights)
        return samples.at_nodes(ink.shape, self.factor), scores * is_seen


def softened(ink: Pixels, factor: int = 1) -> Floats:
    """Return it shrunk and blurred a little, with paper added to make whole patches."""
    small = np.asarray(Image.fromarray(ink).reduce(factor), np.float32)
    return blur(np.pad(small, [(0, -length % _SIDE) for length in small.shape]), _BLUR)


def _squares(picture: Floats) -> Floats:
    return picture.reshape(len(picture) // _SIDE, _SIDE, -1, _SIDE).swapaxes(1, 2)
