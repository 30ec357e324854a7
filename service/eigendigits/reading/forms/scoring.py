"""The last stages for a copy of a form: its checks, and a reading for each field."""

from dataclasses import replace

from msgspec import structs

from eigendigits.identity import Identity
from eigendigits.reading.checks import Checked
from eigendigits.reading.confidence import Case, Scorer, TextCalibration, rounded
from eigendigits.reading.fields import ReadOptions
from eigendigits.reading.forms.constraints import constrained
from eigendigits.reading.forms.copies import Copy, Group
from eigendigits.reading.forms.form import Form
from eigendigits.reading.forms.page import FormPage
from eigendigits.reading.forms.recognise import Entry
from eigendigits.reading.forms.ticks import Tick
from eigendigits.reading.forms.zone import Zone
from eigendigits.reading.layouts import Cells
from eigendigits.reading.recognise.recognizer import TINY
from eigendigits.reading.results import DOUBTED, Reading
from eigendigits.reading.wholes import whole_of


def score_copy(group: Group, form: Form, trust: TextCalibration, options: ReadOptions) -> Copy:
    pages = {page.form_page: page for page in group.values() if isinstance(page, FormPage)}
    first = next(iter(group.values()))
    if not pages:
        return Copy(first, list(group))
    found = {
        name: [_calibrated(entry, form.zones[name], trust) for entry in own]
        for page in pages.values()
        for name, own in page.entries.items()
    }
    entries = constrained(found, form)
    fields = {
        name: _field(zone, page, entries[name], trust, options)
        if (page := pages.get(zone.options.page))
        else _missing(zone, first.model)
        for name, zone in form.zones.items()
    }
    parts = Reading(status="ok", fields=fields, model=first.model).parts
    copy = _as_page(first)
    whole = whole_of(parts, first, "fields")
    copy.fields, copy.status, copy.detail = fields, whole.status, whole.detail
    copy.confidence = whole.confidence
    numbers = range(1, len(form.templates) + 1)
    if len(numbers) > 1:
        copy.preview = None
        copy.pages = [_as_page(pages[n]) if n in pages else _lost(n, copy.model) for n in numbers]
        if lost := [str(page.detail) for page in copy.pages if page.status != "ok"]:
            copy.status, copy.detail = "uncertain", "; ".join(lost)
            copy.confidence = min(copy.confidence or 0, DOUBTED)
    places = {id(page): place for place, page in group.items()}
    return Copy(rounded(copy), [places.get(id(pages.get(number))) for number in numbers])


def _layout(entry: Entry, zone: Zone) -> Cells:
    return replace(zone.cells, is_table=not entry.in_boxes)


def _calibrated(entry: Entry, zone: Zone, trust: TextCalibration) -> Entry:
    """The other texts share what the likeliest leaves, in their own proportions."""
    if not (isinstance(content := entry.content, Checked) and content.transcript.hypotheses):
        return entry
    best, *others = content.transcript.hypotheses
    chance = trust.confidence(
        best.probability, Case.of(_layout(entry, zone), zone.options.field.allowed)
    )
    scale = min((1 - chance) / (1 - best.probability + TINY), chance / (best.probability + TINY))
    ranked = [one._replace(probability=scale * one.probability) for one in others]
    read = content.transcript._replace(hypotheses=[best._replace(probability=chance), *ranked])
    return entry._replace(content=content._replace(transcript=read))


def _as_page(page: Reading) -> Reading:
    kept = "status", "box", "corners", "page", "size", "preview", "model"
    return Reading(**{key: getattr(page, key) for key in kept})


def _lost(number: int, model: Identity) -> Reading:
    return Reading(status="unfamiliar", detail=f"page {number} of the form is missing", model=model)


def _missing(zone: Zone, model: Identity) -> Reading:
    whole, (rows, columns) = _lost(zone.options.page, model), zone.cells.shape
    if zone.options.field.grid:
        whole.cells = [[replace(whole) for _ in range(columns)] for _ in range(rows)]
    return whole


def _field(
    zone: Zone, page: FormPage, entries: list[Entry], trust: TextCalibration, options: ReadOptions
) -> Reading:
    own = zone.options
    threshold = options.threshold if own.threshold is None else own.threshold
    asked = structs.replace(options, field=own.field, form=None, threshold=threshold)
    scorer, corners = Scorer(trust, page.model, page.frame, asked), page.warp(zone.cells.corners)
    readings = [_cell(entry, zone, scorer) for entry in entries]
    whole, columns = readings[0], zone.cells.shape[1]
    if own.field.grid:
        for cell, outline in zip(readings, corners.reshape(-1, 4, 2), strict=True):
            scorer.place(cell, outline)
        whole = whole_of(readings, whole, "cells")
        whole.cells = [readings[n : n + columns] for n in range(0, len(readings), columns)]
    scorer.place(whole, replace(zone.cells, corners=corners).outline)
    whole.page = page.page
    return whole


def _cell(entry: Entry, zone: Zone, scorer: Scorer) -> Reading:
    content, reading = entry.content, scorer.empty()
    if isinstance(content, Tick):
        reading.status, reading.kind, reading.value = "ok", "tick", content.is_ticked
    elif content:
        reading = scorer.text(_layout(entry, zone), content, is_calibrated=True)
    is_empty = content in (None, Tick(False))
    required = "it is required, and empty" if zone.options.required and is_empty else None
    if doubt := entry.doubt or required:
        reading.status = "ok" if reading.status == "blank" else reading.status
        reading.doubt(doubt)
        reading.cap_confidence()
    return reading
