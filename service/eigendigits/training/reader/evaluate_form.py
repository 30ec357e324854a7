"""Measures a reader on filled copies of a form, field by field."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eigendigits.datasets import Dataset
from eigendigits.errors import DatasetError, EigenDigitsError, warn
from eigendigits.intake.batches import paginate
from eigendigits.intake.pictures import Picture, Pictures
from eigendigits.model.reader import Reader
from eigendigits.reading.fields import Field, ReadOptions
from eigendigits.reading.forms.copies import Copy
from eigendigits.reading.forms.form import Form
from eigendigits.reading.recognise.format import Format
from eigendigits.reading.results import Reading
from eigendigits.training.examples import listed, report_unreadable
from eigendigits.training.reader.evaluate import ReaderEvaluation
from eigendigits.training.reader.form_labels import FormLabels, LabelledCopy


class _Cell(NamedTuple):
    copy: int
    column: str
    picture: Picture
    place: str
    truth: str
    reading: Reading


def evaluate_form(
    reader: Reader,
    labels: FormLabels,
    skip_unreadable: bool,
    against: Reader | None,
    threshold: float | None,
) -> ReaderEvaluation:
    evaluation = _measure(reader, labels, skip_unreadable, threshold)
    for caveat in evaluation.caveats:
        warn(caveat)
    rival = _measure(against, labels, skip_unreadable, threshold) if against else None
    return replace(evaluation, against=rival)


def _measure(
    reader: Reader, labels: FormLabels, skip_unreadable: bool, threshold: float | None
) -> ReaderEvaluation:
    files, form, options = list(labels.files), labels.form, ReadOptions(threshold=threshold)
    reader.warm()  # so that compiling is not timed
    start = time.process_time()
    pages, origins = paginate(Pictures(files))
    readings = list(reader.pipeline.read_pages(pages, options, "inline", form=form))
    failures: dict[int, EigenDigitsError] = {
        origin: page.error for origin, page in zip(origins, readings, strict=True) if page.error
    }
    report_unreadable(list(failures.values()), len(files), skip_unreadable)
    cells, missed, count = list[_Cell](), [], 0
    for origin, file in enumerate(files):
        first, stop = np.searchsorted(origins, [origin, origin + 1]).tolist()
        copies = reader.pipeline.copies(readings[first:stop], origins[first:stop], options, form)
        for label, copy in (
            () if origin in failures else _paired(labels.files[file], [*copies], file)
        ):
            cells += _cells(count, label, copy, list(pages.items[first:stop]), file, form)
            missed += [f"{file} ({copy.reading.detail})"] * (not copy.reading.fields)
            count += 1
    rows, columns, pictures, places, truths, found = map(list, zip(*cells, strict=True))
    caveats = [f"{len(missed):,} pages count as wrong in every field: {listed(missed)}"] * bool(
        missed
    )
    dataset = Dataset(labels.origin, pictures, np.array(truths), np.array(rows))
    figures = time.process_time() - start, caveats, len(failures)
    return ReaderEvaluation(
        reader,
        Field(),
        dataset,
        found,
        places,
        *figures,
        threshold=threshold,
        columns=columns,
        form=labels,
    )


def _paired(
    labels: list[LabelledCopy], copies: list[Copy], file: Path
) -> Iterator[tuple[LabelledCopy, Copy]]:
    """Without their pages, the rows of a file are for its copies in turn."""
    by_page = {copy.reading.page or 1: copy for copy in copies}
    if not all(label.page for label in labels):
        copies = copies if len(copies) == len(labels) else [c for c in copies if c.reading.fields]
        if len(copies) != len(labels):
            raise DatasetError(
                f"{labels[0].place}: {file} has {len(copies)} copies of the form, and there are "
                f"{len(labels)} rows for it; add a column named page, with the first of each copy"
            )
        yield from zip(labels, copies, strict=True)
        return
    for label in labels:
        if label.page not in by_page:
            raise DatasetError(f"{label.place}: no copy begins on page {label.page} of {file}")
        yield label, by_page[label.page]


def _cells(
    number: int, label: LabelledCopy, copy: Copy, pages: list[Picture], file: Path, form: Form
) -> Iterator[_Cell]:
    """The fields of a page that is not the form get the reading of the whole."""
    whole = replace(copy.reading, cells=[], corners=None)
    for name, columns in form.columns.items():
        options, field = form.zones[name].options, (whole.fields or {}).get(name)
        place = copy.places[options.page - 1] if field else None
        page = pages[copy.first if place is None else place]
        where = "" if page is file else f", {file.name}, page {(place or copy.first) + 1}"
        parts = (field.parts or [field]) if field and place is not None else [whole] * len(columns)
        for column, part in zip(columns, parts, strict=True):
            if (truth := label.texts.get(column)) is not None:
                truth = part.text or "" if _says(part, truth, options.field.format) else truth
                yield _Cell(number, column, page, f"{where}, {column}", truth, part)


def _says(reading: Reading, label: str, format: Format) -> bool:
    """Say whether a label is the reading's text spelled otherwise, as 8 is for the number 008."""
    if not reading.text or reading.kind:
        return False
    text, label = format.key(reading.text), format.key(label)
    with suppress(InvalidOperation):
        return Decimal(text) == Decimal(label) if format.has_value else text == label
    return False
