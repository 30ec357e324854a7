"""Composes pages of each layout from held-out characters, and reads them as a caller's are read."""

import re
from collections.abc import Callable
from contextlib import suppress
from itertools import chain

import numpy as np
from numpy.random import Generator
from PIL import Image

from eigendigits.errors import LimitError
from eigendigits.numerics.threads import map_threads
from eigendigits.progress import track
from eigendigits.reading.checks import check
from eigendigits.reading.fields import Candidates, Field, Grid
from eigendigits.reading.layouts import NotFoundError
from eigendigits.reading.pipeline import Pipeline
from eigendigits.reading.recognise.alphabet import FILLER
from eigendigits.reading.recognise.format import ANY_FORMAT, Format
from eigendigits.training.reader import texts
from eigendigits.training.reader.calibrating import Trial, trials
from eigendigits.training.reader.glyphs import Kind
from eigendigits.training.reader.pages import ruled
from eigendigits.training.reader.scenes import compose
from eigendigits.training.reader.writing import Hand, Writer

_TABLE = 4, 3
_HEIGHTS = 18, 40  # of digits, in pixels
# Training dwells on odd styles. Most of what is sent is plainer.
_KINDS = {Kind.SAMPLES: 0.75, Kind.TEMPLATES: 0.1, Kind.PRINT_FONT: 0.15}
_CAREFUL_SHARE, _PLAIN_SHARE = 0.6, 0.7  # of all hands; of those that write between rules
_LISTED = 10, 300  # the fewest and most candidates
_STRANGERS = 0.08  # the share of texts that are not among them


def read_held_out(pipeline: Pipeline, writer: Writer, count: int, seed: int) -> list[Trial]:
    """Read about `count` texts in each layout: free lines, rows of boxes, and tables."""
    layouts = [_line] * count + [_boxes] * count + [_table] * (count // np.prod(_TABLE).item())

    def read(number: int) -> list[Trial]:
        rng = np.random.default_rng([seed, number])
        hand = writer.hand(rng, texts.weighted(rng, _KINDS))
        if rng.random() < _CAREFUL_SHARE:
            hand = hand._replace(style=hand.style.careful(rng))
        if layouts[number] is not _line and rng.random() < _PLAIN_SHARE:
            hand = writer.plain_hand(rng)
        picture, field, truths = layouts[number](hand, rng.uniform(*_HEIGHTS), rng)
        with suppress(NotFoundError, LimitError):
            if found := pipeline.find(picture, field):
                # A reading with a fault or a doubt is not `ok`, whatever its probability.
                checked = enumerate(check(found, field))
                plain = [n for n, one in checked if one and not (one.fault or one.doubt)]
                return list(trials(found[0], {n: truths[n] for n in plain}))
        return []

    pages = map_threads(read, range(len(layouts)))
    return list(chain.from_iterable(track(pages, len(layouts), "Calibrating")))


def _line(hand: Hand, height: float, rng: Generator) -> tuple[Image.Image, Field, list[str]]:
    (text,), format, candidates = _asked(texts.number, 1, rng)
    writing = hand.write(text, rng)
    picture, _ = compose([writing], height, (height, 2 * height), rng)
    return picture, Field(format, candidates), [_truth(text, hand, format)]


def _boxes(hand: Hand, height: float, rng: Generator) -> tuple[Image.Image, Field, list[str]]:
    count = int(rng.integers(3, 11))
    (text,), format, candidates = _asked(lambda rng: texts.digits(rng, count), 1, rng)
    page = ruled([[hand.write(digit, rng) for digit in text]], True, height, 2, 0, rng)
    return page.picture, Field(format, candidates, boxes=count), [text]


def _table(hand: Hand, height: float, rng: Generator) -> tuple[Image.Image, Field, list[str]]:
    draw = texts.pick(rng, (texts.digit, texts.quantity, texts.quantity))
    cells, format, candidates = _asked(draw, np.prod(_TABLE).item(), rng)
    rows = [[hand.write(text, rng) for text in row] for row in np.reshape(cells, _TABLE).tolist()]
    picture = ruled(rows, False, height, 2, 0, rng).picture
    truths = [_truth(text, hand, format) for text in cells]
    return picture, Field(format, candidates, grid=Grid(_TABLE)), truths


def _asked(
    draw: Callable[[Generator], str], count: int, rng: Generator
) -> tuple[list[str], Format, Candidates | None]:
    """Return texts to write, and what a caller says of them: little, a mask, or candidates."""
    written = [draw(rng) for _ in range(count)]
    if (chance := rng.random()) < 1 / 2:
        formats = [None, "digits"] + ["number"] * all(re.fullmatch(r"[\d.,]+", t) for t in written)
        return written, Format.parse(texts.pick(rng, formats)), None
    while ANY_FORMAT.fault(model := draw(rng)):
        pass
    fixed = model[: rng.integers(len(model) // 2 + 1)]  # as numbers on a roster begin alike

    def like_it() -> str:
        return fixed + re.sub(r"\d", lambda _: texts.digit(rng), model[len(fixed) :])

    if chance < 3 / 4:
        return [like_it() for _ in written], Format.parse(re.sub(r"\d", "9", model)), None
    listed = [like_it() for _ in range(rng.integers(*_LISTED))]
    written = [like_it() if rng.random() < _STRANGERS else texts.pick(rng, listed) for _ in written]
    return written, ANY_FORMAT, Candidates(listed)


def _truth(text: str, hand: Hand, format: Format) -> str:
    symbols = hand.symbols(text)
    while symbols[-1] in FILLER:
        symbols.pop()
    return format.meaning(symbols, text[len(text.rstrip(FILLER)) :]).text
