"""Gathers the glyphs from which lines are composed: datasets, stroke templates and fonts."""

from collections.abc import Iterator, Sequence

from numpy.random import Generator
from PIL import ImageFont

from eigendigits.errors import DatasetError
from eigendigits.model.reader_recipe import Training
from eigendigits.progress import track
from eigendigits.reading.recognise.alphabet import DIGITS
from eigendigits.training.examples import Examples
from eigendigits.training.reader.glyphs import (
    GlyphSet,
    Kind,
    from_font,
    from_images,
    from_templates,
)

# A folder cannot be called "." or "/".
_NAMED = {"dot": ".", "point": ".", "comma": ",", "minus": "-", "slash": "/", "plus": "+"}


def traced(examples: Examples, origin: str) -> GlyphSet:
    characters = [_NAMED.get(name.lower(), name) for name in examples.classes]
    if strange := [name for name in characters if name not in {*DIGITS, *_NAMED.values()}]:
        raise DatasetError(
            f"{origin} has the class {strange[0]!r}; a reader learns from 0-9, {', '.join(_NAMED)}"
        )
    glyphs = from_images(examples.images, [characters[label] for label in examples.labels])
    return GlyphSet.of(Kind.SAMPLES, track(glyphs, len(examples.labels), "Tracing"))


def generated(training: Training, rng: Generator) -> tuple[list[GlyphSet], list[str]]:
    """Return the sources that need no data, and the names of the fonts that are not installed."""
    sources = [GlyphSet.of(Kind.TEMPLATES, from_templates(training.per_template, rng))]
    missing: list[str] = []
    for kind, font in _fonts(training, missing):
        sources.append(GlyphSet.of(kind, from_font(font)))
    return sources, missing


def split(sources: Sequence[GlyphSet], every: int) -> tuple[list[GlyphSet], list[GlyphSet]]:
    """Hold out one in so many of each source's glyphs. A font has one of each, and is in both."""
    parts = [(s, s) if s.kind >= Kind.SCRIPT_FONT else s.split(every) for s in sources]
    return [kept for kept, _ in parts], [held_out for _, held_out in parts]


def _fonts(training: Training, missing: list[str]) -> Iterator[tuple[Kind, ImageFont.FreeTypeFont]]:
    built_in = ImageFont.load_default(size=64)
    assert isinstance(built_in, ImageFont.FreeTypeFont)
    yield Kind.PRINT_FONT, built_in
    named = [(Kind.SCRIPT_FONT, name) for name in training.script_fonts]
    for kind, name in named + [(Kind.PRINT_FONT, name) for name in training.print_fonts]:
        try:
            yield kind, ImageFont.truetype(name)
        except OSError:
            missing.append(name)
