"""The cells of a layout, one way up, and their texts. Nothing is recognised until it is needed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from eigendigits.arrays import Floats
from eigendigits.errors import LimitError
from eigendigits.numerics.ctc import BLANK
from eigendigits.reading.cells import Cell, turn
from eigendigits.reading.layouts import Cells, FreeLine, Layout, bounds
from eigendigits.reading.recognise.alphabet import MARKS, SYMBOLS, UNKNOWN
from eigendigits.reading.recognise.decoding import Hypothesis, Transcript, decode
from eigendigits.reading.recognise.format import MAX_CHARACTERS, Format
from eigendigits.reading.recognise.recognizer import TINY, Frames, Recognizer
from eigendigits.reading.recognise.slashes import as_ones, settle_slashes

_LONGEST_LINE = 3 * MAX_CHARACTERS  # digit heights
_SURELY = dict(zip(SYMBOLS, np.eye(len(SYMBOLS)) + TINY, strict=True))  # a frame for each symbol
_NOTHING = _SURELY[SYMBOLS[BLANK]]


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

    @cached_property
    def transcripts(self) -> list[Transcript | None]:
        """One for each cell of a table, and otherwise just one. None where nothing is written."""
        if isinstance(self.layout, FreeLine):
            return [cell and self._line(cell) for cell in self.cells]
        if self.layout.is_table:
            transcripts = [cell and self.transcribe(cell) for cell in self.cells]
            return settle_slashes(transcripts, self.format, self.count)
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
        found = [c and self.recognizer.score(c.picture, c.line).one_symbol() for c in self.cells]
        return as_ones(np.array([_NOTHING if chances is None else chances for chances in found]))

    def turned(self, quarters: int) -> Self:
        if not (quarters and isinstance(self.layout, Cells)):
            return self
        order = np.rot90(np.arange(len(self.cells)).reshape(self.layout.shape), quarters).ravel()
        cells = turn([self.cells[n] for n in order.tolist()], quarters)
        return replace(self, layout=self.layout.turned(quarters), cells=cells)

    def transcribe(self, cell: Cell) -> Transcript:
        """Read a table's cell. One with a sentence in it must not lose the table."""
        try:
            return self._line(cell)
        except LimitError:
            words = Frames(_SURELY[UNKNOWN][None], cell.line.bounds[None])
            return Transcript(words, [], empty=1, unknown=1)

    def _line(self, cell: Cell) -> Transcript:
        if cell.line.length > _LONGEST_LINE:
            raise LimitError(
                f"has a line {cell.line.length:.0f} times as long as it is tall; the limit is "
                f"{_LONGEST_LINE}, for up to {MAX_CHARACTERS} characters"
            )
        frames = self.recognizer.score(cell.picture, cell.line)
        if (count := frames.character_count) > MAX_CHARACTERS:
            raise LimitError(
                f"has a line of about {count} characters; the limit is {MAX_CHARACTERS}"
            )
        return decode(frames._replace(boxes=cell.in_picture(frames.boxes)), self.format, self.count)

    def _row(self, layout: Cells) -> Transcript:
        """Give each box one frame, and a blank one after it, and decode those as one line."""
        frames, boxes = list(self.symbols), list(bounds(layout.corners[0]))
        # A mask supplies its marks if only its digits have boxes, as in a date's three groups.
        for place, mark in enumerate(self.format.mask * (self.format.digit_count == len(boxes))):
            if mark in MARKS:
                frames.insert(place, _SURELY[mark])
                boxes.insert(place, np.mean(boxes[max(place - 1, 0) : place + 1], axis=0))
        spaced = np.array([each for frame in frames for each in (frame, _NOTHING)])
        return decode(Frames(spaced, np.repeat(boxes, 2, axis=0)), self.format, self.count)
