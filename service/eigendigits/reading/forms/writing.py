"""Gives each piece of ink round a field to the cell that it was meant for, or to none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from eigendigits.arrays import Bools, Floats, Ints, Pixels, to_pixels
from eigendigits.intake.morphology import grow
from eigendigits.reading.cells import CellInk
from eigendigits.reading.forms.pieces import Pieces, find_pieces
from eigendigits.reading.forms.warp import Warp
from eigendigits.reading.forms.zone import Zone
from eigendigits.reading.layouts import bounds, box_corners

_PEN = 180  # the grey level to which strokes are brought
_TRACE = 0.3  # of the depth of the writing
_FAINT = 1.4  # as a multiple of the noise floor
_OWNED, _SHARED = 0.2, 0.3  # of a piece: its least part in its cell, and the most in another
_BESIDE, _MARGIN = 0.4, 0.3  # of a cell's shorter side
# In the height of the writing:
_TALL, _SPECK = 0.5, 0.1
_JOINED, _NEAR = 0.8, 1.2  # gaps to a piece outside all cells: it is read too; it raises a doubt
_ON_RULE, _POINT_GAP, _DECIMALS = 0.12, 0.15, 2.5  # over a rule; what a point adds; two digits
_CLOSE = 0.4  # the gap to the next cell's writing that raises one


@dataclass(frozen=True, eq=False)
class Writing:
    """What is written in a field."""

    zone: Zone
    warp: Warp
    pieces: Pieces
    cells: Ints
    """Numbers the pixels of the field's cells from 1, and those of other fields below 0."""

    @classmethod
    def find(cls, zone: Zone, warp: Warp, ink: Pixels, printed: Bools, others: Floats) -> "Writing":
        """`ink` is without the print, and `others` has the corners of the other fields' cells."""
        cells = np.where(own := zone.numbered(zone.cells.corners), own, -zone.numbered(others))
        return cls(zone, warp, find_pieces(ink, printed, cells, zone.side, zone.window.zoom), cells)

    def cut(self, cells: Sequence[int], point: Floats | None = None) -> CellInk | None:
        """Return the ink of some cells, from 0, as one. Its frame grows to hold all that strays.

        A `point` is drawn in.
        """
        is_own, pieces, window = np.isin(self._owners - 1, cells), self.pieces, self.zone.window
        if not pieces.is_large[is_own].any():
            return None
        boxes, margin = pieces.boxes[is_own], round(_MARGIN * self.zone.side)
        outlines = window.from_form(self.zone.cells.corners.reshape(-1, 4, 2)[list(cells)])
        frame = np.rint(bounds(np.vstack([*outlines, *boxes.reshape(-1, 2, 2)]))).clip(0)
        left, top, right, bottom = frame.astype(int).tolist()
        depth = float(pieces.depths[is_own].max())
        mask = grow(np.append(False, is_own)[pieces.numbers[top:bottom, left:right]], 2, 2)
        levels = to_pixels(pieces.strokes[top:bottom, left:right] * mask * (_PEN / depth))
        if point is not None:
            x, y, other_x, other_y = (point - np.tile(frame[:2], 2)).astype(int).tolist()
            cv2.circle(
                levels, ((x + other_x) // 2, (y + other_y) // 2), (other_x - x) // 2, _PEN, -1
            )
        corners = self.warp(window.in_form(box_corners(frame)))
        placed = boxes + np.tile(margin - frame[:2], 2) + (0.5, 0.5, -0.5, -0.5)
        is_faint = depth < _FAINT * pieces.floor
        return CellInk(np.pad(levels, margin), placed, corners, margin, is_faint)

    @cached_property
    def doubts(self) -> dict[int, str]:
        """Why what a cell was given may not be just its own. A row of boxes is the one cell 0."""
        return {int(cell) - 1: doubt for cells, doubt in self._doubts() for cell in cells}

    def _doubts(self) -> Iterator[tuple[Ints, str]]:
        pieces, owners, is_tall = self.pieces, self._as_texts(self._owners), self._is_tall
        reach = round(_BESIDE * self.zone.side)
        is_beside = is_tall & (owners == 0)
        is_beside &= np.isin(
            np.arange(len(owners)) + 1, pieces.numbers[grow(self.cells > 0, reach, reach)]
        )
        if is_beside.any() and not pieces.is_large[owners > 0].any():
            yield np.arange(self.cells.max()) + 1, "there is writing just outside it"
        for piece in np.flatnonzero(is_tall):
            gaps = np.where(is_tall, self._gaps(piece), np.inf)
            pair = owners[[piece, gaps.argmin()]]
            if pair[0] != pair[1] and gaps.min() < (_CLOSE if pair.all() else _NEAR):
                yield pair, "writing beside it may be a part of it"
            if (pieces.boxes[piece] == (0, 0, *self.zone.window.size)).any():
                yield pair[:1], "the writing runs far out of its field"
        for cell, shares in self._shares.items():
            text = self._as_texts(np.array(cell))
            for owner in owners[is_tall & (shares > _SHARED) & (owners != text)]:
                yield np.array([text, owner]), "the writing runs into the next cell"

    def hidden_point(self, cell: int) -> Floats | None:
        """Return the box for a point, if a number sits on a rule and has a gap before its end."""
        boxes = self.pieces.boxes[(self._owners == cell + 1) & self._is_tall]
        if len(boxes := boxes[boxes[:, 0].argsort()]) < 2:
            return None
        starts, height = np.maximum.accumulate(boxes[:-1, 2]), self._height
        gaps, foot = (boxes[1:, 0] - starts) / height, float(np.median(boxes[:, 3]))
        widest = int(gaps.argmax())
        usual = max(np.median(np.delete(gaps, widest)), 0) if len(gaps) > 1 else _POINT_GAP
        is_near_end = boxes[-1, 2] - boxes[widest + 1, 0] < _DECIMALS * height
        tops = [rule.top for rule in self.zone.rules if rule.is_level]
        on_rule = any(-_ON_RULE < (foot - top) / height < _TALL for top in tops)
        if not (on_rule and is_near_end and gaps[widest] > usual + _POINT_GAP):
            return None
        middle, reach = (starts[widest] + boxes[widest + 1, 0]) / 2, _SPECK * height
        return np.array([middle - reach, foot - 2 * reach, middle + reach, foot])

    def has_trace(self, box: Floats) -> bool:
        """Say whether erasing a rule has left some ink about there."""
        left, top, right, bottom = (
            (box + _SPECK * self._height * np.array([-0.5, -1, 0.5, 2])).clip(0).astype(int)
        )
        darkest = self.pieces.strokes[top:bottom, left:right].max(initial=0)
        return bool(darkest > max(_TRACE * self.pieces.depths.max(), self.pieces.floor))

    def _as_texts(self, cells: Ints) -> Ints:
        return cells.clip(None, 1) if self.zone.options.field.boxes else cells

    @cached_property
    def _shares(self) -> dict[int, Floats]:
        cells, shares = self.pieces.shares(self.cells)
        return {cell: own for cell, own in zip(cells.tolist(), shares, strict=True) if cell}

    @cached_property
    def _places(self) -> Ints:
        """The cell in which each piece mostly lies, or 0."""
        shares = np.array([np.full(len(self.pieces.boxes), _OWNED), *self._shares.values()])
        return np.asarray(np.array([0, *self._shares])[shares.argmax(axis=0)])

    @cached_property
    def _height(self) -> float:
        boxes = self.pieces.boxes[self.pieces.is_large & (self._places > 0)]
        return (
            float(np.percentile(boxes[:, 3] - boxes[:, 1], 75))
            if len(boxes)
            else self.zone.side / 2
        )

    @cached_property
    def _is_tall(self) -> Bools:
        heights = self.pieces.boxes[:, 3] - self.pieces.boxes[:, 1]
        return self.pieces.is_large & (heights > _TALL * self._height)

    @cached_property
    def _owners(self) -> Ints:
        """A piece outside all cells goes to the cell of the writing that it goes on from."""
        boxes = self.pieces.boxes
        is_speck = (boxes[:, 2:] - boxes[:, :2]).max(axis=1) <= _SPECK * self._height
        owners: Ints = self._places * ~is_speck
        sources = np.flatnonzero((owners != 0) & self.pieces.is_large).tolist()
        for source in sources:  # which grows
            strays = np.flatnonzero((owners == 0) & ~is_speck & (self._gaps(source) < _JOINED))
            owners[strays] = owners[source]
            sources += strays[self.pieces.is_large[strays]].tolist()
        return owners

    def _gaps(self, piece: int | np.intp) -> Floats:
        """Return its distance to each other piece that is on its line, in the writing's height."""
        boxes, box = self.pieces.boxes, self.pieces.boxes[piece]
        apart = np.maximum(box[:2] - boxes[:, 2:], boxes[:, :2] - box[2:]) / self._height
        gaps = np.where(apart[:, 1] < _SPECK, apart[:, 0].clip(0), np.inf)
        gaps[piece] = np.inf
        return gaps
