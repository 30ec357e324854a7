"""Reads the cells of the table that was asked for."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from eigendigits.arrays import Floats
from eigendigits.errors import LimitError
from eigendigits.reading.alphabet import SYMBOLS
from eigendigits.reading.decoding import Decoding, decode
from eigendigits.reading.grammar import Grammar, grammar
from eigendigits.reading.layout.cells import Layout
from eigendigits.reading.layout.grids import find_grids
from eigendigits.reading.layout.ink import Writing, cut_writing, usual_height
from eigendigits.reading.layout.search import MAX_CELLS, Shape
from eigendigits.reading.layout.turning import SURE, legibility, likeliest
from eigendigits.reading.numbers import ReadLine, read_line
from eigendigits.reading.recognizer import Frames, Recognizer

_SAMPLE = 16  # cells that are read each way up
_ONE, _SLASH = SYMBOLS.index("1"), SYMBOLS.index("/")
_SLASH_IS_ONE = 0.85  # not so sure that a plain slash could pass as an `ok` 1


class Found(NamedTuple):
    """A cell, or a row of boxes, that has been read."""

    line: ReadLine | None
    """None if nothing is written in it."""
    doubt: str | None = None
    """Why it cannot be `ok`, however well it reads."""


class NotFoundError(Exception):
    """The picture has no such table or row of boxes. The message says what it has."""


def read_table(
    picture: Image.Image, shape: Shape, recognizer: Recognizer, allowed: Grammar, count: int
) -> tuple[Layout, list[Found]]:
    """Return the table as it is read, which may be turned, and its cells row by row."""
    picture = dark_on_light(picture)
    layout = _choose(picture, shape)
    if (cells := layout.shape[0] * layout.shape[1]) > MAX_CELLS:
        raise LimitError(f"has a grid of {cells:,} cells; the limit is {MAX_CELLS:,}")
    writings = cut_writing(picture, layout)
    quarters, chance = _way_up(writings, recognizer)
    order = np.rot90(np.arange(cells).reshape(layout.shape), quarters).ravel()
    layout = layout.turned(quarters)
    if shape not in ("auto", layout.shape):
        raise _other_shape(layout, shape)
    turned = [writing and writing.turned(quarters) for writing in map(writings.__getitem__, order)]
    height = usual_height(turned)
    doubt = None if chance > SURE else "it is not clear which way up the table is"
    lines = [
        writing and read_writing(writing, height, recognizer, allowed, count) for writing in turned
    ]
    if not _has_slashes(lines, allowed):
        lines = [line and _without_slashes(line, allowed, count) for line in lines]
    found = []
    for writing, line in zip(turned, lines, strict=True):
        if writing and line and writing.is_faint:
            is_seen = line.has_digits and not line.has_other_writing
            found.append(Found(line, "the writing is very faint") if is_seen else Found(None))
        else:
            found.append(Found(line, doubt))
    return layout, found


def read_writing(
    writing: Writing, height: float, recognizer: Recognizer, allowed: Grammar, count: int = 1
) -> ReadLine:
    line = writing.line(height)
    try:
        read = read_line(writing.picture, line, recognizer, allowed, count)
    except LimitError:  # a cell with a sentence in it must not lose the table
        nothing = Frames(np.empty((0, len(SYMBOLS))), np.empty((0, 4)))
        return ReadLine(line, nothing, Decoding([], empty=1, unknown=1))
    frames = Frames(read.frames.probabilities, writing.in_picture(read.frames.boxes))
    return read._replace(frames=frames)


def _has_slashes(lines: list[ReadLine | None], allowed: Grammar) -> bool:
    """Say whether slashes are asked for, or the table has dates or fractions to show for them."""
    texts = [line.best.text for line in lines if line and line.best.probability > 0.9]
    return any("/" in text for text in [allowed.format or "", *texts]) or allowed.listed


def _without_slashes(read: ReadLine, allowed: Grammar, count: int) -> ReadLine:
    if not (read.has_digits and read.frames.probabilities[:, _SLASH].max() > 0.01):
        return read
    frames = read.frames._replace(probabilities=slashes_as_ones(read.frames.probabilities))
    return ReadLine(read.line, frames, decode(frames, allowed, count))


def slashes_as_ones(probabilities: Floats) -> Floats:
    """In a box, or among plain numbers, a slanting stroke is far likelier to be a 1."""
    moved = probabilities.copy()
    moved[:, _ONE] += _SLASH_IS_ONE * moved[:, _SLASH]
    moved[:, _SLASH] *= 1 - _SLASH_IS_ONE
    return moved


def dark_on_light(picture: Image.Image) -> Image.Image:
    """Invert a picture whose fine detail is lighter than what surrounds it, as chalk is."""
    small = picture.reduce(max(max(picture.size) // 500, 1))
    height, width = (side // 12 * 12 for side in small.size[::-1])
    blocks = np.asarray(small)[:height, :width].reshape(height // 12, 12, width // 12, 12)
    levels = np.sort(blocks.swapaxes(1, 2).reshape(-1, 144), kind="stable").astype(int)
    darker, lighter = levels[:, 72] - levels[:, 4], levels[:, -5] - levels[:, 72]
    is_light = (lighter > 2 * darker + 8).sum() > 2 * (darker > 2 * lighter + 8).sum()
    return ImageOps.invert(picture) if is_light else picture


def _choose(picture: Image.Image, shape: Shape) -> Layout:
    first = None
    for layout in find_grids(picture):
        if shape == "auto" or sorted(layout.shape) == sorted(shape):
            return layout
        first = first or layout
    raise _other_shape(first, shape) if first else NotFoundError("found no ruled grid")


def _other_shape(layout: Layout, shape: Shape) -> NotFoundError:
    found, wanted = ("x".join(map(str, sides)) for sides in (layout.shape, shape))
    return NotFoundError(f"found a grid of {found}, not {wanted}")


def _way_up(writings: list[Writing | None], recognizer: Recognizer) -> tuple[int, float]:
    """Return by how many quarters to turn a table, and the chance that this is right."""
    clear = [writing for writing in writings if writing and not writing.is_faint]
    sample = (
        [clear[n * len(clear) // _SAMPLE] for n in range(_SAMPLE)] if clear[_SAMPLE:] else clear
    )
    evidence = []
    for quarters in range(4):
        turned = [writing.turned(quarters) for writing in sample]
        height = usual_height([*turned])
        lines = [read_writing(writing, height, recognizer, grammar()) for writing in turned]
        evidence.append(legibility(line.best.probability for line in lines))
    quarters, chance = likeliest(evidence, [True, False, False, False])
    return quarters, chance if quarters else 1
