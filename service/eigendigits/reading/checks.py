"""Finds the reasons why a text cannot be trusted, however well it reads."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eigendigits.arrays import Bools, Ints
from eigendigits.numerics.ctc import BLANK
from eigendigits.reading.cells import CellInk
from eigendigits.reading.fields import Field
from eigendigits.reading.layouts import Cells, FreeLine, NotFoundError
from eigendigits.reading.ocr import Words
from eigendigits.reading.recognise.attempt import Attempt
from eigendigits.reading.recognise.columns import among_words
from eigendigits.reading.recognise.decoding import Transcript, decode
from eigendigits.reading.recognise.format import ANY_FORMAT

OTHER_WRITING = "there is writing other than a number: letters, a scribble or a crossing-out"
DASH_OR_FILLER = "the dash in box 1 may be a minus, or filler"

_RIVAL = 0.1  # the probability from which another row of boxes holds a number too
_PLAIN = 0.98  # the probability from which digits among words are given as a number
_FAR_APART = 2  # digit heights
_AMONG_WORDS = "it stands among words or marks, and may be one"
_SPLIT = "it may be one number with the next"
_STRUCK = "a number beside it is struck out"


class Checked(NamedTuple):
    transcript: Transcript
    fault: str | None
    """Why it is `unfamiliar`."""
    doubt: str | None = None
    """Why it is at best `uncertain`."""
    rivals: int = 0
    """How many other numbers may as well be the one that is meant."""
    among_words: bool = False
    """Whether it is in a row of headings, or in a column that is mostly not numbers."""
    table_doubt: str | None = None
    """The part of its doubt that holds for whatever it says."""
    words: Words | None = None


def check(attempts: Sequence[Attempt], field: Field) -> list[Checked | None]:
    """Check each text of the first layout, given its rivals. None stands for a blank."""
    best, *rivals = attempts
    if isinstance(layout := best.layout, Cells) and layout.is_table:
        if field.grid and (wanted := field.grid.shape) and wanted != layout.shape:
            raise NotFoundError.other_shape(layout.shape, wanted)
        return _check_table(best, layout)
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
        return OTHER_WRITING
    if not read.may_have_digits:
        return "there is ink, but no digit"
    if not read.hypotheses:
        return "the writing is too short for the format or the candidates"
    return None


def _doubt(read: Transcript) -> str | None:
    if not read.has_digits:
        return None
    return _STRUCK if read.has_struck_writing else read.best.meaning.doubt


def _check_table(table: Attempt, layout: Cells) -> list[Checked | None]:
    reads = table.transcripts
    doubt = "it is not clear which way up the table is" if table.may_be_turned else None
    if layout.phrases is None:
        are_words, are_split = among_words(reads, layout.shape[1]), np.zeros(len(reads), bool)
    else:
        are_words, are_split = np.zeros(len(reads), bool), _beside_numbers(reads, layout.phrases)
    return [
        check_cell(cell.ink, read, doubt or _SPLIT * is_split, is_word)
        if cell and cell.ink and read
        else None
        for cell, read, is_word, is_split in zip(
            table.cells, reads, are_words.tolist(), are_split.tolist(), strict=True
        )
    ]


def _beside_numbers(reads: Sequence[Transcript | None], phrases: Ints) -> Bools:
    is_number = np.array([bool(read and read.is_number) for read in reads])
    pairs = is_number[1:] & is_number[:-1] & (np.diff(phrases.ravel()) == 0)
    return np.asarray(np.append(pairs, False) | np.append(False, pairs))


def check_cell(
    ink: CellInk,
    read: Transcript,
    doubt: str | None = None,
    is_word: bool = False,
    has_mask: bool = False,
) -> Checked:
    general = "the writing is very faint" if ink.is_faint else doubt or None
    fault, doubt = _fault(read), general or _doubt(read)
    if len(ink.lines) > 1:
        fault = "there are several lines of writing"
    elif is_word and not fault:
        doubt = doubt or _AMONG_WORDS
        fault = None if read.best.probability > _PLAIN else _AMONG_WORDS
    elif ink.widest_gap > _FAR_APART and not (read.best.meaning.unit or has_mask):
        doubt = doubt or "it may be two numbers"
    if fault or (ink.is_faint and not read.has_digits):  # "Day 1" is not the number 1
        read, fault = read._replace(hypotheses=[]), fault or general
    return Checked(read, fault, None if fault else doubt, 0, is_word, general)


def _row_doubt(row: Attempt, layout: Cells, read: Transcript, rivals: list[Attempt]) -> str | None:
    format = row.format
    may_be_heading = rivals and layout.in_table and not format.is_listed
    if may_be_heading or any(rival.probability > _RIVAL for rival in rivals):
        return f"there are several rows of {len(row.cells)} boxes; choose one with region"
    if row.may_be_turned:
        return "it is not clear which way is up"
    is_empty = row.symbols[:, BLANK] > 1 / 2
    if re.fullmatch(r"-\d+", read.best.text) and not (is_empty.any() or format.is_narrow):
        return DASH_OR_FILLER
    if format.is_narrow or format.has_value:  # these say if the text may be shorter
        filled = np.flatnonzero(~is_empty)
        is_empty[: filled.min(initial=len(is_empty))] = is_empty[filled.max(initial=0) :] = False
    if len(format.mask) == len(is_empty):  # a space, or a mark that is printed in its box
        is_empty &= np.array(list(format.mask)) == "9"
    if is_empty.any():
        return f"box {is_empty.argmax() + 1} is empty"
    if format.is_narrow and read.best.probability < 1 / 2:
        free = decode(read.frames, ANY_FORMAT).best
        if free.probability > 1 / 2:
            return f"it looks like {free.text}, which the format or the candidates rule out"
    return None
