"""The cells of a layout, one way up, and their texts. Nothing is recognised until it is needed."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from eigendigits.arrays import Bools, Floats
from eigendigits.errors import LimitError
from eigendigits.numerics.ctc import BLANK, NO_MOVE
from eigendigits.reading.cells import Cell, turn
from eigendigits.reading.layouts import Cells, FreeLine, Layout, bounds
from eigendigits.reading.lines import Line
from eigendigits.reading.recognise.alphabet import (
    CROSS,
    DIGIT_SYMBOLS,
    DIGITS,
    FRACTIONS,
    MARKS,
    NUMBER,
    SYMBOLS,
    UNKNOWN,
    numbers,
)
from eigendigits.reading.recognise.columns import decimal_marks, with_patterns
from eigendigits.reading.recognise.decoding import Hypothesis, Transcript, averaged, decode
from eigendigits.reading.recognise.format import Format
from eigendigits.reading.recognise.masks import MAX_CHARACTERS
from eigendigits.reading.recognise.notation import DECIMAL_MARKS
from eigendigits.reading.recognise.recognizer import TINY, Frames, Recognizer

_LONGEST_LINE = 3 * MAX_CHARACTERS  # digit heights
_SURELY = dict(zip(SYMBOLS, np.eye(len(SYMBOLS)) + TINY, strict=True))  # a frame for each symbol
_NOTHING = _SURELY[SYMBOLS[BLANK]]
_IS_ONE = 0.85  # the prior that a slash which parts no digits is a slanting 1
_ENOUGH_VIEWS = 0.995, 0.95  # the probabilities from which one view is enough, and two are
_AT_THE_BAR, _MAY_BE_ONE = 0.25, 0.01  # digit heights from an upright stroke; a frame's chance
_NO_RULE_WEIGHT = 0.05  # for the blank there
# A mark in front, under this share of the tallest, is a cross rather than any digit but 0 or 1.
_SMALL, _SMALL_WEIGHT = 0.55, 0.2
_BOX_FILLER = CROSS, "-", "="
_LIKE_A_CROSS = "%", *FRACTIONS  # when it is blurred; and no number begins with these


@dataclass(frozen=True, eq=False)
class Attempt:
    layout: Layout
    cells: Sequence[Cell | None]
    """Row by row, with None for an empty one. A free line has one."""
    recognizer: Recognizer
    format: Format
    count: int = 1
    """How many texts to rank."""
    may_be_turned: bool = False
    """Whether another way up is nearly as likely."""
    slants: Sequence[float] = ()
    """At which a cell that stays doubtful is also read."""
    points: Sequence[int] = ()
    """The boxes that have a point or comma printed before them."""

    @cached_property
    def transcripts(self) -> list[Transcript | None]:
        """One for each cell of a table, and otherwise just one. None where nothing is written."""
        if isinstance(self.layout, FreeLine):
            return [cell and self._line(cell) for cell in self.cells]
        if self.layout.is_table:
            return self._table(self.layout)
        is_written = any(cell and not cell.is_faint for cell in self.cells)
        return [self._row(self.layout) if is_written else None]

    @property
    def best(self) -> list[Hypothesis]:
        return [read.best if read else Hypothesis("", 0) for read in self.transcripts]

    @property
    def probability(self) -> float:
        """That of all its likeliest texts together, or 0 if nothing is written."""
        return math.prod([read.best.probability for read in self.transcripts if read] or [0])

    @cached_property
    def symbols(self) -> Floats:
        """For each box, the chance of each symbol being all that is in it."""
        chances = _as_ones(np.array([self._box(cell) if cell else _NOTHING for cell in self.cells]))
        heights = np.array([cell.ink.height if cell and cell.ink else 0 for cell in self.cells])
        is_small = (heights < _SMALL * heights.max()).cumprod().astype(bool) & (heights > 0)
        chances[np.ix_(is_small, np.isin(SYMBOLS, list("23456789")))] *= _SMALL_WEIGHT
        _move(chances, is_small, [UNKNOWN], NUMBER[CROSS])
        chances[is_small] /= chances[is_small].sum(axis=1, keepdims=True)
        is_digit = chances[:, DIGIT_SYMBOLS].sum(axis=1) > 1 / 2
        in_front = (is_digit.cumsum() == 0) & is_digit.any()
        _move(chances, in_front, _LIKE_A_CROSS, NUMBER[CROSS])
        return chances

    @cached_property
    def filler(self) -> Bools:
        """Which boxes have a cross or a dash that keeps them from being used."""
        marks = [SYMBOLS[n] for n in self.symbols.argmax(axis=1).tolist()]
        is_digit = np.isin(marks, list(DIGITS))
        before, after = is_digit.cumsum() == 0, is_digit[::-1].cumsum()[::-1] == 0
        filler: Bools = np.isin(marks, list(_BOX_FILLER)) & (before | after) & is_digit.any()
        may_be_negative = self.format.moves[0, NUMBER["-"]] != NO_MOVE
        if may_be_negative and filler.sum() == 1 and marks[filler.argmax()] == "-":
            filler &= ~before
        return filler

    def turned(self, quarters: int) -> Self:
        if not quarters:
            return self
        if isinstance(self.layout, FreeLine):
            return replace(self, cells=[cell and cell.upside_down() for cell in self.cells])
        layout, order = self.layout.turned(quarters), self.layout.first_cells
        moved: list[Cell | None] = [None] * len(self.cells)
        for group, number in layout.first_cells.items():
            moved[number] = self.cells[order[group]]
        return replace(self, layout=layout, cells=turn(moved, quarters))

    def transcribe(self, cell: Cell) -> Transcript:
        """Read a table's cell. One with a sentence in it must not lose the table."""
        try:
            return self._line(cell)
        except LimitError:
            words = Frames(_SURELY[UNKNOWN][None], cell.line.bounds[None])
            return Transcript(words, [], empty=1, unknown=1, besides=1)

    def _table(self, layout: Cells) -> list[Transcript | None]:
        """Read a cell such as 245,612 again, with the decimal mark of its column or its table."""
        table, format = [cell and self.transcribe(cell) for cell in self.cells], self.format
        columns = layout.shape[1]
        if format.is_narrow or layout.phrases is not None:
            return table
        if format.has_value and not format.decimal:
            for n, mark in enumerate(decimal_marks(table, columns)):
                if mark and (cell := self.cells[n]):
                    table[n] = replace(self, format=replace(format, decimal=mark)).transcribe(cell)
        for column in range(columns):
            table[column::columns] = with_patterns(table[column::columns])
        return table

    def _line(self, cell: Cell) -> Transcript:
        if cell.line.length > _LONGEST_LINE:
            raise LimitError(
                f"has a line {cell.line.length:.0f} times as long as it is tall; the limit is "
                f"{_LONGEST_LINE}, for up to {MAX_CHARACTERS} characters"
            )
        views = [read := self._view(cell, line := cell.line)]
        for zoom, enough in self._further_views:
            if not read.may_have_digits or read.best.probability >= enough:
                break
            if len(views) == 1 and not (cell.ink or cell.is_upside_down):
                line = read.frames.fitted(line)  # the detector's line is only an estimate
            views.append(self._view(cell, line._replace(height=zoom * line.height)))
            read = averaged(views, self.format)
        if self.slants and read.may_have_digits and read.best.probability < _ENOUGH_VIEWS[-1]:
            views += [self._view(cell.slanted(slant), line) for slant in self.slants]
            read = averaged(views, self.format)
        return read

    def _box(self, cell: Cell) -> Floats:
        views = [chances := self.recognizer.score(cell.picture, cell.line).one_symbol()]
        for zoom, enough in self._further_views:
            if chances.max() >= enough:
                break
            line = cell.line._replace(height=zoom * cell.line.height)
            views.append(self.recognizer.score(cell.picture, line).one_symbol())
            chances = np.mean(views, axis=0)
        for slant in self.slants if chances.max() < _ENOUGH_VIEWS[-1] else ():
            views.append(self.recognizer.score(cell.slanted(slant).picture, cell.line).one_symbol())
        return np.asarray(np.mean(views, axis=0))

    @property
    def _further_views(self) -> Iterable[tuple[float, float]]:
        """The scale of each, and the probability from which it is not needed."""
        zoom = self.recognizer.second_view
        return zip((zoom, 1 / zoom), _ENOUGH_VIEWS, strict=True) if zoom else ()

    def _view(self, cell: Cell, line: Line) -> Transcript:
        frames = self.recognizer.score(cell.picture, line)
        if (count := frames.character_count) > MAX_CHARACTERS:
            raise LimitError(
                f"has a line of about {count} characters; the limit is {MAX_CHARACTERS}"
            )
        probabilities, boxes = frames.probabilities, cell.in_picture(frames.boxes)
        if cell.ink:  # no filler closes a number in a cell
            digits = probabilities[:, DIGIT_SYMBOLS].sum(axis=1)
            outside = np.minimum(digits.cumsum(), digits[::-1].cumsum()[::-1]) - digits < 1 / 2
            probabilities[outside] = _as_ones(probabilities[outside])
        if isinstance(self.layout, FreeLine):
            for x in self.layout.bars:
                _rule_out_a_rule(probabilities, abs(boxes[:, 0:4:2].mean(axis=1) - x) / line.height)
        return decode(Frames(probabilities, boxes), self.format, self.count)

    def _row(self, layout: Cells) -> Transcript:
        """Give each box one frame, and a blank one after it, and decode those as one line."""
        chances, is_digit = self.symbols.copy(), self.symbols[:, DIGIT_SYMBOLS].sum(axis=1) > 1 / 2
        is_outermost = np.minimum(is_digit.cumsum(), is_digit[::-1].cumsum()[::-1]) == is_digit
        _move(chances, self.filler, _BOX_FILLER, BLANK)
        _move(chances, is_outermost & is_digit.any(), [CROSS], BLANK)
        frames = list(chances)
        boxes = list(bounds(layout.corners[0]))
        # A mask supplies its marks if only its digits have boxes, as in a date's three groups.
        mask = self.format.mask.replace(" ", "") * (self.format.digit_count == len(boxes))
        marks = {place: mark for place, mark in enumerate(mask) if mark in MARKS}
        if not (self.format.is_narrow or self.format.ignores_marks):
            point = DECIMAL_MARKS[self.format.decimal or "point"]
            marks = {place: point for place in self.points[-1:] if is_digit[place:].any()}
        for place, mark in marks.items():
            frames.insert(place, _SURELY[mark])
            boxes.insert(place, np.mean(boxes[max(place - 1, 0) : place + 1], axis=0))
        spaced = np.array([each for frame in frames for each in (frame, _NOTHING)])
        return decode(Frames(spaced, np.repeat(boxes, 2, axis=0)), self.format, self.count)


def _move(chances: Floats, boxes: Bools, symbols: Iterable[str], target: int) -> None:
    """Count some symbols as another, in some boxes."""
    moved = np.ix_(np.flatnonzero(boxes), np.array(numbers(symbols)))
    chances[boxes, target] += chances[moved].sum(axis=1)
    chances[moved] = TINY


def _as_ones(probabilities: Floats) -> Floats:
    moved = probabilities.copy()
    moved[:, NUMBER["1"]] += _IS_ONE * moved[:, NUMBER["/"]]
    moved[:, NUMBER["/"]] *= 1 - _IS_ONE
    return moved


def _rule_out_a_rule(probabilities: Floats, distances: Floats) -> None:
    """In a strip, a straight 1 looks like a rule that is cut short by the edges of a tight crop."""
    ones = probabilities[:, NUMBER["1"]] * (distances < _AT_THE_BAR)
    if ones.max() > _MAY_BE_ONE:
        frame = probabilities[ones.argmax()]
        frame[BLANK] *= _NO_RULE_WEIGHT
        frame /= frame.sum()
