"""What is cut out of a layout for the recogniser: for each cell, a picture and a line in it."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from PIL import Image

from eigendigits.arrays import Floats, Pixels
from eigendigits.reading.layouts import bounds, from_shares
from eigendigits.reading.lines import Line, line_height

_HEADROOM = 1.15  # the recogniser errs more on digits that are too large than too small
_FAINT_HEIGHT = 20  # pixels: the usual height of digits, where all are too faint to tell
_FLAT = 6  # pixels: what is no taller is a dash, and says nothing of the digits' height
_MARK = 0.45  # of the usual height: lower writing is a mark, such as a dash
_SPECK = 3  # times smaller than its tallest piece: a speck, which does not lengthen a line
_DIGIT = 0.6  # of a cell's tallest piece: lower ones do not place its line
_LINE_GAP = 0.25  # of its height, between two lines
_RINGED, _RING_CLEARANCE = 0.27, 0.07  # of a ring's height: the least digit in it, and gap to it


class CellInk(NamedTuple):
    """What is written in a ruled cell, cut out square."""

    levels: Pixels
    pieces: Floats
    """Left, top, right and bottom of each connected piece."""
    corners: Floats
    margin: int
    is_faint: bool
    """Whether it may as well be a smudge, or show through from the back."""

    @property
    def height(self) -> float:
        return float((self.pieces[:, 3] - self.pieces[:, 1]).max())

    @property
    def is_on_end(self) -> bool:
        """Whether it is taller than its cell is wide, as a word is that has been turned."""
        return bool(np.ptp(self.pieces[:, 1::2]) > self.levels.shape[1] - 2 * self.margin)

    @property
    def lines(self) -> Floats:
        """The box of each line. Two parts of a broken digit, or of an =, make none of their own."""
        pieces = self.pieces[self.pieces[:, 1].argsort()]
        gaps = pieces[1:, 1] - np.maximum.accumulate(pieces[:-1, 3])
        parts = np.split(pieces, np.flatnonzero(gaps > _LINE_GAP * self.height) + 1)
        boxes = np.array([bounds(part.reshape(-1, 2)) for part in parts])
        lines: Floats = boxes[boxes[:, 3] - boxes[:, 1] > max(_DIGIT * self.height, _FLAT)]
        return lines if len(lines) else bounds(pieces.reshape(1, -1, 2))

    @property
    def widest_gap(self) -> float:
        """Between its characters, in their height."""
        tall = self.pieces[self.pieces[:, 3] - self.pieces[:, 1] > _DIGIT * self.height]
        gaps = np.sort(tall[:, 0])[1:] - np.sort(tall[:, 2])[:-1]
        return float(gaps.max(initial=0)) / max(self.height, 1)

    def turned(self, quarters: int) -> Self:
        levels, pieces, corners = self.levels, self.pieces, np.roll(self.corners, -quarters, 0)
        for _ in range(quarters):
            (left, top, right, bottom), width = pieces.T, levels.shape[1]
            pieces = np.column_stack([top, width - right, bottom, width - left])
            levels = np.rot90(levels)
        return self._replace(levels=levels, pieces=pieces, corners=corners)

    def line(self, usual_height: float) -> Line:
        """Return the line through its digits. A lone mark is seen as if among usual digits."""
        sizes = (pieces := _unringed(self.pieces))[:, 2:] - pieces[:, :2]
        left, top, right, bottom = pieces[sizes.max(axis=1) > sizes[:, 1].max() / _SPECK].T
        # A digit may be in pieces, as a 5 whose top stands free is.
        stacked = (left < right[:, None]) & (right > left[:, None])
        top, bottom = np.where(stacked, top, np.inf).min(1), np.where(stacked, bottom, 0).max(1)
        ends, heights = np.array([left.min(), right.max()]), bottom - top
        if max(heights.max(), self.height) < _MARK * usual_height:
            return Line(ends, np.full(2, len(self.levels) / 2), usual_height, light=False)
        tall = heights > _DIGIT * heights.max()
        x, y = (left + right)[tall] / 2, (top + bottom)[tall] / 2
        height = line_height(heights[tall].mean(), heights.max())
        along = x - x.mean()
        centres = y.mean() + along @ y / (along @ along + 2 * height**2) * (ends - x.mean())
        return Line(ends, centres, _HEADROOM * height, light=False)


class Cell(NamedTuple):
    picture: Image.Image
    line: Line
    ink: CellInk | None = None
    """None for a free line, whose picture is the whole one."""
    is_upside_down: bool = False
    """Whether that picture has been turned."""

    @property
    def is_faint(self) -> bool:
        return bool(self.ink and self.ink.is_faint)

    def upside_down(self) -> "Cell":
        (width, height), x, y = self.picture.size, self.line.x, self.line.y
        line = self.line._replace(x=width - x[::-1], y=height - y[::-1])
        return Cell(self.picture.transpose(Image.Transpose.ROTATE_180), line, is_upside_down=True)

    def slanted(self, slant: float) -> "Cell":
        """Return it leaning to the right by this share of the height, about its line."""
        shear = 1, slant, -slant * float(self.line.y.mean()), 0, 1, 0
        options = Image.Transform.AFFINE, shear, Image.Resampling.BILINEAR
        return self._replace(
            picture=self.picture.transform(self.picture.size, *options, fillcolor=255)
        )

    def in_picture(self, boxes: Floats) -> Floats:
        """Return boxes in this cell as boxes in the picture that it was cut from."""
        if not self.ink:
            return (
                np.tile(self.picture.size, 2) - np.roll(boxes, 2, 1)
                if self.is_upside_down
                else boxes
            )
        inside = np.subtract(self.picture.size, 2 * self.ink.margin)
        points = boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
        return bounds(from_shares(self.ink.corners, (points - self.ink.margin) / inside))


def _unringed(pieces: Floats) -> Floats:
    """Leave out the tallest piece, if it goes round writing."""
    heights = pieces[:, 3] - pieces[:, 1]
    ring, height = pieces[heights.argmax()], heights.max()
    clearances = ((pieces - ring) * (1, 1, -1, -1)).min(axis=1)
    is_inside = (clearances > _RING_CLEARANCE * height) & (heights > _RINGED * height)
    return pieces[heights < height] if is_inside.any() else pieces


def with_lines(inks: Sequence[CellInk | None]) -> list[Cell | None]:
    """Place each cell's line, by the usual height of them all."""
    heights = [ink.height for ink in inks if ink and not ink.is_faint and ink.height > _FLAT]
    usual = float(np.median(heights or _FAINT_HEIGHT))
    return [ink and Cell(Image.fromarray(~ink.levels), ink.line(usual), ink) for ink in inks]


def turn(cells: Sequence[Cell | None], quarters: int) -> list[Cell | None]:
    """Turn each of some ruled cells anticlockwise."""
    return with_lines([cell.ink.turned(quarters) if cell and cell.ink else None for cell in cells])
