"""A reader: the kind of model that reads whole numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np
from PIL.Image import Image

from eigendigits.arrays import Floats
from eigendigits.errors import BadValueError, EigenDigitsError
from eigendigits.intake.batches import paginate
from eigendigits.intake.pages import Page
from eigendigits.intake.pictures import Pictures, gather
from eigendigits.intake.preprocess import MAX_PIXELS, Errors, check_errors
from eigendigits.model.base import Fitted
from eigendigits.model.layouts import row_reading, table_reading
from eigendigits.model.reader_recipe import ReaderRecipe
from eigendigits.model.readings import Alternative, Character, Reading
from eigendigits.numerics.threads import map_threads, spans
from eigendigits.progress import track
from eigendigits.reading.decoding import place
from eigendigits.reading.grammar import Grammar, grammar
from eigendigits.reading.layout.rows import read_row
from eigendigits.reading.layout.search import Region, Shape, check_boxes, check_grid, check_region
from eigendigits.reading.layout.tables import NotFoundError, read_table
from eigendigits.reading.lines import Box
from eigendigits.reading.numbers import ReadLine, read_lines
from eigendigits.reading.picture import FLAT_SIZE, Grey, load_grey

MAX_TOP = 100


class Options(NamedTuple):
    """What a caller asks of a reading, checked once for a whole batch."""

    grammar: Grammar
    top: int = 0
    boxes: int | None = None
    grid: Shape | None = None
    region: Region | None = None
    preview: bool = False

    @classmethod
    def check(
        cls,
        format: str | None = None,
        candidates: Sequence[str] | None = None,
        top: int = 0,
        boxes: int | None = None,
        grid: str | Sequence[int] | None = None,
        region: str | Sequence[float] | None = None,
        preview: bool = False,
    ) -> Self:
        if not isinstance(top, int | np.integer) or not 0 <= top <= MAX_TOP:
            raise BadValueError(f"top is {top!r}; expected a whole number from 1 to {MAX_TOP}")
        if boxes is not None and grid is not None:
            raise BadValueError("boxes and grid are both given; choose one")
        allowed = grammar(format, candidates)
        places = check_boxes(boxes, allowed), check_grid(grid), check_region(region)
        return cls(allowed, int(top), *places, preview)


@dataclass(frozen=True, eq=False, repr=False)
class Reader(Fitted[ReaderRecipe]):
    kind = "reader"

    def __repr__(self) -> str:
        return f"<Reader {self.identity}>"

    def read(
        self,
        pictures: Any,
        *,
        format: str | None = None,
        candidates: Sequence[str] | None = None,
        top: int = 0,
        boxes: int | None = None,
        grid: str | Sequence[int] | None = None,
        region: str | Sequence[float] | None = None,
        every: int = 1,
        preview: bool = False,
        errors: Errors = "raise",
    ) -> Reading | list[Reading]:
        """Read the number in an array, a path, a file's bytes or a Pillow image; or in a list.

        A PDF or a multi-page TIFF gives a list, with a reading for each page.
        """
        options = Options.check(format, candidates, top, boxes, grid, region, preview)
        batch = paginate(gather(pictures, FLAT_SIZE), every)
        readings = list(self.read_each(batch, options, errors))
        for reading, (_, page) in zip(readings, batch.origins, strict=True):
            reading.page = page
        return readings[0] if batch.single else readings

    def read_each(
        self,
        pictures: Pictures,
        options: Options,
        errors: Errors = "raise",
        max_pixels: int = MAX_PIXELS,
    ) -> Iterator[Reading]:
        """Yield a reading for each picture, in order, working on every core."""
        check_errors(errors)

        def read_one(index: int) -> Reading:
            try:
                grey = load_grey(item := pictures.items[index], max_pixels)
                reading = self.read_grey(grey, options)
            except EigenDigitsError as error:
                fault = pictures.blame(index, error)
                if errors == "raise" or pictures.single:
                    raise fault from None
                return Reading(None, None, "error", self.identity, error=fault)
            reading.size = grey.size if options.preview or isinstance(item, Page) else None
            reading.preview = grey.preview() if options.preview else None
            return reading

        indices = range(len(pictures.items))
        are_slow = options.boxes or options.grid or any(isinstance(i, Page) for i in pictures.items)
        groups = [indices[span] for span in spans(len(indices), 1 if are_slow else 8)]
        # A caller's Pillow image may load lazily, which two threads must not do at once.
        lazy = any(isinstance(item, Image) for item in pictures.items)
        work = (map if lazy else map_threads)(lambda group: list(map(read_one, group)), groups)
        for readings in track(work, len(groups), "Reading"):
            yield from readings

    def read_grey(self, grey: Grey, options: Options) -> Reading:
        reading = self._find(grey.within(options.region) if options.region else grey, options)
        reading.round_confidences()
        return reading

    def _find(self, grey: Grey, options: Options) -> Reading:
        how = self.recipe.recognizer, options.grammar, options.top or 1

        def judge(lines: Sequence[ReadLine]) -> Reading:
            return self.judge(lines, grey, options)

        try:
            if options.boxes:
                return row_reading(*read_row(grey.image, options.boxes, *how), grey, judge)
            if options.grid:
                return table_reading(*read_table(grey.image, options.grid, *how), grey, judge)
        except NotFoundError as error:
            cells: list[list[Reading]] | None = [] if options.grid else None
            return replace(judge([]), status="unfamiliar", detail=str(error), cells=cells)
        return judge(read_lines(grey.image, self.recipe.detector, *how))

    def judge(self, lines: Sequence[ReadLine], grey: Grey, options: Options) -> Reading:
        """Give the first line's text, with a confidence and status that allow for the others."""
        reading = Reading(None, None, "blank", self.identity, top=[] if options.top else None)
        if not lines:
            return reading
        main, trust = lines[0], self.recipe.trust
        reading.status, reading.detail = "unfamiliar", _fault(lines)
        if not (main.may_have_digits and main.decoding.hypotheses):
            reading.box = grey.box(main.line.bounds)
            return reading

        # Of several numbers, each is as likely to be the one that is meant.
        share = main.presence / sum(line.may_have_digits for line in lines)
        ranked, left = [], 1.0
        for text, probability in main.decoding.hypotheses:
            confidence = min(trust.confidence(probability), left)  # so that they sum to at most 1
            ranked.append(Alternative(text, share * confidence))
            left -= confidence
        reading.text, reading.confidence = text, confidence = ranked[0].text, ranked[0].confidence
        if reading.detail is None:
            reading.status = "ok" if confidence >= trust.least_ok else "uncertain"
        probabilities, boxes = place(main.frames, options.grammar, text)
        reading.characters = [
            Character(label, max(trust.confidence(probability), confidence), grey.box(box))
            for label, probability, box in zip(text, probabilities.tolist(), boxes, strict=True)
        ]
        reading.box = _around(boxes, grey)
        reading.value = _value(text) if options.grammar.format == "number" else None
        reading.top = ranked if options.top else None
        return reading

    def warm(self) -> None:
        """Compile its kernels, or load them from the cache."""
        page = np.full((64, 64, 3), 255, np.uint8)
        page[16:48, 30:34] = 0
        self.read(page, candidates=["1"])
        page[16:48, 2::20] = page[(16, 48), 2:] = 0
        self.read(page, boxes=3)

    def classify(self, *_: Any, **__: Any) -> NoReturn:
        raise self.wrong_kind()

    embed = reconstruct = classify

    def wrong_kind(self) -> BadValueError:
        return BadValueError(
            f"{self.identity} reads whole numbers; use /read, `eigendigits read` or .read() with "
            "it, or choose a digit model such as digits"
        )


def _fault(lines: Sequence[ReadLine]) -> str | None:
    if len(lines) > 1:
        return "there are several lines of writing"
    if lines[0].has_other_writing:
        return "there is writing other than a number: letters, a scribble or a crossing-out"
    if not lines[0].may_have_digits:
        return "there is ink, but no digit"
    if not lines[0].decoding.hypotheses:
        return "the writing is too short for the format or the candidates"
    return None


def _around(boxes: Floats, grey: Grey) -> Box:
    return grey.box(np.append(boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)))


def _value(text: str) -> int | float:
    """Past 15 digits a whole number is a float too, since JSON's readers would round it."""
    number = float(text.replace(",", "."))
    return int(number) if text.lstrip("-").isdigit() and abs(number) < 1e15 else number
