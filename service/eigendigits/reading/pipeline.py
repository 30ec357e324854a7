"""The stages by which a page is read: locate, cut, recognise, choose, check, score."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from msgspec.structs import replace
from PIL.Image import Image

from eigendigits.errors import EigenDigitsError
from eigendigits.identity import Identity
from eigendigits.intake.files import MAX_PIXELS
from eigendigits.intake.pages import Page, page_number
from eigendigits.intake.pictures import Pictures
from eigendigits.intake.preprocess import Errors
from eigendigits.numerics.threads import map_threads
from eigendigits.progress import track
from eigendigits.reading.automatic import read_any_layout
from eigendigits.reading.checks import check
from eigendigits.reading.choose import choose, is_convincing
from eigendigits.reading.confidence import Scorer, TextCalibration
from eigendigits.reading.cut import cut
from eigendigits.reading.fields import Field, ReadOptions
from eigendigits.reading.forms.copies import Copy, group_pages
from eigendigits.reading.forms.form import Form
from eigendigits.reading.forms.page import read_form_page
from eigendigits.reading.forms.scoring import score_copy
from eigendigits.reading.layouts import CrowdedError, Layout, NotFoundError, Offer
from eigendigits.reading.locate import LOCATORS
from eigendigits.reading.locate.detector import Detector
from eigendigits.reading.pen import spaced_out, with_all_ink
from eigendigits.reading.picture import Grey, load_grey
from eigendigits.reading.recognise.attempt import Attempt
from eigendigits.reading.recognise.recognizer import Recognizer
from eigendigits.reading.results import Reading
from eigendigits.reading.words import with_words


class Pipeline(NamedTuple):
    detector: Detector
    recognizer: Recognizer
    trust: TextCalibration
    model: Identity

    def read_pages(
        self,
        pages: Pictures,
        options: ReadOptions,
        errors: Errors,
        max_pixels: int = MAX_PIXELS,
        form: Form | None = None,
    ) -> Iterator[Reading]:
        """Yield a reading for each picture or page, in order, working on every core.

        The pages of a form are not yet checked or scored: pass them on to `copies`.
        """

        def read_page(index: int) -> Reading:
            reading, _ = self.read_page(pages, index, options, form, max_pixels)
            if reading.error and (errors == "raise" or pages.single):
                raise reading.error.anew()
            return reading

        # A caller's Pillow image may load lazily, which two threads must not do at once.
        count, lazy = len(pages.items), any(isinstance(item, Image) for item in pages.items)
        yield from track((map if lazy else map_threads)(read_page, range(count)), count, "Reading")

    def read_page(
        self,
        pages: Pictures,
        index: int,
        options: ReadOptions,
        form: Form | None,
        max_pixels: int = MAX_PIXELS,
    ) -> tuple[Reading, Grey | None]:
        """Also return its pixels. A fault becomes the reading's `error`."""
        page = pages.items[index]
        read = partial(read_form_page, form, self.recognizer, self.model) if form else self.read
        try:
            reading = read(grey := load_grey(page, max_pixels), options)
            reading.size = grey.size if options.preview or isinstance(page, Page) else None
            reading.preview = grey.preview() if options.preview else None
        except EigenDigitsError as error:
            reading = Reading(status="error", error=pages.blame(index, error), model=self.model)
            grey = None
        reading.page = page_number(page)
        return reading, grey

    def copies(
        self,
        pages: Iterable[Reading],
        origins: Sequence[int],
        options: ReadOptions,
        form: Form | None,
    ) -> Iterator[Copy]:
        """Put the pages of each copy of a form together. Without a form, each page stands alone."""
        if not form:
            return (Copy(page, [n]) for n, page in enumerate(pages))
        groups = group_pages(pages, origins, len(form.templates))
        return (score_copy(group, form, self.trust, options) for group in groups)

    def read(self, grey: Grey, options: ReadOptions) -> Reading:
        def read_as(part: Grey, field: Field) -> Reading:
            return self._read(part, replace(options, field=field))

        field, grey = options.field, grey.within(options.field.region)
        if field.layout:
            return read_any_layout(read_as, grey, field)
        reading = read_as(grey, field)
        is_pen_line = grey.is_drawn and not field.has_layout
        if is_pen_line and reading.needs_checking and (spaced := spaced_out(grey)):
            return max(reading, read_as(spaced, field), key=lambda one: one.confidence or 0)
        return reading

    def _read(self, grey: Grey, options: ReadOptions) -> Reading:
        field, scorer = options.field, Scorer(self.trust, self.model, grey.frame, options)
        try:
            if not (attempts := self.find(grey.image, field, options.top or 1)):
                return scorer.blank()
            best, checked = attempts[0], check(attempts, field)
            if grey.is_drawn and not field.has_layout:
                checked = [one and with_all_ink(one, grey.image, field.allowed) for one in checked]
            if field.grid and field.ocr:
                checked = with_words(best, checked, field)
            return scorer.score(best, checked)
        except NotFoundError as error:
            return scorer.not_found(str(error))
        except CrowdedError as error:
            return scorer.not_found(f"the picture {error}; choose a part of it with region")

    def find(self, picture: Image, field: Field, count: int = 1) -> list[Attempt]:
        """Return the layout that is meant, and then its rivals, with `count` texts for each."""

        @cache
        def attempt(layout: Layout) -> Attempt:
            return Attempt(layout, cut(picture, layout), self.recognizer, field.allowed, count)

        missing = None
        for locate in LOCATORS:
            offer = Offer([])
            try:
                for offer in locate(picture, field, self.detector):
                    if any(is_convincing(attempt(layout)) for layout in offer.decisive):
                        break
            except NotFoundError as error:
                missing = missing or str(error)
            if chosen := choose([attempt(layout) for layout in offer.layouts]):
                return chosen
        if missing:
            raise NotFoundError(missing)
        return []
