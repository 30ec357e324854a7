"""Reads the writing of one field into ranked texts, each with the reasons to doubt it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eigendigits.reading.cells import Cell, with_lines
from eigendigits.reading.checks import DASH_OR_FILLER, OTHER_WRITING, Checked, check, check_cell
from eigendigits.reading.forms.ticks import Tick
from eigendigits.reading.forms.writing import Writing
from eigendigits.reading.layouts import Cells
from eigendigits.reading.ocr import read_lines
from eigendigits.reading.recognise.alphabet import DIGITS
from eigendigits.reading.recognise.attempt import Attempt
from eigendigits.reading.recognise.decoding import Hypothesis, Transcript
from eigendigits.reading.recognise.recognizer import Frames, Recognizer

_SLANTS = 0.18, -0.18
_LEAST_HEIGHT = 0.7  # at which a box is read, of that of the tallest in its row
_FILLER = 0.7  # the prior that a dash in the only spare box is no minus
_RIVAL = 0.3  # the probability from which another way to read the boxes raises a doubt


class Entry(NamedTuple):
    """What one cell, or one row of boxes, holds."""

    content: Checked | Tick | None
    doubt: str | None = None
    in_boxes: bool = False
    attempt: Attempt | None = None
    """The field's, which has its pictures. Only teaching keeps it."""


def recognise(writing: Writing, recognizer: Recognizer, count: int) -> list[Entry]:
    zone = writing.zone
    field, corners = zone.options.field, writing.warp(zone.cells.corners)
    layout = replace(zone.cells, corners=corners)
    cells = with_lines([writing.cut([n]) for n in range(layout.shape[0] * layout.shape[1])])
    if zone.options.kind == "text":
        return [Entry(cell and _text(cell), writing.doubts.get(n)) for n, cell in enumerate(cells)]
    format = replace(field.allowed, needs_marks=False)
    attempt = Attempt(layout, cells, recognizer, format, count, slants=_SLANTS)
    if field.boxes:
        row = _row(attempt, writing)._replace(doubt=writing.doubts.get(0))
        return [row._replace(attempt=attempt) if row.in_boxes else row]
    return _cells(attempt, writing)


def _cells(table: Attempt, writing: Writing) -> list[Entry]:
    """A decimal point may be erased with the rule that it sits on. Any trace of it counts."""
    checked, doubts = _checked(table), dict(writing.doubts)
    takes_points = not (table.format.is_narrow or table.format.ignores_marks)
    for n, one in enumerate(checked if takes_points else []):
        is_whole = one and one.transcript.best.text.lstrip("-").isdigit()
        if is_whole and (point := writing.hidden_point(n)) is not None:
            doubts.setdefault(n, "the printed line may hide a decimal point")
            if writing.has_trace(point):
                layout = Cells(writing.zone.cells.outline[None, None], is_table=True)
                dotted = replace(table, layout=layout, cells=with_lines([writing.cut([n], point)]))
                (checked[n],) = _checked(dotted)
    return [Entry(one, doubts.get(n), attempt=table) for n, one in enumerate(checked)]


def _checked(table: Attempt) -> list[Checked | None]:
    """Unlike a table's, a field's cell is known to be for a number, so even a poor one is given."""
    return [
        check_cell(cell.ink, read, has_mask=bool(table.format.mask))._replace(transcript=read)
        if cell and cell.ink and read
        else None
        for cell, read in zip(table.cells, table.transcripts, strict=True)
    ]


def _row(boxes: Attempt, writing: Writing) -> Entry:
    """People ignore boxes, so a row is also read as a line, in case that has more digits."""
    assert isinstance(boxes.layout, Cells)
    layout = Cells(boxes.layout.outline[None, None], is_table=True)
    least = _LEAST_HEIGHT * max((cell.line.height for cell in boxes.cells if cell), default=0)
    cells = [cell and _at_least(cell, least) for cell in boxes.cells]
    boxes = replace(boxes, cells=cells, points=writing.zone.printed_points)
    (apart,) = check([boxes], writing.zone.options.field)
    if apart and apart.fault == OTHER_WRITING and boxes.format.is_listed:
        apart = apart._replace(fault=None)  # its probability says if the other boxes settle it
    used = [n for n, cell in enumerate(boxes.cells) if cell and not boxes.filler[n]]
    (joined,) = _checked(replace(boxes, layout=layout, cells=with_lines([writing.cut(used)])))
    if not (apart and joined):
        return Entry(apart or joined, in_boxes=bool(apart))
    if apart.doubt == DASH_OR_FILLER:
        apart = _with_filler(apart, writing.zone.options.min)
    more = _digits(joined) - _digits(apart)
    if not more or (more < 0 and apart.transcript.best.probability > _RIVAL):
        return Entry(apart, in_boxes=True)
    other, best = sorted([apart, joined], key=lambda one: one.transcript.best.probability)
    if other.transcript.best.probability > _RIVAL:
        best = best._replace(doubt=best.doubt or f"it may also be {other.transcript.best.text}")
    elif best is joined and best.transcript.best.text.startswith("-"):
        best = best._replace(doubt=best.doubt or DASH_OR_FILLER)
    return Entry(best, in_boxes=best is apart)


def _digits(checked: Checked) -> int:
    return sum(symbol in DIGITS for symbol in checked.transcript.best.symbols)


def _with_filler(checked: Checked, least: float | None) -> Checked:
    """Offer each negative text also without its dash, which on a form is more often filler."""
    share = 1 - _FILLER if least is not None and least < 0 else _FILLER
    texts = []
    for one in checked.transcript.hypotheses:
        if one.text.startswith("-"):
            meaning = one.meaning._replace(text=one.text[1:], sources=one.meaning.sources[1:])
            texts.append(Hypothesis(meaning.text, share * one.probability, one.symbols, meaning))
            one = one._replace(probability=(1 - share) * one.probability)
        texts.append(one)
    texts.sort(key=lambda one: -one.probability)
    return checked._replace(transcript=checked.transcript._replace(hypotheses=texts))


def _at_least(cell: Cell, height: float) -> Cell:
    """A small cross is known by being smaller than the digits."""
    return cell._replace(line=cell.line._replace(height=max(cell.line.height, height)))


def _text(cell: Cell) -> Checked:
    assert cell.ink
    words = read_lines(cell.picture, cell.ink.lines)
    nothing = Transcript(Frames(np.empty((0, 0)), np.empty((0, 4))), [], empty=1, unknown=1)
    if not words.text:
        return Checked(nothing, "there is ink, but no text")
    return Checked(nothing, None, words=words)
