"""The stages by which one page of a form is read: align, erase the print, cut, recognise."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np

from eigendigits.arrays import Bools, Floats
from eigendigits.identity import Identity
from eigendigits.reading.checks import Checked
from eigendigits.reading.fields import ReadOptions
from eigendigits.reading.forms.align import Alignment, align
from eigendigits.reading.forms.constraints import RANKED
from eigendigits.reading.forms.erase import Excerpt
from eigendigits.reading.forms.form import Form
from eigendigits.reading.forms.recognise import Entry, recognise
from eigendigits.reading.forms.ticks import Tick, read_ticks
from eigendigits.reading.forms.warp import Warp
from eigendigits.reading.forms.writing import Writing
from eigendigits.reading.layouts import NotFoundError, bounds
from eigendigits.reading.picture import Frame, Grey
from eigendigits.reading.recognise.recognizer import Recognizer
from eigendigits.reading.results import Reading

_AS_PRINTED = "the form's picture has the same there, so it may be print"
_LEAST_FOUND = 0.7  # of the print round a field
_MOST_ASTRAY = 1 / 3  # of the fields; if more lack their print, it is a sister form
_SHARED = 0.75  # of the marks that may be writing on the form's picture: a page has so many if not


@dataclass(slots=True, kw_only=True)
class FormPage(Reading):
    """A page of the form. It keeps no pixels, since it waits for the rest of its copy."""

    form_page: int
    frame: Frame
    warp: Warp
    entries: dict[str, list[Entry]]


def read_form_page(
    form: Form, recognizer: Recognizer, model: Identity, grey: Grey, options: ReadOptions
) -> Reading:
    try:
        alignment, found = read_entries(form, recognizer, grey, options.top or 0)
    except NotFoundError as error:
        return Reading(status="unfamiliar", detail=str(error), fields={}, model=model)
    page, warp = alignment.page, alignment.warp
    entries = {name: [one._replace(attempt=None) for one in own] for name, own in found.items()}
    outline: Floats = warp(form.templates[page - 1].outline)
    return FormPage(
        status="ok",
        box=grey.frame.box(bounds(outline)),
        corners=grey.frame.points(outline),
        model=model,
        form_page=page,
        frame=grey.frame,
        warp=warp,
        entries=entries,
    )


def read_entries(
    form: Form, recognizer: Recognizer, grey: Grey, top: int = 0
) -> tuple[Alignment, dict[str, list[Entry]]]:
    """Raise `NotFoundError` if the picture shows no page of the form."""
    alignment = align(grey.image, form)
    excerpts = {
        name: Excerpt(
            zone, alignment.warp.view(grey.image, zone.window), alignment.blur * zone.window.zoom
        )
        for name, zone in form.on_page(alignment.page).items()
    }
    doubts = _out_of_place(excerpts, alignment.warp, grey)
    if alignment.doubt:
        doubts = dict.fromkeys(excerpts, alignment.doubt) | doubts
    entries = _Filling(form, alignment, recognizer, max(RANKED, top)).read(excerpts)
    return alignment, {
        name: [one._replace(doubt=doubts.get(name, one.doubt)) for one in own]
        for name, own in entries.items()
    }


def _out_of_place(excerpts: dict[str, Excerpt], warp: Warp, grey: Grey) -> dict[str, str]:
    """Return why some fields may not be where they are sought."""
    cut_off = {n for n, e in excerpts.items() if not warp.shows(grey.image, e.zone.insides).all()}
    astray = [n for n, e in excerpts.items() if n not in cut_off and e.found < _LEAST_FOUND]
    if len(astray) > _MOST_ASTRAY * len(excerpts):
        raise NotFoundError(
            f"it is like the form, but has other print round {', '.join(astray[:3])}"
        )
    missing = dict.fromkeys(astray, "the form's print round it is hidden or elsewhere")
    return missing | dict.fromkeys(cut_off, "it is not wholly in the picture")


@dataclass(frozen=True)
class _Filling:
    form: Form
    alignment: Alignment
    recognizer: Recognizer
    count: int

    def read(self, excerpts: dict[str, Excerpt]) -> dict[str, list[Entry]]:
        """Marks in the fields of the form's picture are print if the page has them too.

        Type and handwriting are judged apart. A page that has nothing else is that picture itself,
        and marks that read as different numbers have been filled in.
        """
        votes = [
            vote
            for each in excerpts.values()
            for vote in zip(each.zone.content.is_type, each.shared, strict=True)
        ]
        shared = [[is_shared for kind, is_shared in votes if kind == n] for n in (False, True)]
        are_print = [bool(own) and fmean(own) >= _SHARED for own in shared]
        if any(are_print) and not any(each.has_more for each in excerpts.values()):
            for doubt, trial in (None, [False, are_print[1]]), (_AS_PRINTED, [False, False]):
                entries = self._fields(excerpts, trial)
                written = [one for own in entries.values() for one in own if _is_written(one)]
                texts = {_plain_text(one) for one in written} - {None}
                if len(texts) > len(written) / 2:
                    return {name: _doubted(own, doubt) for name, own in entries.items()}
        return self._fields(excerpts, are_print)

    def _fields(
        self, excerpts: dict[str, Excerpt], are_print: list[bool]
    ) -> dict[str, list[Entry]]:
        return {
            name: self._field(each, np.where(each.zone.content.is_type, *are_print[::-1]))
            for name, each in excerpts.items()
        }

    def _field(self, excerpt: Excerpt, are_print: Bools) -> list[Entry]:
        zone, (ink, printed) = excerpt.zone, excerpt.erased(are_print)
        others = self.form.cells(self.alignment.page, without=zone)
        if zone.options.kind == "tick":
            ticks = read_ticks(zone, ink, printed, excerpt.grey, others)
            return [Entry(tick, tick.doubt) for tick in ticks]
        writing = Writing.find(zone, self.alignment.warp, ink, printed, others)
        return recognise(writing, self.recognizer, self.count)


def _is_written(entry: Entry) -> bool:
    return entry.content not in (None, Tick(False))


def _plain_text(entry: Entry) -> object:
    if isinstance(read := entry.content, Checked):
        return None if read.fault else read.words or read.transcript.best.text
    return id(entry)


def _doubted(entries: list[Entry], doubt: str | None) -> list[Entry]:
    return [one._replace(doubt=one.doubt or doubt) if _is_written(one) else one for one in entries]
