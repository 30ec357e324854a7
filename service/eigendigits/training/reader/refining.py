"""The recogniser's last lessons: two kinds of line that the composer seldom makes by chance."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from PIL import Image

from eigendigits.arrays import Floats
from eigendigits.intake.morphology import blur
from eigendigits.reading.recognise.alphabet import DIGITS
from eigendigits.reading.recognise.recognizer import Recognizer
from eigendigits.training.reader import texts
from eigendigits.training.reader.descent import Example
from eigendigits.training.reader.examples import composed_example, scene_example
from eigendigits.training.reader.glyphs import GlyphSet, Kind
from eigendigits.training.reader.scenes import compose
from eigendigits.training.reader.writing import Style, Writer

_DRAWN_SHARE, _DEFOCUSED_SHARE = 0.12, 0.12
_DEFOCUS = 0.03, 0.1  # σ, in digit heights


class MouseWriter(Writer):
    """Writes upright and apart, and a 1 as one straight stroke, which is much like a box's side."""

    def _style(self, kind: Kind, rng: Generator) -> Style:
        style = Style.draw(Kind.TEMPLATES, rng)
        freedom, slant, gap = rng.uniform(0.05, 0.6), rng.normal(0, 0.05), rng.uniform(0.08, 0.7)
        return style._replace(freedom=freedom, slant=slant, gap=gap, joins=0)

    def _glyph(self, character: str, source: GlyphSet, font: GlyphSet, rng: Generator) -> Floats:
        if character == "1":
            return np.array([[0, -0.5, 0, 0.5, 0.05]])
        return super()._glyph(character, source, font, rng)


class Refining:
    """Draws ordinary examples, numbers drawn with a mouse, and print that is out of focus."""

    def __init__(self, recognizer: Recognizer, sources: Sequence[GlyphSet]) -> None:
        self._recognizer, self._hand, self._mouse = (
            recognizer,
            Writer(sources),
            MouseWriter(sources),
        )
        self._printer = Writer([source for source in sources if source.kind == Kind.PRINT_FONT])

    def __call__(self, rng: Generator) -> Example:
        if (chance := rng.random()) > _DRAWN_SHARE + _DEFOCUSED_SHARE:
            return composed_example(self._recognizer, self._hand, rng)
        height = rng.uniform(19, 28)
        room = 0.7 * height, 1.5 * height
        if chance < _DRAWN_SHARE:
            number = texts.number(rng)[: rng.integers(2, 7)]
            text = "".join("1" if c.isdigit() and rng.random() < 0.35 else c for c in number)
            text = text if any(map(str.isdigit, text)) else "1"
            picture, (written, *_) = compose(self._mouse, height, room, rng, text=text)
        else:
            text = "".join(rng.choice(list(DIGITS), rng.integers(1, 4)))
            picture, (written, *_) = compose(self._printer, height, room, rng, text=text)
            picture = Image.fromarray(blur(np.asarray(picture), height * rng.uniform(*_DEFOCUS)))
        return scene_example(self._recognizer, picture, written, rng)
