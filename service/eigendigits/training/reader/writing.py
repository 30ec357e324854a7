"""Writes a text as one hand would: the strokes of a line, in units of its digits' height."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from eigendigits.arrays import Floats
from eigendigits.numerics.kernels import kernel
from eigendigits.reading.recognise.alphabet import CHARACTERS, DIGITS, MARKS, UNKNOWN
from eigendigits.training.reader.glyphs import GlyphSet, Kind

_SHARES = {Kind.SAMPLES: 0.45, Kind.TEMPLATES: 0.33, Kind.SCRIPT_FONT: 0.09, Kind.PRINT_FONT: 0.13}
# A written mark's least and greatest size, and the height of its middle: the mean and deviation.
_MARKS = {
    ".": (0.01, 0.13, 0.38, 0.16),
    ",": (0.25, 0.55, 0.52, 0.1),
    "-": (0.3, 0.9, 0.03, 0.15),
    "/": (1.2, 1.8, 0.03, 0.08),
    "=": (0.3, 0.9, 0.1, 0.18),
    "+": (0.45, 0.8, 0.0, 0.1),
}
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


class PenStrokes(NamedTuple):
    strokes: Floats
    """A row a segment: x₀, y₀, x₁, y₁, radius and darkness. The centre line is near y = 0."""
    text: str
    """A symbol for each box. Filler is there as marks, and a letter as `UNKNOWN`."""
    boxes: Floats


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

    @classmethod
    def draw(cls, kind: Kind, rng: Generator) -> "Style":
        if kind == Kind.PRINT_FONT or (kind == Kind.SCRIPT_FONT and rng.random() < 0.2):
            slant = rng.uniform(0.1, 0.3) * (rng.random() < 0.1)
            return cls(0, rng.lognormal(0, 0.12), slant, rng.uniform(0.03, 0.24), 0, 0, 1, 1, 0, 0)
        pen = float(np.clip(rng.lognormal(np.log(0.046), 0.4), 0.01, 0.11))
        return cls(
            freedom=rng.uniform(0.4, 1.4),
            width=rng.lognormal(-0.06, 0.25),
            slant=float(np.clip(rng.normal(0.2, 0.27), -0.4, 0.9)),
            gap=rng.normal(0.07, 0.11) if rng.random() < 0.9 else rng.uniform(0.3, 1.3),
            pen=pen if kind == Kind.TEMPLATES or rng.random() < 0.85 else 0,
            shrinking=rng.normal(0.015, 0.025),
            initial=rng.uniform(1.05, 1.35) if rng.random() < 0.2 else 1,
            zeros=rng.uniform(0.55, 0.9) if rng.random() < 0.4 else 1,
            reach=rng.uniform(0.4, 1.2) * (rng.random() < 0.45),
            joins=rng.uniform(0.2, 0.9) * (rng.random() < 0.3),
        )


class Writer:
    """Writes each line with the glyphs of one source, and borrows those that it lacks."""

    def __init__(self, sources: Sequence[GlyphSet]) -> None:
        self._numerals = [s for s in sources if all(s.glyphs.get(digit) for digit in DIGITS)]
        self._lenders = [s for s in sources if s.kind <= Kind.TEMPLATES]
        self._fonts = [s for s in sources if s.kind >= Kind.SCRIPT_FONT]
        kinds = np.array([source.kind for source in self._numerals])
        # A larger dataset is drawn on more, but not in proportion: a small one has other hands.
        sizes = np.array([len(source.glyphs["0"]) ** 0.25 for source in self._numerals])
        shares = [
            _SHARES[k] * s / sizes[kinds == k].sum() for k, s in zip(kinds, sizes, strict=True)
        ]
        self._limits = np.cumsum(shares) / sum(shares)

    def write(self, text: str, rng: Generator) -> PenStrokes:
        source = self._numerals[self._limits.searchsorted(rng.random())]
        font = source if source.kind >= Kind.SCRIPT_FONT else self._font(rng)
        if not any(character in DIGITS for character in text):
            source = font
        style = self._style(source.kind, rng)
        pieces: list[Floats] = []
        habits: dict[str, Floats] = {}
        right, size, filler = 0.0, 1.0, len(text.rstrip(MARKS + "= "))
        for n, character in enumerate(text):
            if character == " ":
                right += rng.uniform(0.2, 0.9)
                continue
            if character not in habits or rng.random() < 0.5:  # a hand tends to repeat its forms
                form = self._glyph(character, source, font, rng)
                habits[character] = _extended(form, character, style, rng)
            size *= np.exp(-style.shrinking)
            scale = style.initial if n == 0 else style.zeros if character == "0" else 1
            glyph = _varied(habits[character], size * scale, style, rng)
            if character in ".," and style.pen:  # the pen rests there, and leaves more ink
                glyph[:, 4] = max(style.pen, 0.03) * rng.uniform(1, 1.6)
            if character in "-=" and n >= filler and style.freedom:
                _flourish(glyph, rng)
            right = _follow(glyph, right + _gap(text[max(n - 1, 0) : n + 1], style, rng))
            pieces.append(glyph)

        written = text.replace(" ", "")
        links = [
            _link(*glyphs, pair, rng)
            for glyphs, pair in zip(pairwise(pieces), pairwise(written), strict=True)
            if "".join(pair).isalnum() and rng.random() < style.joins * (1 if "0" in pair else 0.4)
        ]
        strokes = _deformed(np.concatenate(pieces + links), style, rng)
        symbols = "".join(c if c in CHARACTERS else "-" if c == "=" else UNKNOWN for c in written)
        return PenStrokes(strokes, symbols, _boxes(strokes, np.cumsum([len(p) for p in pieces])))

    def _style(self, kind: Kind, rng: Generator) -> Style:
        return Style.draw(kind, rng)

    def _font(self, rng: Generator) -> GlyphSet:
        fonts: list[GlyphSet] = [
            self._fonts[n] for n in rng.integers(len(self._fonts), size=2).tolist()
        ]
        return min(fonts, key=lambda font: font.kind)

    def _glyph(self, character: str, source: GlyphSet, font: GlyphSet, rng: Generator) -> Floats:
        """Return strokes at their size and height in the line."""
        by_hand = character in _MARKS and source.kind != Kind.PRINT_FONT and rng.random() < 0.9
        if by_hand or (character in _MARKS and source is not font):
            owners = [lender for lender in self._lenders if lender.glyphs.get(character)]
            if owners:
                return _mark(character, owners[rng.integers(len(owners))], rng)
        owner = next(s for s in (source, font, *self._fonts) if s.glyphs.get(character))
        return _any(owner, character, rng)


def scribble(rng: Generator) -> PenStrokes:
    """Return loops, zigzags or a tangle."""
    count, length = rng.integers(8, 30), rng.uniform(0.8, 5)
    if rng.random() < 0.5:
        points = rng.uniform((0, -0.6), (min(length, 2), 0.6), (count + 4, 2))
    else:
        turns = np.arange(count) * rng.uniform(1.5, np.pi)
        x = np.linspace(0, length, count) + rng.uniform(0, 0.4) * np.sin(turns)
        points = np.column_stack([x, 0.55 * np.cos(turns)]) + rng.normal(0, 0.1, (count, 2))
    strokes = polyline(_smoothed(points) if rng.random() < 0.7 else points, rng.uniform(0.02, 0.06))
    left, right = points[:, 0].min(), points[:, 0].max()
    edges = np.linspace(left, right, int(right - left) + 2)
    boxes = np.array([(start, -0.5, stop, 0.5) for start, stop in pairwise(edges)])
    return PenStrokes(strokes, UNKNOWN * len(boxes), boxes)


def crossed_out(writing: PenStrokes, rng: Generator) -> PenStrokes:
    """Strike a line through with its own pen: once, twice, with a cross or with a zigzag."""
    left, right = (
        writing.boxes[0, 0] - rng.uniform(0.1, 0.6),
        writing.boxes[-1, 2] + rng.uniform(0.1, 0.6),
    )
    turns = rng.integers(5, 9 + 2 * int(right - left))
    choices: list[list[list[tuple[float, float]]]] = [
        [[(left, -0.5), (right, 0.5)], [(left, 0.5), (right, -0.5)]],
        [[(left, -0.15), (right, -0.15)], [(left, 0.15), (right, 0.15)]],
        [[((left, right)[n % 2], n / 6 - 0.4) for n in range(rng.integers(4, 7))]],
        [[(left + (right - left) * n / turns, 0.9 * (n % 2 - 0.5)) for n in range(turns + 1)]],
    ]
    if len(writing.text) > 1:  # one stroke through a lone digit is as likely to be part of it
        level = [(left, 0.0), ((left + right) / 2, 0.0), (right, 0.0)]
        choices += [[level], [[(left, 0.4), (right, -0.4)]]] * 2
    pen = float(np.median(writing.strokes[:, 4])) * rng.uniform(0.8, 1.3)
    paths = [np.array(path) for path in choices[rng.integers(len(choices))]]
    added = [polyline(path + rng.normal(0, 0.07, path.shape), pen) for path in paths]
    strokes = np.concatenate([writing.strokes, *added])
    return PenStrokes(strokes, UNKNOWN * len(writing.text), writing.boxes)


def polyline(points: Floats, radius: float, darkness: float = 1) -> Floats:
    strokes = np.empty((len(points) - 1, 6))
    strokes[:, :2], strokes[:, 2:4], strokes[:, 4:] = points[:-1], points[1:], (radius, darkness)
    return strokes


def _smoothed(points: Floats) -> Floats:
    """Cut the corners twice (Chaikin)."""
    for _ in range(2):
        near, far = 0.75 * points[:-1] + 0.25 * points[1:], 0.25 * points[:-1] + 0.75 * points[1:]
        points = np.stack([near, far], axis=1).reshape(-1, 2)
    return points


def _any(source: GlyphSet, character: str, rng: Generator) -> Floats:
    glyphs = source.glyphs[character]
    return glyphs[int(rng.random() * len(glyphs))]


def _mark(character: str, source: GlyphSet, rng: Generator) -> Floats:
    least, most, level, spread = _MARKS[character]
    size, y = rng.uniform(least, most), rng.normal(level, spread)
    strokes: Floats = _any(source, character, rng) * (size, size, size, size, 0) + (
        0,
        y,
        0,
        y,
        0.055,
    )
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
    return _transformed(glyph, bends, matrix, shift, style.pen * np.exp(0.1 * weight))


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
