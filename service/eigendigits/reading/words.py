"""Gives a table's cells of words their text, and its doubtful numbers a second opinion."""

import re
import unicodedata

from eigendigits.reading.cells import Cell
from eigendigits.reading.checks import Checked
from eigendigits.reading.fields import Field
from eigendigits.reading.ocr import Words, read_lines
from eigendigits.reading.recognise.attempt import Attempt
from eigendigits.reading.recognise.decoding import Hypothesis, Transcript, decode
from eigendigits.reading.recognise.format import ANY_FORMAT

_DOUBTFUL, _TRUSTED = 0.8, 0.5  # the reader's probability for a number; the engine's confidence
_POSSIBLE = 0.1  # of the probability of the reader's own text
_LEAST_CONFIDENCE = 0.2  # under which the engine only guesses
_LIKE_DIGITS = re.compile(r"[\W\dIilOo_]*")  # or like strokes, squares and rings


def with_words(table: Attempt, checked: list[Checked | None], field: Field) -> list[Checked | None]:
    cells = zip(table.cells, table.transcripts, checked, strict=True)
    return [
        _read(cell, read, one, field) if cell and read and one else one for cell, read, one in cells
    ]


def _read(cell: Cell, read: Transcript, checked: Checked, field: Field) -> Checked:
    is_plain = read.best.probability > _DOUBTFUL and not (checked.fault or checked.among_words)
    if not cell.ink or is_plain or (read.has_struck_writing and not checked.among_words):
        return checked
    words = read_lines(cell.picture, lines := cell.ink.lines)
    if len(lines) == 1 and read.is_number and re.sub("[Il|]", "1", words.text) == read.best.text:
        return checked._replace(transcript=read, fault=None, doubt=checked.fault or checked.doubt)
    if not ANY_FORMAT.fault(words.text):
        return _second_opinion(checked, words, field) if len(lines) == 1 else checked
    is_word = checked.among_words or not read.is_number
    if not (is_word and _has_letters(words.text)) or words.confidence < _LEAST_CONFIDENCE:
        return checked
    doubt = checked.table_doubt
    if read.has_struck_writing:
        doubt = "it may be struck out"
    elif len(words.text) < 2 or _LIKE_DIGITS.fullmatch(words.text):
        doubt = "it may be a digit or a mark"
    elif not checked.among_words and re.search(r"\d", words.text):
        doubt = "it may be a number"
    return checked._replace(words=words, fault=None, doubt=doubt)


def _has_letters(text: str) -> bool:
    """Strokes and squares look like Chinese characters, so one of those alone is not enough."""
    kinds = [unicodedata.category(character) for character in text]
    return "Lu" in kinds or "Ll" in kinds or kinds.count("Lo") > 1


def _second_opinion(checked: Checked, words: Words, field: Field) -> Checked:
    """Take the engine's number if the reader finds it possible. It is then never `ok`."""
    read = checked.transcript
    own = read.best if read.is_number else Hypothesis("", 0)
    if words.confidence < max(_TRUSTED, own.probability) or words.text == own.text:
        return checked
    if field.allowed.fault(words.text):
        return checked
    other = decode(read.frames, ANY_FORMAT.among([words.text]))
    if other.best.probability <= _POSSIBLE * own.probability:
        return checked
    rest = [one for one in read.hypotheses if one.text != words.text]
    read = read._replace(hypotheses=[other.best, *rest], empty=0)
    return checked._replace(transcript=read, fault=None, doubt="only the OCR engine reads it so")
