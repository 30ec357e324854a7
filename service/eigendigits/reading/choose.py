"""Chooses among a locator's layouts, and among the ways up of each, by what is written in them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from eigendigits.arrays import Floats
from eigendigits.numerics.ctc import BLANK
from eigendigits.reading.cells import turn
from eigendigits.reading.layouts import Cells, FreeLine
from eigendigits.reading.lines import RIVAL_HEIGHT
from eigendigits.reading.recognise.alphabet import DIGIT_SYMBOLS
from eigendigits.reading.recognise.attempt import Attempt
from eigendigits.reading.recognise.decoding import Transcript
from eigendigits.reading.recognise.format import ANY_FORMAT

SURE_SCORE = 0.9
"""The detector's score from which a line is surely writing."""
_LIKELY_SCORE = 0.6
_RIVAL_SCORE = 0.75  # of the best line's: what scores less beside it is a stain or a page's edge

# Of free lines, the largest first. More are needed only to say that there are several.
_MOST_TRIED, _MOST_READ = 12, 4
# The less support a line has from the detector, the more legible it must be.
_LITTLE_SUPPORT, _SOME_SUPPORT, _MUCH_SUPPORT = 0.5, 3, 8
_LEGIBLE, _CLEAR, _ILLEGIBLE_WEIGHT = 0.5, 0.9, 0.3
_WORD_WEIGHT = 0.1  # so a number beats a word up to ten times its size

_SURE = 0.98  # the chance from which the way up is not in doubt
_TURNED_ODDS = 0.03  # against upright, for each other way
_FEWEST_TURNED = 3  # characters of a free line; a letter or two, turned, may pass for digits
_FEWEST_SAMPLED, _MOST_SAMPLED = 8, 48  # cells of a table that are read each way up
# Log-odds: by which a way up is ruled out; against upright, for a doubt; of a word in the top row.
_LEAD, _OPPOSED, _HEADING = 12, 2, 2.5
_CELL_WEIGHT = 0.5  # cells are not independent: one hand writes them all
_ON_END = 2.5  # log-odds against writing that is taller than its cell is wide
_LEGIBLE_CELL = 0.95  # a 6 that reads better than a 9 says nothing of the way up
_MOST_COUNTED = 4  # characters of a cell, or words of a row
_LOGITS, _NEARLY_NONE = (-2, 7), 1e-9  # bound what one cell can say
_LEAST_MATCH = 1e-3  # the chance that a number is meant though no candidate matches it


def choose(attempts: Sequence[Attempt]) -> list[Attempt]:
    """Return the layout that is likeliest to be meant, the right way up, and then its rivals."""
    if lines := [_Found(a, a.layout) for a in attempts if isinstance(a.layout, FreeLine)]:
        chosen = [found.attempt for found in _choose_lines(lines)]
        return [_line_right_way_up(chosen[0])] if len(chosen) == 1 else chosen
    upright = [_right_way_up(a, a.layout) for a in attempts if isinstance(a.layout, Cells)]
    return sorted(upright, key=lambda a: (any(a.transcripts), a.probability), reverse=True)


def is_convincing(attempt: Attempt) -> bool:
    if not isinstance(layout := attempt.layout, FreeLine):
        return attempt.probability > _CLEAR
    if layout.score <= SURE_SCORE:  # from afar, two rules are a perfect 11
        return False
    return layout.support > _MUCH_SUPPORT or _Found(attempt, layout).reads_above(_CLEAR)


class _Found(NamedTuple):
    attempt: Attempt
    layout: FreeLine

    @property
    def read(self) -> Transcript:
        return next(filter(None, self.attempt.transcripts))

    def reads_above(self, legibility: float) -> bool:
        return self.layout.support > _LITTLE_SUPPORT and self.read.legibility > legibility

    def is_writing(self) -> bool:
        support = self.layout.support
        if self.layout.score > SURE_SCORE or support > _SOME_SUPPORT:
            return self.read.has_writing or support == math.inf
        return self.reads_above(_LEGIBLE)

    def rivals(self, best: "_Found") -> bool:
        is_likely = self.layout.score > _RIVAL_SCORE * best.layout.score
        return is_likely and self.layout.line.height >= RIVAL_HEIGHT * best.layout.line.height

    def evidence(self) -> float:
        return self.layout.support * (_ILLEGIBLE_WEIGHT + self.read.legibility)

    def merit(self) -> float:
        return self.layout.area * (1 + _WORD_WEIGHT - max(self.read.empty, self.read.unknown))


def _choose_lines(lines: list[_Found]) -> list[_Found]:
    """Of lines that overlap keep the surest, and drop the small print beside the best."""
    writing = list(islice(filter(_Found.is_writing, lines[:_MOST_TRIED]), _MOST_READ))
    if not writing and lines[0].layout.score > _LIKELY_SCORE and lines[0].read.has_other_writing:
        return lines[:1]  # the detector is less sure of a tally than of digits, but it is no blank
    kept: list[_Found] = []
    for one in sorted(writing, key=_Found.evidence, reverse=True):
        line, others = one.layout.line, (other.layout.line for other in kept)
        if not any(line.covers(other) or other.covers(line) for other in others):
            kept.append(one)
    kept.sort(key=_Found.merit, reverse=True)
    return kept[:1] + [one for one in kept[1:] if one.rivals(kept[0])]


def _line_right_way_up(attempt: Attempt) -> Attempt:
    """Turn a line that is no number as it stands, but is plainly one if it is turned."""
    if not any(read and read.has_other_writing for read in attempt.transcripts):
        return attempt
    turned = replace(attempt.turned(2), may_be_turned=True)
    is_plain = turned.probability > _CLEAR and len(turned.best[0].text) >= _FEWEST_TURNED
    return turned if is_plain else attempt


def _right_way_up(attempt: Attempt, layout: Cells) -> Attempt:
    """Return it the way up in which it reads best. Upright is preferred when that is close."""
    turned, turns = cache(attempt.turned), layout.turns
    if layout.is_table:
        evidence = _table_evidence(attempt, layout)
    elif layout.is_upright and attempt.format.is_listed and attempt.probability > _SURE:
        return attempt
    else:
        evidence = np.array([_row_evidence(turned(quarters)) for quarters in turns])
    priors = [1 if layout.turned(quarters).is_upright else _TURNED_ODDS for quarters in turns]
    scores = np.log(priors) + evidence
    best = turns[scores.argmax()]
    if 1 / np.exp(scores - scores.max()).sum() > _SURE:
        return turned(best)
    if layout.is_table:
        is_opposed = evidence.max() - evidence[scores.argmax()] > _OPPOSED
        return replace(turned(best), may_be_turned=is_opposed or priors[scores.argmax()] < 1)
    texts = {turned(quarters).best[0].text for quarters in turns}
    return replace(turned(best), may_be_turned=len(texts) > 1)


def _table_evidence(table: Attempt, layout: Cells) -> Floats:
    """Read more and more cells each way up, until one way leads. Headings are at the top."""
    turns, free = np.array(layout.turns), replace(table, format=ANY_FORMAT, count=1)
    clear = [n for n, cell in enumerate(table.cells) if cell and not cell.is_faint]
    sample = np.random.default_rng(0).permutation(clear)[:_MOST_SAMPLED].tolist()
    evidence: Floats = np.array(layout.ways_up, float)[turns]
    is_possible = np.ones(len(turns), bool)

    @cache
    def read(number: int, quarters: int) -> Transcript:
        (cell,) = filter(None, turn([table.cells[number]], quarters))
        return free.transcribe(cell)

    for count, number in enumerate(sample, 1):
        ways = turns[is_possible].tolist()
        if (cell := table.cells[number]) and cell.ink:
            evidence[is_possible] -= [_ON_END * cell.ink.turned(q).is_on_end for q in ways]
        evidence[is_possible] += _cell_evidence({q: read(number, q) for q in ways})
        if count >= _FEWEST_SAMPLED:
            evidence[~(is_possible := evidence > evidence.max() - _LEAD)] = -np.inf
        if is_possible.sum() == 1:
            return evidence
    numbers = np.arange(len(table.cells)).reshape(layout.shape)
    for n, quarters in zip(np.flatnonzero(is_possible), turns[is_possible].tolist(), strict=True):
        top = np.intersect1d(np.rot90(numbers, quarters)[0], clear).tolist()[:_FEWEST_SAMPLED]
        words = sum(read(number, quarters).has_other_writing for number in top)
        evidence[n] += _HEADING * min(words, _MOST_COUNTED)
    return evidence


def _cell_evidence(reads: dict[int, Transcript]) -> list[float]:
    """Seen from its end, any word or number is one mark. So each further character counts too."""
    counts = {quarters: read.frames.character_count for quarters, read in reads.items()}
    return [
        _evidence([min(read.best.probability, _LEGIBLE_CELL)])
        + _CELL_WEIGHT * min(max(counts[q], counts.get(q ^ 2, 0), 1), _MOST_COUNTED)
        for q, read in reads.items()
    ]


def _row_evidence(row: Attempt) -> float:
    if not any(row.transcripts):
        return 0
    written = row.symbols[row.symbols[:, BLANK] <= 1 / 2]
    match = math.log(row.probability + _LEAST_MATCH) if row.format.is_listed else 0
    return _evidence(written[:, DIGIT_SYMBOLS].max(axis=1)) + match


def _evidence(probabilities: Iterable[float]) -> float:
    """Return the log-odds that readings of these probabilities are the right way up."""
    chances = np.clip(list(probabilities), _NEARLY_NONE, 1 - _NEARLY_NONE)
    return _CELL_WEIGHT * float(np.log(chances / (1 - chances)).clip(*_LOGITS).sum())
