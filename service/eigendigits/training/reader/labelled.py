"""The user's own pictures of numbers, with their texts: to learn from, or to be judged on."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from eigendigits.datasets import Dataset, Split, read_dataset
from eigendigits.datasets.spreadsheet import TABLE_SUFFIXES, as_typed, first_existing, read_rows
from eigendigits.errors import BadValueError, DatasetError, EigenDigitsError
from eigendigits.intake.batches import paginate
from eigendigits.intake.pictures import Picture, Pictures, one_picture
from eigendigits.model.fitted import Model
from eigendigits.numerics.threads import map_threads
from eigendigits.options import parse_options
from eigendigits.progress import track
from eigendigits.reading.fields import READING_ONLY, Field, ReadOptions
from eigendigits.reading.picture import FLAT_SIZE, Grey, load_grey
from eigendigits.reading.recognise.notation import as_read, typed_symbols
from eigendigits.training.examples import report_unreadable

T = TypeVar("T")

_NO_NUMBER = re.compile(r"[^\W\d]|\A\D*\Z")  # a cell with a letter, or without a digit


class Labelled(NamedTuple):
    dataset: Dataset
    """Each label is a text or, with a grid, a table: see `rows_of`."""
    field: Field

    @property
    def texts(self) -> list[str]:
        labels = self.dataset.known_labels().tolist()
        return [text for label in labels for row in rows_of(label) for text in row]

    @property
    def has_no_marks(self) -> bool:
        return all(text.isdigit() for text in self.texts if text)


def rows_of(label: str) -> list[list[str]]:
    """A label has a line for each row, and tabs between cells. A lone text is a table of one."""
    return [row.split("\t") for row in label.split("\n")]


def read_labelled(
    data: Any,
    labels: Any,
    options: Mapping[str, Any],
    default: Split,
    split: Split | None = None,
    limit: int | None = None,
    per_class: int | None = None,
) -> Labelled:
    """Accept a folder with labels.csv or a list of such; or, with `labels`, pictures themselves."""
    field = parse_options(Field, options)
    if given := [name for name in READING_ONLY if getattr(field, name)]:
        raise BadValueError(
            f"{given[0]} is only for reading; a label is a number, or a whole table"
        )
    if labels is None:
        paths = data if isinstance(data, list | tuple) else [data]
        if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
            raise BadValueError("give a folder with labels.csv, or pictures and their texts")
        parts = [read_dataset(path, default, split, limit=limit, as_text=True) for path in paths]
        dataset, labels = parts[0], [label for part in parts for label in _labels(part, field)]
        if parts[1:]:
            pictures = [picture for part in parts for picture in part.pictures]
            dataset = Dataset(dataset.origin, pictures, None, np.arange(len(pictures)))
    else:
        pictures = [one_picture(item, FLAT_SIZE) for item in data]
        if not 0 < len(pictures) == len(labels):
            raise BadValueError(f"there are {len(pictures)} pictures and {len(labels)} texts")
        dataset = Dataset("pictures", pictures, None, np.arange(len(pictures))).first(limit)
    texts = [
        _as_table(label, field, source) if field.grid else as_text(label, field, source)
        for label, source in zip(labels, dataset.sources(), strict=False)
    ]
    return Labelled(replace(dataset, labels=np.array(texts)).first(None, per_class), field)


def refuse_options(options: Mapping[str, Any], model: Model) -> None:
    parse_options(ReadOptions, options)
    if given := [name for name, value in options.items() if value is not None]:
        raise BadValueError(
            f"{given[0]} is for a reader, and {model.identity} is none; add --model numbers"
        )


def load_labelled(picture: Picture) -> Grey:
    """Load a picture, or a document of one page."""
    page, *others = paginate(Pictures([picture]))[0].items
    if others:
        raise BadValueError(f"has {1 + len(others):,} pages, but a label is for one; split it")
    return load_grey(page)


def map_pictures(
    work: Callable[[Grey], T], dataset: Dataset, skip_unreadable: bool, description: str
) -> tuple[Dataset, list[T]]:
    """Return the pictures that can be read, and the work's result on each. Name all the others."""
    sources = dataset.sources()

    def attempt(row: int) -> T | EigenDigitsError:
        try:
            return work(load_labelled(dataset.pictures[row]))
        except EigenDigitsError as error:
            return error.about(sources[row], row)

    outcomes = list(track(map_threads(attempt, range(len(dataset))), len(dataset), description))
    failures = [outcome for outcome in outcomes if isinstance(outcome, EigenDigitsError)]
    report_unreadable(failures, len(outcomes), skip_unreadable)
    kept = {
        n: result for n, result in enumerate(outcomes) if not isinstance(result, EigenDigitsError)
    }
    return dataset.take(np.array(list(kept))), list(kept.values())


def picture_digest(grey: Grey) -> str:
    return hashlib.sha256(grey.image.tobytes()).hexdigest()[:12]


def _labels(dataset: Dataset, field: Field) -> Iterable[Any]:
    """Return a listing's texts or, for tables without one, the table beside each picture."""
    if dataset.labels is not None and (dataset.table_rows is not None or not field.grid):
        return dataset.labels
    if not field.grid:
        raise DatasetError(f"{dataset.origin} needs a labels.csv with the columns file and text")
    return map(_table_beside, map(Path, dataset.sources()))


def _table_beside(picture: Path) -> list[list[str]]:
    file = first_existing([picture.with_suffix(suffix) for suffix in TABLE_SUFFIXES])
    rows = read_rows(file, keep_empty=True)
    return [[as_typed(cell, f"{file}, line {line}") for cell in row] for line, row in rows]


def as_text(label: object, field: Field, source: str) -> str:
    """Return a label as a reading of it would give it: without filler, units and the like."""
    text = as_read(str(label))
    if symbols := typed_symbols(text):
        meaning = field.allowed.meaning(symbols, "")
        text = meaning.text if meaning.is_usual or not field.format.has_value else text
    if text and (cause := field.format.fault(text)):
        raise DatasetError(f"{source} has the text {str(label)[:50]!r}, which {cause}")
    return text


def _as_cell(label: str, field: Field, source: str) -> str:
    is_number = typed_symbols(as_read(label)) or not _NO_NUMBER.search(label)
    return as_text(label, field, source) if is_number else ""


def _as_table(label: str | Iterable[Iterable[object]], field: Field, source: str) -> str:
    """Accept rows of cells, or a text such as 53./6.. that has a character for each cell."""
    cells = label.split("/") if isinstance(label, str) else np.asarray(label, object)
    # pandas makes floats of whole numbers in a column that has an empty cell.
    typed = [[f"{c:.15g}" if isinstance(c, float) else str(c) for c in row] for row in cells]
    shape = len(typed), max(map(len, typed), default=0)
    wanted = field.grid and field.grid.shape
    if any(len(row) < shape[1] for row in typed) or wanted not in (None, shape) or not shape[1]:
        size = "{}x{} cells".format(*wanted) if wanted else "rows of one length"
        raise DatasetError(f"{source} has a label that is no table of {size}")
    return "\n".join("\t".join(_as_cell(cell, field, source) for cell in row) for row in typed)
