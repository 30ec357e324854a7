"""Writes a text as one hand would: the strokes of a line, in units of its digits' height."""

import unicodedata
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from eigendigits.arrays import Floats
from eigendigits.numerics.kernels import kernel
from eigendigits.reading.recognise.alphabet import (
    CROSS,
    DIGITS,
    FILLER,
    FRACTIONS,
    MINUS,
    SYMBOLS,
    UNKNOWN,
)
from eigendigits.training.reader.glyphs import GlyphSet, Kind
from eigendigits.training.reader.signs import SIZES
from eigendigits.training.reader.strokes import PenStrokes, polyline
from eigendigits.training.reader.texts import pick, weighted

_SHARES = {Kind.SAMPLES: 0.45, Kind.TEMPLATES: 0.33, Kind.SCRIPT_FONT: 0.07, Kind.PRINT_FONT: 0.15}
_CAREFUL_SHARE, _OWN_PEN_SHARE = 0.2, 0.65  # of all hands; of plain ones
_BAR = np.array([[0, -0.5, 0, 0.5, 0.05]])
_SYMBOL_OF = {s: s for s in SYMBOLS if not s.isalpha()} | {"x": CROSS, "X": CROSS}
# How far a digit may rise above the others and descend below them, in digit heights.
_REACH = {
    "1": (0.4, 0.3),
    "3": (0.15, 0.25),
    "4": (0.2, 0.35),
    "5": (0.35, 0.2),
    "6": (0.5, 0.0),
    "7": (0.1, 0.55),
    "8": (0.4, 0.1),
    "9": (0.05, 0.55),
}
_BEZIER = (
    np.linspace(0, 1, 7)[:, None] ** (0, 1, 2)
    * np.linspace(1, 0, 7)[:, None] ** (2, 1, 0)
    * (1, 2, 1)
)


class Style(NamedTuple):
    freedom: float
    """How much each character strays: 0 in print, about 1 by hand."""
    width: float
    slant: float
    gap: float
    pen: float
    """Its radius, or 0 for that of the glyphs themselves."""
    shrinking: float
    initial: float
    zeros: float
    """The sizes of the first character, and of the zeros after it."""
    reach: float
    """How far digits rise and descend, as shares of `_REACH`."""
    joins: float
    """The chance that the pen runs on to the next digit."""

    weight: float = 1
    """By how much the glyphs' own strokes are thickened, as ink that spreads does."""
    plain_ones: bool = False
    """Whether a 1 is one straight stroke."""

    @classmethod
    def draw(cls, kind: Kind, rng: Generator) -> "Style":
        if kind == Kind.PRINT_FONT or (kind == Kind.SCRIPT_FONT and rng.random() < 0.2):
            slant = rng.uniform(0.1, 0.3) * (rng.random() < 0.1)
            width, gap, weight = (
                rng.lognormal(0, 0.12),
                rng.uniform(0.03, 0.24),
                rng.lognormal(0, 0.15),
            )
            return cls(0, width, slant, gap, 0, 0, 1, 1, 0, 0, weight)
        pen = min(max(rng.lognormal(np.log(0.046), 0.4), 0.01), 0.11)
        style = cls(
            freedom=rng.uniform(0.4, 1.4),
            width=rng.lognormal(-0.04, 0.27),
            slant=min(max(rng.normal(0.2, 0.27), -0.4), 0.9),
            gap=rng.normal(0.06, 0.11) if rng.random() < 0.92 else rng.uniform(0.3, 1.3),
            pen=pen if kind == Kind.TEMPLATES or rng.random() < 0.8 else 0,
            shrinking=rng.normal(0.015, 0.025),
            initial=rng.uniform(1.05, 1.35) if rng.random() < 0.2 else 1,
            zeros=rng.uniform(0.5, 0.9) if rng.random() < 0.45 else 1,
            reach=rng.uniform(0.4, 1.2) * (rng.random() < 0.5),
            joins=rng.uniform(0.2, 0.9) * (rng.random() < 0.4),
        )
        return style.careful(rng) if rng.random() < _CAREFUL_SHARE else style

    def careful(self, rng: Generator) -> Self:
        """Return it as on a form: nearly upright, evenly sized, and with the digits apart."""
        if not self.freedom:
            return self
        return self._replace(
            freedom=rng.uniform(0.2, 0.8),
            width=rng.lognormal(0, 0.12),
            slant=rng.normal(0.12, 0.18),
            gap=rng.uniform(0.05, 0.35),
            shrinking=0,
            initial=1,
            zeros=1,
            reach=0,
            joins=0,
        )


class Hand(NamedTuple):
    """Writes with the glyphs of one source in one style, and borrows those that it lacks."""

    source: GlyphSet
    font: GlyphSet
    style: Style
    lenders: Sequence[GlyphSet]

    @property
    def is_print(self) -> bool:
        return not self.style.freedom

    def lettering(self, rng: Generator) -> Self:
        """Return a hand for words, which only fonts have the letters of."""
        return self._replace(source=self.font, style=Style.draw(self.font.kind, rng))

    def with_mouse(self, rng: Generator) -> Self:
        style = self.style.careful(rng)._replace(
            freedom=rng.uniform(0.02, 0.6),
            slant=rng.normal(0, 0.08) * (rng.random() < 0.7),
            gap=rng.uniform(0.08, 0.8),
            plain_ones=True,
        )
        return self._replace(style=style)

    def write(self, text: str, rng: Generator) -> PenStrokes:
        style, written = self.style, text.replace(" ", "")
        pieces: list[Floats] = []
        habits: dict[str, Floats] = {}
        right, size, filler = 0.0, 1.0, len(text.rstrip(FILLER + " "))
        for n, character in enumerate(text):
            if character == " ":
                right += rng.uniform(0.2, 0.8)
                continue
            if character not in habits or rng.random() < 0.5:  # a hand tends to repeat its forms
                habits[character] = _extended(self._glyph(character, rng), character, style, rng)
            size *= np.exp(-style.shrinking)
            scale = style.zeros if n and character == "0" else 1
            scale = style.initial if n == 0 and character in DIGITS else scale
            glyph = _varied(habits[character], size * scale, style, rng)
            if character in ".,:" and style.pen:  # the pen rests there, and leaves more ink
                glyph[:, 4] = max(style.pen, 0.03) * rng.uniform(1, 1.6)
            if character in "-=" and 0 < filler <= n and style.freedom:
                _flourish(glyph, rng)
            right = _follow(glyph, right + _gap(text[max(n - 1, 0) : n + 1], style, rng))
            pieces.append(glyph)

        links = [
            _link(*glyphs, pair, rng)
            for glyphs, pair in zip(pairwise(pieces), pairwise(written), strict=True)
            if "".join(pair).isalnum() and rng.random() < style.joins * (1 if "0" in pair else 0.4)
        ]
        strokes = _deformed(np.concatenate(pieces + links), style, rng)
        boxes = _boxes(strokes, np.cumsum([len(piece) for piece in pieces]))
        return PenStrokes(strokes, tuple(self.symbols(text)), boxes)

    def symbols(self, text: str) -> list[str]:
        """Return what a recogniser should make of each character."""
        symbols = [_SYMBOL_OF.get(character, UNKNOWN) for character in text.replace(" ", "")]
        if self.is_print and text[1:].endswith("-") and text[-2] in DIGITS:
            symbols[-1] = MINUS
        return symbols

    def _glyph(self, character: str, rng: Generator) -> Floats:
        """Return strokes at their size and height in the line."""
        if character == "1" and self.style.plain_ones:
            return _BAR
        fonts = [s for s in (self.source, self.font) if s.kind >= Kind.SCRIPT_FONT]
        is_typeset = any(font.glyphs.get(character) for font in fonts) and (
            self.is_print or rng.random() < (0.1 if character in FILLER else 0.25)
        )
        if character in FRACTIONS and not is_typeset:
            return self._fraction(character, rng)
        if character in SIZES and not is_typeset:
            lenders = [
                s for s in self.lenders if s.kind <= Kind.TEMPLATES and s.glyphs.get(character)
            ]
            return _mark(character, pick(rng, lenders), rng)
        sources = chain((self.source, self.font), self.lenders)
        owner = self.font if is_typeset else next(s for s in sources if s.glyphs.get(character))
        return pick(rng, owner.glyphs[character])

    def _fraction(self, character: str, rng: Generator) -> Floats:
        """Write two small digits, on either side of a slash or of a level bar."""
        size, is_stacked = rng.uniform(0.42, 0.65), rng.random() < 0.3
        x, y = (0, size / 2 + 0.12) if is_stacked else rng.uniform((0.28, 0.15), (0.62, 0.36))
        reach = (
            (rng.uniform(0.25, 0.4), 0) if is_stacked else rng.uniform((0.12, -0.65), (0.35, -0.45))
        )
        digits = unicodedata.normalize("NFKD", character)[::2]
        parts = [
            self._glyph(digit, rng) * (size, size, size, size, 0.8)
            + side * np.array([x, y, x, y, 0])
            for digit, side in zip(digits, (-1, 1), strict=True)
        ]
        return np.vstack([*parts, [*np.negative(reach), *reach, 0.04]])


class Writer:
    """Has the sources of glyphs, and makes up hands from them."""

    def __init__(self, sources: Sequence[GlyphSet]) -> None:
        self._sources = sources
        self._fonts = [s for s in sources if s.kind >= Kind.SCRIPT_FONT]
        # A larger dataset is drawn on more, but not in proportion: a small one has other hands.
        self._numerals: dict[Kind, dict[int, float]] = {}
        for n, source in enumerate(sources):
            if all(source.glyphs.get(digit) for digit in DIGITS):
                self._numerals.setdefault(source.kind, {})[n] = len(source.glyphs["0"]) ** 0.3

    def hand(self, rng: Generator, kind: Kind | None = None) -> Hand:
        """Return one of this kind if there is such a source, and else of any."""
        if kind is None or kind not in self._numerals:
            kind = weighted(rng, {each: _SHARES[each] for each in self._numerals})
        font = source = self._sources[weighted(rng, self._numerals[kind])]
        if kind < Kind.SCRIPT_FONT:
            font = min(pick(rng, self._fonts), pick(rng, self._fonts), key=lambda font: font.kind)
        return Hand(source, font, Style.draw(kind, rng), self._sources)

    def plain_hand(self, rng: Generator) -> Hand:
        """Return one that writes a dataset's digits nearly as they were written."""
        hand = self.hand(rng, Kind.SAMPLES)
        style = hand.style.careful(rng)._replace(freedom=rng.uniform(0.05, 0.5))
        if rng.random() < _OWN_PEN_SHARE:
            style = style._replace(pen=0, weight=rng.uniform(0.65, 1.25))
        return hand._replace(style=style)

    def printer(self, rng: Generator) -> Hand:
        return self.hand(rng, Kind.PRINT_FONT)


def _mark(character: str, source: GlyphSet, rng: Generator) -> Floats:
    least, most, level, spread = SIZES[character]
    size, y = rng.uniform(least, most), rng.normal(level, spread)
    strokes: Floats = pick(rng, source.glyphs[character]) * (size, size, size, size, 0)
    strokes += (0, y, 0, y, 0.055)
    return strokes


def _extended(glyph: Floats, character: str, style: Style, rng: Generator) -> Floats:
    """Let a digit reach above or below the others, if the hand does that."""
    if not (style.reach and character in _REACH):
        return glyph
    above, below = style.reach * rng.random(2) * _REACH[character]
    height, shift = 1 + above + below, (below - above) / 2
    extended: Floats = glyph * (1, height, 1, height, 1) + (0, shift, 0, shift, 0)
    return extended


def _varied(glyph: Floats, size: float, style: Style, rng: Generator) -> Floats:
    """Scale, shear, turn, raise and reshape one glyph, and give it the pen."""
    tall, wide, shear, turn, rise, weight, *shape = rng.normal(0, style.freedom, 9).tolist()
    height = size * np.exp(0.1 * tall)
    width = height * style.width * np.exp(0.12 * wide) / size**0.5
    matrix = (width, 0.09 * shear - 0.05 * turn, 0.05 * turn, height)
    shift = 0.06 * rise + (1 - size) * 0.25
    bends = 0.22 * shape[0], 0.25 * shape[1], 0.22 * shape[2]
    strokes = _transformed(glyph, bends, matrix, shift, style.pen * np.exp(0.1 * weight))
    strokes[:, 4] *= style.weight
    return strokes


@kernel
def _transformed(
    glyph: Floats, bends: tuple[float, ...], matrix: tuple[float, ...], rise: float, pen: float
) -> Floats:
    """`bends` move the waist up or down, widen the top or the foot, and bow the glyph sideways."""
    strokes, (waist, taper, bow) = np.ones((len(glyph), 6)), bends
    for n in range(len(glyph)):
        for end in 0, 2:
            x, y = glyph[n, end], glyph[n, end + 1]
            middle = max(0.25 - y * y, 0.0)
            x, y = x * (1 + taper * y) + bow * middle, y + waist * middle
            strokes[n, end] = matrix[0] * x + matrix[1] * y
            strokes[n, end + 1] = matrix[2] * x + matrix[3] * y + rise
        strokes[n, 4] = pen if pen else glyph[n, 4]
    return strokes


def _flourish(glyph: Floats, rng: Generator) -> None:
    """Draw out the stroke that closes an amount, often uphill."""
    x, y = glyph[:, 0:4:2], glyph[:, 1:4:2]
    x *= rng.lognormal(0.3, 0.5)
    y -= x * (rng.normal(0.05, 0.08) if rng.random() < 0.7 else rng.uniform(0.1, 0.6))


def _gap(pair: str, style: Style, rng: Generator) -> float:
    """Return the space between two characters' ink, which is negative where they overlap."""
    gap = style.gap + 0.08 * style.freedom * rng.normal()
    if pair[-1].isalpha():
        return min(gap, 0.15) - 0.05 * style.freedom
    if not style.freedom and not pair.isdigit():  # type sets a mark as close as it likes
        return gap * rng.uniform(0.1, 1.2)
    if pair == "00" and style.joins:  # a run of zeros is often one coil
        return max(gap - 0.12, -0.25)
    if pair.isdigit() and "1" not in pair:
        return max(gap, -0.2)
    return max(gap, 0) + rng.uniform(0.01, 0.12)  # thin things would vanish in a neighbour


def _follow(glyph: Floats, left: float) -> float:
    """Move a glyph so that its ink starts at `left`, and return where it ends."""
    x, radius = glyph[:, 0:4:2], glyph[0, 4]
    x += left + radius - x.min()
    return float(x.max() + radius)


def _link(first: Floats, second: Floats, pair: tuple[str, str], rng: Generator) -> Floats:
    """Join two glyphs as a pen that is not lifted does: zeros along the top, others from below."""
    along_top = pair[0] in "058" or rng.random() < 0.3
    start = first[(first[:, 0] + (-1 if along_top else 0.7) * first[:, 1]).argmax(), :2]
    stop = second[(0.5 * second[:, 0] + second[:, 1]).argmin(), :2]
    if pair[0] == "7" and rng.random() < 0.7:  # its bar runs on
        start = first[(first[:, 0] - abs(first[:, 1])).argmax(), :2]
        stop = second[(second[:, 0] + abs(second[:, 1])).argmin(), :2]
    bend = (start + stop) / 2 + (0, rng.normal(0.1, 0.16))
    return polyline(
        _BEZIER @ (start, bend, stop), first[0, 4] * rng.uniform(0.5, 1), rng.uniform(0.5, 1)
    )


def _deformed(strokes: Floats, style: Style, rng: Generator) -> Floats:
    """Bend the whole line by slow waves, let the pressure come and go, and slant it."""
    x, y = strokes[:, 0:4:2], strokes[:, 1:4:2]
    if style.freedom:
        rates = rng.normal(0, ((3.5,), (3.5,), (3.5,), (3.5,), (0.5,), (4,)), (6, 2))
        phases = rates[:, :1, None] * x + rates[:, 1:, None] * y + rng.uniform(0, 7, (6, 1, 1))
        waves = np.sin(phases.astype(np.float32)) * style.freedom
        x += 0.035 * (waves[0] + waves[1])
        y += 0.03 * (waves[2] + waves[3]) + 0.08 * waves[4]
        pressure = 1 + rng.uniform(0, 0.4) * (waves[5, :, 0] - style.freedom) / 2
        strokes[:, 5] *= pressure
        strokes[:, 4] *= np.sqrt(pressure)
        if rng.random() < 0.12:  # a nib is broad on the way down, and a hairline across
            down, across = abs(y[:, 1] - y[:, 0]), abs(x[:, 1] - x[:, 0])
            strokes[:, 4] *= 0.35 + 1.1 * down / (down + across + 1e-6)
    x -= style.slant * y
    return strokes


def _boxes(strokes: Floats, ends: Floats) -> Floats:
    """Return the bounds of the ink of each run of strokes."""
    own, starts = strokes[: ends[-1]], np.append(0, ends[:-1])
    low = np.minimum(own[:, :2], own[:, 2:4]) - own[:, 4:5]
    high = np.maximum(own[:, :2], own[:, 2:4]) + own[:, 4:5]
    return np.hstack([np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)])
