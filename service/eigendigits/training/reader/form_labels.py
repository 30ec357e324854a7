"""Filled copies of a form, with a labels file that has a column for each field."""

import os
from collections import defaultdict
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from eigendigits.datasets.dataset import check_count
from eigendigits.datasets.listing import FILE_COLUMNS, LISTINGS, file_finder
from eigendigits.datasets.spreadsheet import OPENING_LINES, first_existing, read_columns, read_rows
from eigendigits.errors import BadValueError, DatasetError, warn
from eigendigits.model.artifact import AnyModel
from eigendigits.model.registry import Folder, load_any, load_reader
from eigendigits.options import parse_options
from eigendigits.outputs import local_path
from eigendigits.reading.fields import ReadOptions
from eigendigits.reading.forms.fields import FormField
from eigendigits.reading.forms.form import Form
from eigendigits.reading.forms.store import open_form
from eigendigits.training.examples import listed
from eigendigits.training.reader.labelled import as_text
from eigendigits.training.reader.stated import stated_form

_TICKS = dict.fromkeys(["true", "yes", "x", "1", "\N{CHECK MARK}"], "true")
_TICKS |= dict.fromkeys(["false", "no", "0", ""], "false")


class LabelledCopy(NamedTuple):
    place: str
    page: int | None
    """The first of the copy, in a document that has several."""
    texts: dict[str, str]
    """By the spreadsheet's columns. Those that the labels file lacks are left out."""


class FormLabels(NamedTuple):
    origin: str
    form: Form
    files: dict[Path, list[LabelledCopy]]
    options: dict[str, Any]
    """The form file's name, and what it says of each field."""

    @property
    def ticks(self) -> set[str]:
        """The columns that hold true or false."""
        ticks = (name for name, zone in self.form.zones.items() if zone.options.kind == "tick")
        return {column for name in ticks for column in self.form.columns[name]}


def load_for(form: Folder | None, model: AnyModel | str | None, models: Folder | None) -> AnyModel:
    """Only a reader reads a form, so with one the default is that of `read`."""
    return load_reader(None, models) if form and model is None else load_any(model, models)


def read_form_labels(
    data: Any, labels: Any, options: Mapping[str, Any], limit: int | None, **unfit: object
) -> FormLabels:
    """`unfit` are options that mean nothing for a form. A sheet that `read` wrote will do."""
    form = open_form(location := str(parse_options(ReadOptions, options).form))
    check_count("limit", limit)
    if given := [name for name, value in unfit.items() if value is not None]:
        raise BadValueError(f"{given[0]} does not go with a form; make a labels file for each part")
    if labels is not None or not isinstance(data, str | os.PathLike):
        raise BadValueError("with a form, give a labels file, or the folder that has labels.csv")
    if (path := local_path(data)).is_dir():
        path = first_existing([path / name for name in LISTINGS])
    fields = {own: form.zones[name].options for name, each in form.columns.items() for own in each}
    file_column, has_pages, columns = _header(path, list(fields))
    names = [file_column, *["page"] * has_pages, *columns.values()]
    find, files = file_finder(path.parent, None), defaultdict[Path, list[LabelledCopy]](list)
    for place, (file, *cells) in islice(read_columns(path, names), limit):
        page = cells.pop(0) if has_pages else ""
        try:
            found = find(file)
            if page and not page.isdecimal():
                raise BadValueError(f"has the page {page[:20]!r}, which is no number")
        except BadValueError as error:
            raise DatasetError(f"{place}, {error}") from None
        pairs = zip(columns, cells, strict=True)
        texts = {own: _label(cell, fields[own], f"{place}, {own},") for own, cell in pairs}
        files[found].append(LabelledCopy(place, int(page) if page else None, texts))
    if not files:
        raise DatasetError(f"{path} has a header and no files")
    return FormLabels(str(path), form, dict(files), stated_form(form, Path(location).name))


def _header(path: Path, wanted: list[str]) -> tuple[str, bool, dict[str, str]]:
    """Return the column of files, whether there is one of pages, and each field's."""
    for _, cells in islice(read_rows(path), OPENING_LINES):
        header = [cell.strip().lower() for cell in cells]
        if not (file := next((name for name in (*FILE_COLUMNS, "source") if name in header), None)):
            continue
        spellings = {own: (f"field {own.lower()}", own.lower()) for own in wanted}
        found = {
            own: name for own, names in spellings.items() for name in names[::-1] if name in header
        }
        if not found:
            raise DatasetError(f"{path} has no column for a field, such as {wanted[0]}")
        if missing := [own for own in wanted if own not in found]:
            warn(f"{path} has no column for {listed(missing)}")
        return file, "page" in header and "page" not in found.values(), found
    raise DatasetError(f"{path} needs a header with the column file, and one for each field")


def _label(cell: str, options: FormField, place: str) -> str:
    if options.kind == "text":
        return " ".join(cell.split())
    if options.kind == "tick":
        if cell.lower() not in _TICKS:
            raise DatasetError(f"{place} has {cell[:20]!r}; expected true or false")
        return _TICKS[cell.lower()]
    mask = options.field.format.mask.replace(" ", "")
    is_shortened = mask.isdigit() and cell.isdigit()  # by a spreadsheet, of its leading zeros
    return as_text(cell.zfill(len(mask)) if is_shortened else cell, options.field, place)
