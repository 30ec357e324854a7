"""Finds the writing in the labelled fields of a form's copies, for a reader to learn from."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from eigendigits.errors import BadValueError, EigenDigitsError
from eigendigits.intake.batches import paginate
from eigendigits.intake.pages import Page
from eigendigits.intake.pictures import Pictures
from eigendigits.model.reader import Reader
from eigendigits.numerics.threads import map_threads
from eigendigits.progress import track
from eigendigits.reading.fields import Field
from eigendigits.reading.forms.page import read_entries
from eigendigits.reading.layouts import NotFoundError
from eigendigits.reading.picture import load_grey
from eigendigits.reading.recognise.attempt import Attempt
from eigendigits.training.examples import report_unreadable
from eigendigits.training.reader.form_labels import FormLabels, LabelledCopy
from eigendigits.training.reader.labelled import picture_digest


class FilledField(NamedTuple):
    attempt: Attempt
    field: Field
    label: str
    """For a grid, a table as `rows_of` takes it."""
    is_doubted: bool
    digest: str
    source: str


def filled_fields(reader: Reader, labels: FormLabels, skip_unreadable: bool) -> list[FilledField]:
    def find(file: Path) -> list[FilledField] | EigenDigitsError:
        try:
            return list(_in_file(reader, labels, file))
        except EigenDigitsError as error:
            return error.about(str(file))

    files = list(labels.files)
    found = list(track(map_threads(find, files), len(files), "Finding the fields"))
    failures = [each for each in found if isinstance(each, EigenDigitsError)]
    report_unreadable(failures, len(files), skip_unreadable)
    return [one for each in found if isinstance(each, list) for one in each]


def _in_file(reader: Reader, labels: FormLabels, file: Path) -> Iterator[FilledField]:
    """A copy's pages must follow one another, so that none gets the labels of another."""
    form, rows, pages = labels.form, labels.files[file], paginate(Pictures([file]))[0].items
    count = len(form.templates)
    if not all(row.page for row in rows) and len(pages) != count * len(rows):
        load_grey(pages[0])
        raise BadValueError(
            f"has {len(pages)} pages for {len(rows)} rows of labels; add a column named page"
        )
    for n, row in enumerate(rows):
        first = row.page - 1 if row.page else n * count
        for number, page in enumerate(pages[first : first + count], 1):
            grey = load_grey(page)
            with suppress(NotFoundError):
                alignment, entries = read_entries(form, reader.recipe.recognizer, grey)
                place = f"{file}, page {page.number}" if isinstance(page, Page) else str(file)
                for name, own in entries.items() if alignment.page == number else ():
                    if (attempt := own[0].attempt) and (label := _label(row, labels, name)):
                        field = form.zones[name].options.field
                        # A mask's marks may be printed, and must not be learned where none are.
                        has_marks = bool(field.format.mask.strip("9 ")) and not field.boxes
                        is_doubted = has_marks or any(entry.doubt for entry in own)
                        digest, source = picture_digest(grey), f"{place}, {name}"
                        yield FilledField(attempt, field, label, is_doubted, digest, source)


def _label(row: LabelledCopy, labels: FormLabels, name: str) -> str:
    texts = [row.texts.get(column, "") for column in labels.form.columns[name]]
    width = labels.form.zones[name].cells.shape[1]
    return "\n".join("\t".join(texts[n : n + width]) for n in range(0, len(texts), width))
