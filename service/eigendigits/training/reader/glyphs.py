"""Characters as pen strokes, which can be bent freely and drawn again with any pen.

A picture of a character becomes its medial axis: short segments, each with the stroke's radius.
"""

import string
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import distance_transform_edt

from eigendigits.arrays import Array, Bools, Floats, Ints, Pixels
from eigendigits.numerics.kernels import kernel
from eigendigits.numerics.moments import moments
from eigendigits.reading.recognise.alphabet import (
    CURRENCIES,
    DIGITS,
    FILLER,
    FRACTIONS,
)
from eigendigits.training import styles, templates
from eigendigits.training.reader.cursive import CURSIVE
from eigendigits.training.reader.signs import SIGNS

FONT_CHARACTERS = "".join(
    [DIGITS, FILLER, CURRENCIES, *FRACTIONS, string.ascii_letters, "'+#%°&?()*"]
)

_FONT_SIZE = 64  # pixels at which a font is traced


class Kind(IntEnum):
    """What a source of glyphs is."""

    SAMPLES = 0
    TEMPLATES = 1
    SCRIPT_FONT = 2
    PRINT_FONT = 3


class Glyph(NamedTuple):
    character: str
    strokes: Floats
    """A row a segment: x₀, y₀, x₁, y₁ and radius. A digit is 1 high, and centred on the origin."""


class GlyphSet(NamedTuple):
    """Glyphs that can stand in one line together: a dataset's, the templates', or a font's."""

    kind: Kind
    glyphs: dict[str, list[Floats]]

    @classmethod
    def of(cls, kind: Kind, glyphs: Iterable[Glyph]) -> Self:
        by_character = defaultdict(list)
        for character, strokes in glyphs:
            by_character[character].append(strokes.astype(np.float32))
        return cls(kind, dict(by_character))

    def sample(self, count: int) -> Self:
        """Keep so many glyphs of each character, evenly spread over the source."""
        spread = {c: some[:: max(len(some) // count, 1)][:count] for c, some in self.glyphs.items()}
        return self._replace(glyphs=spread)

    def split(self, every: int) -> tuple[Self, Self]:
        """Return the source without one glyph in so many, and those that were taken out.

        A character with fewer glyphs has its last in both.
        """
        rest = {
            c: [g for n, g in enumerate(some, 1) if n % every] for c, some in self.glyphs.items()
        }
        taken = {c: some[every - 1 :: every] or some[-1:] for c, some in self.glyphs.items()}
        return self._replace(glyphs=rest), self._replace(glyphs=taken)


def from_images(images: Pixels, characters: Sequence[str]) -> Iterator[Glyph]:
    """Trace model-ready images. Digits are stood nearly upright, since a line has one slant."""
    for image, character in zip(images, characters, strict=True):
        large = Image.fromarray(image).resize((56, 56), Image.Resampling.BICUBIC)
        strokes = _trace(np.asarray(large) > 0.5 * image.max())
        if character in DIGITS:
            strokes[:, 0:4:2] -= 0.7 * moments(image).slant * strokes[:, 1:4:2]
        yield Glyph(character, _fitted(strokes, by_height=character in DIGITS))


def from_templates(count: int, rng: Generator) -> Iterator[Glyph]:
    """Yield `count` variations of each stroke template."""
    for table in templates.HANDWRITTEN, CURSIVE, SIGNS:
        for character, shapes in table.items():
            for template in shapes:
                freedom = 0.6 if character in "():" else 1.2  # these have little else to show
                for segments in styles.trace(template, count, freedom, rng).reshape(count, -1, 4):
                    strokes = np.pad(segments, ((0, 0), (0, 1)), constant_values=0.05)
                    yield Glyph(character, _fitted(strokes, by_height=character in DIGITS))


def from_font(font: ImageFont.FreeTypeFont) -> Iterator[Glyph]:
    """Trace a font's characters, which keep their sizes and heights beside its 8."""
    font = font.font_variant(size=_FONT_SIZE)

    def printed(character: str) -> Bools:
        image = Image.new("L", (3 * _FONT_SIZE, 2 * _FONT_SIZE))
        ImageDraw.Draw(image).text(
            (_FONT_SIZE // 2, _FONT_SIZE * 4 // 3), character, 255, font, "ls"
        )
        return np.asarray(image) > 90

    missing, shapes = printed("\uffff"), {c: printed(c) for c in FONT_CHARACTERS}
    traced = {c: _trace(s) for c, s in shapes.items() if s.any() and (s != missing).any()}
    _, top, _, bottom = bounds(traced["8"]) + np.array([0, -1, 0, 1]) * traced["8"][:, 4].mean()
    for character, strokes in traced.items():
        left, _, right, _ = bounds(strokes)
        middle = (left + right) / 2, (top + bottom) / 2
        yield Glyph(character, (strokes - (*middle, *middle, 0)) / (bottom - top))


def bounds(strokes: Floats) -> Floats:
    """Return the left, top, right and bottom of the strokes' centre lines."""
    points = strokes[:, :4].reshape(-1, 2)
    return np.concatenate([points.min(axis=0), points.max(axis=0)])


def pack(sources: Sequence[GlyphSet]) -> tuple[Array, Ints]:
    """Return all strokes, and a row for each glyph: its source, its character and its length."""
    listed = [
        (n, ord(character), strokes)
        for n, source in enumerate(sources)
        for character, some in source.glyphs.items()
        for strokes in some
    ]
    index = np.array([(n, code, len(strokes)) for n, code, strokes in listed], np.int32)
    return np.concatenate([strokes for _, _, strokes in listed]).astype(np.float16), index


def unpack(strokes: Array, index: Ints) -> list[GlyphSet]:
    """Return the sources of samples that `pack` was given."""
    found: dict[int, list[Glyph]] = defaultdict(list)
    pieces = np.split(strokes, index[:, 2].cumsum()[:-1])
    for (source, code, _), piece in zip(index.tolist(), pieces, strict=True):
        found[source].append(Glyph(chr(code), piece))
    return [GlyphSet.of(Kind.SAMPLES, glyphs) for glyphs in found.values()]


def _fitted(strokes: Floats, by_height: bool) -> Floats:
    """Centre strokes, and scale them to a height of 1, or to a longer side of 1."""
    left, top, right, bottom = bounds(strokes)
    size = max(bottom - top, (right - left) * (0.6 if by_height else 1), strokes[:, 4].mean())
    middle = (left + right) / 2, (top + bottom) / 2
    fitted: Floats = (strokes - (*middle, *middle, 0)) / size
    return fitted


def _trace(inked: Bools) -> Floats:
    """Join the neighbouring pixels of a shape's skeleton."""
    inked = np.pad(inked, 1)
    skeleton, radii = thin(inked), distance_transform_edt(inked) - 0.5
    y, x = np.nonzero(skeleton)
    pieces, joined = [], np.zeros_like(skeleton)
    for down, across in (0, 1), (1, -1), (1, 0), (1, 1), (0, 0):
        # What has no neighbour is a dot: a segment of no length.
        chosen = skeleton[y + down, x + across] if down or across else ~joined[y, x]
        row, column = y[chosen], x[chosen]
        joined[row, column] = joined[row + down, column + across] = True
        pieces.append([column, row, column + across, row + down, radii[row, column]])
    return np.concatenate(pieces, axis=1).T


@kernel
def thin(inked: Bools) -> Bools:
    """Peel a shape that keeps off the border down to lines a pixel wide (Guo and Hall, 1989)."""
    shape, resting, turn = inked.copy(), 0, 0
    while resting < 2:
        before, resting, turn = shape.copy(), resting + 1, 1 - turn
        for y in range(1, shape.shape[0] - 1):
            for x in range(1, shape.shape[1] - 1):
                if not before[y, x]:
                    continue
                nw, n, ne = before[y - 1, x - 1], before[y - 1, x], before[y - 1, x + 1]
                sw, s, se = before[y + 1, x - 1], before[y + 1, x], before[y + 1, x + 1]
                w, e = before[y, x - 1], before[y, x + 1]
                pieces = int(~n & (ne | e)) + int(~e & (se | s))
                pieces += int(~s & (sw | w)) + int(~w & (nw | n))
                neighbours = min(
                    int(nw | n) + int(ne | e) + int(se | s) + int(sw | w),
                    int(n | ne) + int(e | se) + int(s | sw) + int(w | nw),
                )
                sheltered = (n | ne | ~se) & e if turn else (s | sw | ~nw) & w
                if pieces == 1 and 2 <= neighbours <= 3 and not sheltered:
                    shape[y, x], resting = False, 0
    return shape
