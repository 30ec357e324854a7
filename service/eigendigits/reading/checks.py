"""Finds the reasons why a text cannot be trusted, however well it reads."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eigendigits.numerics.ctc import BLANK
from eigendigits.reading.cells import Cell
from eigendigits.reading.fields import Field
from eigendigits.reading.layouts import Cells, FreeLine, NotFoundError
from eigendigits.reading.recognise.attempt import Attempt
from eigendigits.reading.recognise.decoding import Transcript, decode
from eigendigits.reading.recognise.format import ANY_FORMAT

_RIVAL = 0.1  # the probability from which another row of boxes holds a number too
_STRUCK = "a number beside it is struck out"


class Checked(NamedTuple):
    transcript: Transcript
    fault: str | None
    """Why it is `unfamiliar`."""
    doubt: str | None = None
    """Why it is at best `uncertain`."""
    rivals: int = 0
    """How many other numbers may as well be the one that is meant."""


def check(attempts: Sequence[Attempt], field: Field) -> list[Checked | None]:
    """Check each text of the first layout, given its rivals. None stands for a blank."""
    best, *rivals = attempts
    if isinstance(layout := best.layout, Cells) and layout.is_table:
        if field.grid and (wanted := field.grid.shape) and wanted != layout.shape:
            raise NotFoundError.other_shape(layout.shape, wanted)
        doubt = "it is not clear which way up the table is" if best.may_be_turned else None
        pairs = zip(best.cells, best.transcripts, strict=True)
        return [_check_cell(cell, read, doubt) if cell and read else None for cell, read in pairs]
    if not (read := best.transcripts[0]):
        return [None]
    if not isinstance(layout, FreeLine):
        return [Checked(read, _fault(read), _row_doubt(best, layout, read, rivals) or _doubt(read))]
    others = [other for rival in rivals for other in rival.transcripts if other]
    if any(other.may_have_digits or not other.has_struck_writing for other in others):
        numbers = sum(other.may_have_digits for other in others)
        return [Checked(read, "there are several lines of writing", rivals=numbers)]
    doubt = _STRUCK if others else "it is upside down" if best.may_be_turned else _doubt(read)
    return [Checked(read, _fault(read), doubt)]


def _fault(read: Transcript) -> str | None:
    if read.has_struck_writing and not read.has_digits:
        return "the writing is struck out"
    if read.has_other_writing:
        return "there is writing other than a number: letters, a scribble or a crossing-out"
    if not read.may_have_digits:
        return "there is ink, but no digit"
    if not read.hypotheses:
        return "the writing is too short for the format or the candidates"
    return None


def _doubt(read: Transcript) -> str | None:
    if not read.has_digits:
        return None
    return _STRUCK if read.has_struck_writing else read.best.meaning.doubt


def _check_cell(cell: Cell, read: Transcript, doubt: str | None) -> Checked | None:
    if cell.is_faint and (read.has_other_writing or not read.has_digits):
        return None
    doubt = "the writing is very faint" if cell.is_faint else doubt
    if read.has_other_writing and read.may_have_digits and read.hypotheses:
        reasons = "; ".join(filter(None, [_fault(read), doubt]))
        return Checked(read._replace(hypotheses=[]), reasons)  # "Day 1" is not the number 1
    return Checked(read, _fault(read), doubt or _doubt(read))


def _row_doubt(row: Attempt, layout: Cells, read: Transcript, rivals: list[Attempt]) -> str | None:
    format = row.format
    may_be_heading = rivals and layout.in_table and not format.is_listed
    if may_be_heading or any(rival.probability > _RIVAL for rival in rivals):
        return f"there are several rows of {len(row.cells)} boxes; choose one with region"
    if row.may_be_turned:
        return "it is not clear which way is up"
    is_empty = row.symbols[:, BLANK] > 1 / 2
    if re.fullmatch(r"-\d+", read.best.text) and not (is_empty.any() or format.is_narrow):
        return "the dash in box 1 may be a minus, or filler"
    if format.is_narrow or format.has_value:  # these say if the text may be shorter
        filled = np.flatnonzero(~is_empty)
        is_empty[: filled.min(initial=len(is_empty))] = is_empty[filled.max(initial=0) :] = False
    if is_empty.any():
        return f"box {is_empty.argmax() + 1} is empty"
    if format.is_narrow and read.best.probability < 1 / 2:
        free = decode(read.frames, ANY_FORMAT).best
        if free.probability > 1 / 2:
            return f"it looks like {free.text}, which the format or the candidates rule out"
    return None
