"""The connected pieces of ink round a field, without the paper's texture or remains of print."""

from typing import NamedTuple

import numpy as np

from eigendigits.arrays import Bools, Floats, Ints, Pixels, to_pixels
from eigendigits.intake.morphology import dilate, grow, smooth
from eigendigits.intake.regions import label
from eigendigits.reading.blur import deconvolve, edge_width

_DARKEST_PAPER = 70  # grey levels; what is darker is no grain or watermark
_PAPER_RANK, _TEXTURE_RANK = 40, 96  # percentiles of the bare pixels
_TEXTURE_GAIN, _LEAST_FLOOR = 1.5, 10  # the noise floor is so many times the texture, and more
_OVER_TEXTURE = 0.7  # of that floor: where a stroke ends, at the least
_STROKE, _PIECE = 0.3, 0.45  # of the depth of the ink nearby: where strokes end; what they reach
_SMUDGE = 0.2  # of the depth of the field's darkest writing
_CLEAR = 0.15  # of a piece: so much lies clear of print, unless it is what is left of that
# Shares of a cell's shorter side:
_LEAST_SIZE, _NEARBY, _DEEP, _SHARP = 0.24, 0.2, 0.3, 0.08
_SMALLEST = 8  # of the form's pixels: the least size of a character, however large its cell
_LEAST_DASH, _DASH_ASPECT = 0.15, 1.8  # of that side, and of its height: it may be a minus
_SHARP_PIXELS = 4  # smoothing alone makes an edge 3 wide


class Pieces(NamedTuple):
    strokes: Floats
    """The ink, sharpened if it is blurred."""
    numbers: Ints
    """Of the piece that each pixel is in, from 1."""
    boxes: Floats
    depths: Floats
    is_large: Bools
    """Whether each could be a character."""
    floor: float

    def shares(self, parts: Ints) -> tuple[Ints, Floats]:
        """Return the values of a map that have ink on them, and each piece's share in each."""
        is_ink, count = self.numbers > 0, len(self.boxes)
        values, places = np.unique(parts[is_ink], return_inverse=True)
        pairs = np.bincount(
            places * count + self.numbers[is_ink] - 1, minlength=len(values) * count
        )
        areas = pairs.reshape(len(values), count)
        return values, areas / areas.sum(axis=0)


def find_pieces(ink: Pixels, printed: Bools, cells: Ints, side: int, zoom: float) -> Pieces:
    """`cells` numbers the pixels of the field's cells from 1, and those of other fields below 0."""
    ink, floor = without_texture(ink, printed)
    soft = smooth(ink)
    darkest = np.sort(np.append(soft[(cells > 0) & ~printed], 0))[-side // 2 :]
    depth = max(float(darkest[0]), floor)  # which a short stroke reaches, and a speck does not
    # Pale writing may stand beside dark, so each stroke is judged by the darkest near it.
    nearby = np.minimum(dilate(soft, *[round(_NEARBY * side)] * 2), np.float32(depth))
    is_strong = (soft > np.maximum(_PIECE * nearby, max(floor, _SMUDGE * depth))) & ~printed
    is_ink = soft > np.maximum(_STROKE * nearby, max(_OVER_TEXTURE * floor, _SMUDGE * depth / 2))
    numbers, table = label(_parted(is_ink, soft, cells, side), soft, 1)
    strong = _areas(numbers, is_strong, table.shape[1])
    kept = np.append(False, strong > _CLEAR * table[4])
    numbers, table = (kept.cumsum() * kept)[numbers], table[:, kept[1:]]
    peaks = np.zeros(table.shape[1] + 1, np.float32)
    np.maximum.at(peaks, numbers[numbers > 0], soft[numbers > 0])
    boxes = table[[2, 0, 3, 1]].T.astype(float)
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    is_large = np.maximum(widths, heights) >= min(_LEAST_SIZE * side, _SMALLEST * zoom)
    is_large |= widths >= np.maximum(_LEAST_DASH * side, _DASH_ASPECT * heights)
    is_large &= strong[kept[1:]] > side / 3
    edge = edge_width(soft, depth, side // 3)
    is_blurred = edge > max(_SHARP_PIXELS, _SHARP * side) and depth > floor
    strokes = deconvolve(ink, depth, edge) * depth if is_blurred else ink.astype(np.float32)
    return Pieces(strokes, numbers, boxes, peaks[1:], is_large, floor)


def without_texture(ink: Pixels, printed: Bools) -> tuple[Pixels, float]:
    """Take off the level of the paper. Also return the depth that its texture does not reach."""
    soft = smooth(ink)
    is_bare = ~(printed | grow(soft > max(_DARKEST_PAPER, np.median(soft)), 3, 3))
    bare = soft[is_bare] if is_bare.any() else soft
    paper, texture = np.percentile(bare, [_PAPER_RANK, _TEXTURE_RANK]).tolist()
    return to_pixels(ink - np.float32(paper)), _TEXTURE_GAIN * (texture - paper) + _LEAST_FLOOR


def _areas(numbers: Ints, within: Bools, count: int) -> Ints:
    return np.bincount(numbers[within], minlength=count + 1)[1:]


def _parted(is_ink: Bools, soft: Pixels, cells: Ints, side: int) -> Bools:
    """Part the ink that reaches deep into two cells, along the line between them."""
    numbers, table = label(is_ink, soft, 1)
    is_edge = np.zeros(cells.shape, bool)
    is_edge[1:] |= cells[1:] != cells[:-1]
    is_edge[:, 1:] |= cells[:, 1:] != cells[:, :-1]
    reach = round(_DEEP * side)
    is_deep = ~grow(is_edge, reach, reach) & (cells != 0) & is_ink
    pairs = np.unique(np.stack([numbers[is_deep], cells[is_deep]]), axis=1)
    is_shared = np.bincount(pairs[0], minlength=table.shape[1] + 1) > 1
    return np.asarray(is_ink & ~(is_shared[numbers] & is_edge))
