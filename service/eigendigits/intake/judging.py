"""Tells one written character from several, from other shapes, and from flaws of the paper."""

import cv2
import numpy as np

from eigendigits.arrays import Bools, Floats
from eigendigits.intake.background import Ink
from eigendigits.intake.components import Segmentation
from eigendigits.intake.framing import scaled, stroke_width, with_margin
from eigendigits.intake.grouping import CharacterInk, same_pen
from eigendigits.intake.morphology import erode, grow
from eigendigits.intake.regions import holes

_NOISE_FLOOR, _NOISE_PEAK = 70, 2.5  # grey levels that no paper's grain has; a multiple of them

_GRAIN, _BLOTCH, _SMUDGE, _SHADOW = 14, 30, 80, 120  # the depths that these reach, in grey levels
_BARELY = 1.8  # times the noise floor: a line this faint may be a chance run of the grain
_BLOB_FILL, _FAINT_BLOB_FILL = 0.68, 0.47  # the least share of its rectangle that a blob fills
_GRAINS, _GRAIN_COVER = 8, 0.02  # grain has more pieces, and covers more of the paper
_PALE = 20  # grey levels
_RIM, _RIM_LINE = 0.12, 0.07  # of the picture: the band that box lines lie in; their most width
_ON_RIM = 0.95  # of its ink; a tightly cropped 0 has less in that band
# A stroke's edge loses more of its depth than this: in a pixel; if aside; in 1/32 of the picture.
_SOFT, _SOFT_ASIDE, _SOFT_WIDELY = 0.13, 0.4, 0.6

# In heights of the character. The two strokes of an open 4 are close, and one is shorter.
_CLOSE, _CLOSE_RIVAL, _RIVAL = 0.08, 0.8, 0.6
_PIECE, _OVERLAP, _PIECES_RIVAL = 0.2, 0.2, 0.65  # a broken rival's least piece, overlap and height
_RIVAL_MERIT, _RIVAL_SHARPNESS = 0.1, 0.5  # as shares of the main component's

# A sign or a point, in heights of the character: its least size, and how far down its middle is.
_SIGN, _SIGN_ROWS = 0.2, (0.25, 1.25)
_POINT, _POINT_ROWS = 0.06, (0.7, 1.25)
_SIGN_GAP, _SIGN_DEPTH = (0, 1), 0.7  # its distance; its least depth, as a share of the pen's
_TALLEST_SIGN, _BREAK = 0.5, 0.05  # what is taller, or nearer, is a piece of the character
_MOST_SIGNS = 3  # more marks of that size are dirt

_SIDE = 40  # pixels across at which shapes are judged; finer detail is the pen's texture
_COARSE = 16  # pixels across
_ALONG = np.linspace(0, 1, _SIDE)[:, None]
_WIDEST, _LONGEST, _LOOP_COST = 1.7, 3.9, 0.5  # in sides; each loop past an 8's two costs length
_BROAD, _BROADEST, _EVEN = 4, 8, 0.94  # half widths of a pen, in pixels; a broad pen's mean level
# Of the least rectangle round it: its aspect, and the shares that it encloses and inks.
_BOX_ASPECT, _BOX_AREA, _BOX_INK = 0.7, 0.935, 0.45
_DIAGONAL = 0.55  # in sides: the least height and width of each stroke of a cross


def is_noise(ink: Ink) -> bool:
    return ink.noise_floor > _NOISE_FLOOR and 0 < ink.enclosed.max() < _NOISE_PEAK * ink.noise_floor


def is_surround(ink: Ink, writing: Segmentation) -> bool:
    """Say whether the main component is a shade beyond the border, or a thin line along it."""
    (box, core), pen = writing.core, writing.pen
    if not writing.intrudes():
        return False
    if pen < _SHADOW and ink.enclosed[box][core].sum() < ink.depth[box][core].sum() / 2:
        return True
    places = np.array(core.nonzero()).T + [side.start + 0.5 for side in box]
    outer = np.abs(places / ink.depth.shape - 0.5).max(axis=1) > 0.5 - _RIM
    thin = len(places) < _RIM_LINE * max(ink.depth.shape) * sum(core.shape)
    return bool(thin and outer.mean() > _ON_RIM)


def is_blemish(ink: Ink, writing: Segmentation) -> bool:
    """Say whether the main component is a shadow, glare, grain or a faint blob off the middle."""
    (box, core), pen = writing.core, writing.pen
    if is_surround(ink, writing):
        return True
    if pen >= _SHADOW:
        return False
    if pen < _BLOTCH and _is_among_its_like(ink, writing):
        return True
    cut, aside = writing.intrudes(), writing.is_aside()
    if not (cut or aside or pen < _GRAIN):
        return False
    points = np.array(core.nonzero())
    offsets = points - points.mean(axis=1)[:, None]
    breadth, length = np.sqrt(12 * np.linalg.eigvalsh(offsets @ offsets.T / points.shape[1]) + 1)
    faint = pen < _BLOTCH
    if points.shape[1] < (_FAINT_BLOB_FILL if faint else _BLOB_FILL) * breadth * length:
        return faint and pen < _BARELY * ink.noise_floor
    if faint:
        return True

    def fall(reach: int) -> float:
        falls = (ink.depth - erode(ink.depth, reach, reach))[box][core]
        return float(np.quantile(falls, 0.9)) / pen

    soft = cut and fall(1) < (_SOFT_ASIDE if aside else _SOFT)
    return soft or (pen < _SMUDGE and fall(max(ink.depth.shape) // 32 + 1) < _SOFT_WIDELY)


def _is_among_its_like(ink: Ink, writing: Segmentation) -> bool:
    """Say whether the paper all round has marks half as deep, as coarse grain gives it."""
    marked = ink.depth > writing.pen // 2
    within = marked[writing.core[0]]
    others = np.count_nonzero(marked) - np.count_nonzero(within)
    many = len(writing.components) > _GRAINS
    return bool(many and others > _GRAIN_COVER * (marked.size - within.size))


def is_smudge(writing: Segmentation) -> bool:
    """Say whether it is so pale that it may as well be a stain, or show through from behind."""
    return writing.pen < _PALE


def is_alone(writing: Segmentation, character: CharacterInk) -> bool:
    """Say whether nothing else, whole or in pieces beside it, is of like height and weight."""
    (regions, main, *_), (members, (rows, columns), _) = writing, character
    if len(regions) == 1:
        return True
    height, own = rows.stop - rows.start, np.arange(len(regions)) == main
    heights = np.minimum(regions.height, regions.height[main]) / height
    rivals = ~own & (heights > _RIVAL) & (regions.height < 2 * regions.height[main])
    if rivals.any():
        rivals &= (heights > _CLOSE_RIVAL) | ~regions.near(own, _CLOSE * regions.length[main])
        rivals &= members | ~regions.cut | regions.cut[main]
        rivals &= regions.merit > _RIVAL_MERIT * regions.merit[main]
        if (rivals & ~regions.around(main)).any():
            return False
    sharpness = regions.weight / regions.area
    pieces = ~members & ~regions.cut & (regions.length > _PIECE * height)
    pieces &= sharpness > _RIVAL_SHARPNESS * sharpness[main]
    for gap in (regions.left - columns.stop, columns.start - regions.right) if pieces.any() else ():
        beside = pieces & (gap > -_OVERLAP * height) & (gap < height)
        if regions.mask(beside).any(axis=1).sum() > _PIECES_RIVAL * height:
            return False
    return True


def has_sign(ink: Ink, writing: Segmentation, character: CharacterInk) -> bool:
    """Say whether a minus, a point or a comma of the same pen stands beside the character."""
    (regions, main, _, pen, _), (members, box, strokes) = writing, character
    if len(regions) == 1:
        return False
    marks = (regions.length > _POINT * len(strokes)) & (
        regions.height < _TALLEST_SIGN * len(strokes)
    )
    marks &= ~regions.cut & same_pen(regions, main) & (np.arange(len(regions)) != main)
    if not marks.any() or np.count_nonzero(marks & ~members) > _MOST_SIGNS:
        return False
    outermost = (regions.left == box[1].start) | (regions.right == box[1].stop)
    for n in np.flatnonzero(marks & (~members | outermost)).tolist():
        rows, columns = regions.box(rest := members & (np.arange(len(regions)) != n))
        height = rows.stop - rows.start
        gap = max(columns.start - regions.right[n], regions.left[n] - columns.stop) / height
        row = ((regions.top[n] + regions.bottom[n]) / 2 - rows.start) / height
        is_sign = regions.width[n] > max(_SIGN * height, regions.height[n] / 2)
        highest, lowest = _SIGN_ROWS if is_sign else _POINT_ROWS
        if (
            highest < row < lowest
            and _SIGN_GAP[0] < gap < _SIGN_GAP[1]
            and (is_sign or min(regions.height[n], regions.width[n]) >= stroke_width(strokes))
            and ink.depth[regions.box(n)].max() > _SIGN_DEPTH * pen
            and not regions.near(rest, _BREAK * height)[n]
        ):
            return True
    return False


def is_dot(strokes: Floats) -> bool:
    """Say whether ink is about round, and filled."""
    height, width = strokes.shape
    core = strokes[height // 4 : height - height // 4, width // 4 : width - width // 4]
    return bool(2 * min(height, width) > max(height, width) and core.min() > 1 / 3)


def is_character(strokes: Floats, blurred: bool = False) -> bool:
    """A character is a line of moderate length with few loops; not flat, solid, crossed or a box.

    Blurred or coarse strokes are broad and uneven, and so are not held to be solid for that.
    """
    soft = blurred or max(strokes.shape) <= _COARSE
    levels = with_margin(scaled(strokes, _SIDE / max(strokes.shape)), 1)
    levels /= levels.max()
    inked, full = levels > 1 / 3, (1.5 * levels).clip(0, 1)
    length = float(full.sum()) / stroke_width(full) / _SIDE
    loops = int(np.count_nonzero(holes(inked)[1] > 2)) if length > _LONGEST / 2 else 0
    return (
        strokes.shape[1] < _WIDEST * strokes.shape[0]
        and length < _LONGEST - _LOOP_COST * max(loops - 2, 0)
        and not ((not soft and _is_solid(levels, inked)) or _is_crossed(inked))
        and not (loops and _is_box(inked))
    )


def _is_solid(levels: Floats, inked: Bools) -> bool:
    """Say whether it is broader than any pen, or broad and unevenly dark, as cloth is."""

    def within(reach: int) -> Bools:
        return ~grow(~inked, reach, reach)

    if not within(max(round((inked.shape[1] - 2) / 5), _BROAD)).any():
        return False
    return bool(within(_BROADEST).any() or levels[within(_BROAD // 2)].mean() < _EVEN)


def _is_box(inked: Bools) -> bool:
    """Say whether it is the thin outline of a square, which is too small to be traced as lines."""
    outlines, _ = cv2.findContours(inked.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    outline = max(outlines, key=cv2.contourArea)
    short, long = sorted(cv2.minAreaRect(outline)[1])
    is_square = short > _BOX_ASPECT * long and cv2.contourArea(outline) > _BOX_AREA * short * long
    return bool(is_square and inked.sum() < _BOX_INK * short * long)


def _is_crossed(inked: Bools) -> bool:
    """Say whether straight strokes join its opposite corners, both ways."""
    if min(inked.shape) < _DIAGONAL * _SIDE:
        return False
    y, x = inked.nonzero()
    for along in y + x, y - x:
        first, last = ((y.item(n), x.item(n)) for n in (along.argmin(), along.argmax()))
        if min(map(abs, step := (last[0] - first[0], last[1] - first[1]))) < _DIAGONAL * _SIDE:
            return False
        rows, columns = np.rint(_ALONG * step + first).astype(int).T
        if not grow(inked, 1, 1)[rows, columns].all():
            return False
    return True
