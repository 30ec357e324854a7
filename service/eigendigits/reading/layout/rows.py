"""Reads a row of boxes as one text."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from eigendigits.arrays import Floats
from eigendigits.numerics.ctc import BLANK
from eigendigits.reading.alphabet import DIGIT_SYMBOLS, MARK_SYMBOLS, MARKS, SYMBOLS, UNKNOWN_SYMBOL
from eigendigits.reading.decoding import decode
from eigendigits.reading.grammar import Grammar, grammar
from eigendigits.reading.layout.boxes import Row, distinct, find_rows
from eigendigits.reading.layout.cells import Layout
from eigendigits.reading.layout.ink import Writing, cut_writing, usual_height
from eigendigits.reading.layout.tables import Found, NotFoundError, dark_on_light, slashes_as_ones
from eigendigits.reading.layout.turning import SURE, legibility, likeliest
from eigendigits.reading.lines import Line, cut_strip
from eigendigits.reading.numbers import ReadLine
from eigendigits.reading.recognizer import Frames, Recognizer

_MOST_ROWS = 4
_NOTHING = np.eye(len(SYMBOLS))[BLANK] + 1e-12


class _ReadRow(NamedTuple):
    layout: Layout
    found: Found
    evidence: float


def read_row(
    picture: Image.Image, boxes: int, recognizer: Recognizer, allowed: Grammar, count: int
) -> tuple[Layout, Found]:
    """Return the row of so many boxes, as it is read, and what is in it."""
    picture = dark_on_light(picture)
    chosen = _choose(picture, boxes)
    rows = [_read_either_way(picture, row.layout, recognizer, allowed, count) for row in chosen]
    written = [(row.found.line.best.probability, row) for row in rows if row.found.line]
    if not written:
        return rows[0].layout, rows[0].found
    (_, best), *others = sorted(written, key=lambda pair: -pair[0])
    may_be_heading = len(chosen) > 1 and chosen[0].in_table and not allowed.listed
    if may_be_heading or any(probability > 0.1 for probability, _ in others):
        doubt = f"there are several rows of {boxes} boxes; choose one with region"
        return best.layout, best.found._replace(doubt=doubt)
    return best.layout, best.found


def _choose(picture: Image.Image, boxes: int) -> list[Row]:
    """Return the rows of so many boxes. Those of a table count only if there is no other."""
    rows: list[Row] = []
    for more in find_rows(picture, boxes):
        rows = distinct(rows + more)
        fitting = [row for row in rows if row.layout.shape[1] == boxes]
        if alone := [row for row in fitting if not row.in_table]:
            break
    if fitting:
        return (alone or fitting)[:_MOST_ROWS]
    counts = [row.layout.shape[1] for row in rows if row.layout.shape[1] > 1]
    if not counts:
        raise NotFoundError(f"found no row of {boxes} boxes")
    nearest = min(counts, key=lambda count: abs(count - boxes))
    raise NotFoundError(f"found a row of {nearest} boxes, not {boxes}")


def _read_either_way(
    picture: Image.Image, layout: Layout, recognizer: Recognizer, allowed: Grammar, count: int
) -> _ReadRow:
    layout = layout if _runs_rightward(layout) else layout.turned(2)
    writings = cut_writing(picture, layout)
    if not any(writing and not writing.is_faint for writing in writings):
        return _ReadRow(layout, Found(None), 0)
    first = _read(layout, writings, recognizer, allowed, count)
    matches = allowed.listed and first.found.line and first.found.line.best.probability > SURE
    if matches and _runs_rightward(layout):
        return first
    flipped = [writing and writing.turned(2) for writing in reversed(writings)]
    ways = [first, _read(layout.turned(2), flipped, recognizer, allowed, count)]
    best, chance = likeliest([w.evidence for w in ways], [_runs_rightward(w.layout) for w in ways])
    row, other = ways[best], ways[1 - best]
    texts = {way.found.line and way.found.line.best.text for way in (row, other)}
    if chance < SURE and len(texts) > 1:
        return row._replace(found=row.found._replace(doubt="it is not clear which way is up"))
    return row


def _runs_rightward(layout: Layout) -> bool:
    x, y = layout.outline[1] - layout.outline[0]
    return bool(x > abs(y))


def _read(
    layout: Layout,
    writings: list[Writing | None],
    recognizer: Recognizer,
    allowed: Grammar,
    count: int,
) -> _ReadRow:
    """Give each box one frame, and a blank one after it, and decode those as one line."""
    height = usual_height(writings)
    symbols = np.array([_one_symbol(w, height, recognizer) if w else _NOTHING for w in writings])
    symbols = slashes_as_ones(symbols)
    quads = layout.corners[0]
    boxes = np.hstack([quads.min(axis=1), quads.max(axis=1)])
    frames = _with_printed_marks(Frames(symbols, boxes), allowed.format or "")
    spaced = np.insert(frames.probabilities, range(1, len(frames.boxes) + 1), _NOTHING, axis=0)
    frames = Frames(spaced, frames.boxes.repeat(2, axis=0))
    middles = quads.mean(axis=1)
    line = Line(middles[:, 0], middles[:, 1], height, light=False)
    read = ReadLine(line, frames, decode(frames, allowed, count))

    is_empty = symbols[:, BLANK] > 0.5
    evidence = legibility(symbols[~is_empty, DIGIT_SYMBOLS].max(axis=1))
    if allowed.listed:
        evidence += float(np.log(read.best.probability + 1e-3))
    if allowed.is_narrow or allowed.format == "number":  # these say if the text may be shorter
        filled = np.flatnonzero(~is_empty)
        is_empty[: filled.min(initial=len(is_empty))] = is_empty[filled.max(initial=0) :] = False
    doubt = f"box {is_empty.argmax() + 1} is empty" if is_empty.any() else None
    if allowed.is_narrow and not doubt and read.best.probability < 0.5:
        free = decode(frames, grammar()).hypotheses
        if free and free[0].probability > 0.5:
            doubt = f"it looks like {free[0].text}, which the format or the candidates rule out"
    return _ReadRow(layout, Found(read, doubt), evidence)


def _one_symbol(writing: Writing, height: float, recognizer: Recognizer) -> Floats:
    """Return the chance of each symbol being all that is in a box. Specks by a digit are free."""
    frames = recognizer.score(cut_strip(writing.picture, writing.line(height))).probabilities
    silent = np.repeat(frames[:, BLANK, None], len(SYMBOLS), axis=1)
    silent[:, DIGIT_SYMBOLS] += frames[:, MARK_SYMBOLS].sum(axis=1, keepdims=True)
    before, during, after = np.ones(len(SYMBOLS)), np.zeros(len(SYMBOLS)), np.zeros(len(SYMBOLS))
    for shown, quiet in zip(frames, silent, strict=True):
        before, during, after = before * quiet, (before + during) * shown, (during + after) * quiet
    chances: Floats = during + after
    chances[BLANK] = before[BLANK]
    # The rest is two characters or more: a correction, or one digit that looks like two.
    rest = max(1 - chances.sum(), 0)
    chances[UNKNOWN_SYMBOL] += rest / 2
    return chances / float(chances.sum()) + 1e-12


def _with_printed_marks(frames: Frames, mask: str) -> Frames:
    """Add a mask's marks if only its digits have boxes, as in a date's three groups."""
    if mask.count("9") != len(frames.boxes):
        return frames
    probabilities, boxes = frames
    for place, character in enumerate(mask):
        if character in MARKS:
            mark = np.roll(_NOTHING, SYMBOLS.index(character))
            probabilities = np.insert(probabilities, place, mark, axis=0)
            boxes = np.insert(
                boxes, place, boxes[max(place - 1, 0) : place + 1].mean(axis=0), axis=0
            )
    return Frames(probabilities, boxes)
