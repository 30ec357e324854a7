"""Measures a reader on pictures whose texts are known."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from operator import add
from typing import Any

import numpy as np

from eigendigits.arrays import Bools
from eigendigits.datasets import Dataset
from eigendigits.errors import warn
from eigendigits.model.reader import Reader
from eigendigits.reading.fields import Field, ReadOptions
from eigendigits.reading.layouts import NotFoundError
from eigendigits.reading.picture import Grey
from eigendigits.reading.results import Reading
from eigendigits.training import scores
from eigendigits.training.examples import listed
from eigendigits.training.outcomes import Measured, Outcomes
from eigendigits.training.reader.characters import Characters
from eigendigits.training.reader.form_labels import FormLabels
from eigendigits.training.reader.labelled import Labelled, map_pictures, picture_digest, rows_of
from eigendigits.training.reader.stated import stated


@dataclass(frozen=True, repr=False)
class ReaderEvaluation(Measured):
    """Its unit is a text: with a grid, each cell has a row of `dataset` and a reading."""

    model: Reader
    field: Field
    dataset: Dataset
    readings: list[Reading]
    """The cells of a table that was missed, or has another shape, get the reading of the whole."""
    places: list[str]
    """Where in its picture each is, such as ", row 2, column 3"."""
    seconds: float
    """The CPU time to read, without decoding the files."""
    caveats: list[str]
    unreadable: int = 0
    against: "ReaderEvaluation | None" = None
    threshold: float | None = None
    target_error: float | None = None
    columns: Sequence[str] = ()
    """For a form, the field that each is in."""
    form: FormLabels | None = None

    @cached_property
    def outcomes(self) -> Outcomes:
        return Outcomes(
            self.model.identity,
            self.dataset.indices().tolist(),
            list(map(add, self.dataset.sources(), self.places)),
            self.dataset.known_labels().tolist(),
            [
                (reading.as_cell or "") if reading.cells is None else None
                for reading in self.readings
            ],
            [reading.confidence for reading in self.readings],
            [reading.status for reading in self.readings],
            self.field.format.key,
        )

    @cached_property
    def characters(self) -> Characters:
        """Texts are compared as they are for being right, and a tick has no characters."""
        key, ticks = self.outcomes.key, self.form.ticks if self.form else ()
        texts = zip_longest(self.outcomes.truths, self.outcomes.answers, self.columns)
        return Characters.of(
            (key(truth), key(read or "")) for truth, read, column in texts if column not in ticks
        )

    @property
    def character_error_rate(self) -> float:
        return self.characters.error_rate

    @property
    def options(self) -> dict[str, Any]:
        """What the pictures were read with."""
        return (self.form.options if self.form else stated(self.field)) | {
            "threshold": self.cut_off
        }

    @property
    def cut_off(self) -> float:
        return self.model.recipe.trust.least_ok if self.threshold is None else self.threshold

    @property
    def acceptable(self) -> Bools:
        return np.array([bool(reading.text and not reading.detail) for reading in self.readings])

    @property
    def rated(self) -> Bools:
        return np.array([reading.confidence is not None for reading in self.readings])

    def _own_figures(self) -> dict[str, Any]:
        rows = self.dataset.rows
        tables = scores.tally(~np.isin(np.unique(rows), rows[~self.right]))
        figures = {"options": self.options} | self.characters.summary()
        if self.columns:
            own = {name: np.equal(self.columns, name) for name in dict.fromkeys(self.columns)}
            by_field = {name: scores.tally(self.right[chosen]) for name, chosen in own.items()}
            figures |= {"copies": tables, "by_field": by_field}
        return figures | ({"tables": tables} if self.field.grid else {})


def evaluate_reader(
    reader: Reader,
    labelled: Labelled,
    skip_unreadable: bool,
    against: Reader | None,
    threshold: float | None,
) -> ReaderEvaluation:
    evaluation, readable = _measure(reader, labelled, skip_unreadable, threshold)
    if against:
        rival, _ = _measure(
            against, labelled._replace(dataset=readable), skip_unreadable, threshold
        )
        evaluation = replace(evaluation, against=rival, caveats=evaluation.caveats + rival.caveats)
    for caveat in evaluation.caveats:
        warn(caveat)
    return evaluation


def _measure(
    reader: Reader, labelled: Labelled, skip_unreadable: bool, threshold: float | None
) -> tuple[ReaderEvaluation, Dataset]:
    """Also return the pictures that could be read."""
    field, options = labelled.field, ReadOptions(labelled.field, threshold=threshold)
    reader.warm()  # so that compiling is not timed

    def read(grey: Grey) -> tuple[Reading, float, str]:
        start = time.thread_time()
        return reader.pipeline.read(grey, options), time.thread_time() - start, picture_digest(grey)

    given = labelled.dataset
    dataset, results = map_pictures(read, given, skip_unreadable, f"Reading with {reader.identity}")
    pages, seconds, digests = zip(*results, strict=True)
    found = [
        (n, text, cell, f", row {row}, column {column}" if field.grid else "")
        for n, (page, label) in enumerate(zip(pages, dataset.known_labels().tolist(), strict=True))
        for row, column, text, cell in _cells(page, rows_of(label))
    ]
    rows, texts, readings, places = map(list, zip(*found, strict=True))
    caveats = []
    if set(digests).intersection(reader.record.data.samples):
        caveats.append(
            f"{reader.identity} was trained on these pictures, so the figures flatter it"
        )
    if field.grid and (missed := _missed(pages, dataset)):
        caveats.append(f"{len(missed):,} tables count as wrong in every cell: {listed(missed)}")
    marked = sum(not reading.text.isdigit() for reading in readings if reading.text)
    if labelled.has_no_marks and marked > len(readings) / 10:
        caveats.append(
            f"{marked:,} readings have marks and no label has; if the labels leave marks out, "
            "add --format digits"
        )
    cells = replace(dataset.take(np.array(rows)), labels=np.array(texts))
    figures = sum(seconds), caveats, len(given) - len(dataset)
    return ReaderEvaluation(
        reader, field, cells, readings, places, *figures, None, threshold
    ), dataset


def _missed(pages: Sequence[Reading], dataset: Dataset) -> list[str]:
    missed = []
    for page, label, source in zip(pages, dataset.known_labels(), dataset.sources(), strict=True):
        rows, cells = rows_of(label), page.cells
        found, wanted = cells and (len(cells), len(cells[0])), (len(rows), len(rows[0]))
        if found != wanted:
            missed.append(
                f"{source} ({NotFoundError.other_shape(found, wanted) if found else page.detail})"
            )
    return missed


def _cells(page: Reading, truth: list[list[str]]) -> Iterator[tuple[int, int, str, Reading]]:
    """Yield each text's row and column, from 1, with its reading."""
    cells = page.cells if list(map(len, page.cells or ())) == list(map(len, truth)) else None
    for row, texts in enumerate(truth):
        for column, text in enumerate(texts):
            yield row + 1, column + 1, text, cells[row][column] if cells else page
