"""Labelled data brought to a model's form, ready to be learned from or judged on."""

import hashlib
import os
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from eigendigits.arrays import Array, Bools, Ints, Pixels, Size
from eigendigits.datasets import Dataset, Split, read_dataset
from eigendigits.datasets.dataset import from_arrays, label_names
from eigendigits.errors import BadValueError, DatasetError, EigenDigitsError, EigenDigitsWarning
from eigendigits.intake.form import Errors, Form, Prepared, load_pixels
from eigendigits.intake.ink import Finding
from eigendigits.intake.pictures import Pictures, one_picture
from eigendigits.model.fitted import Model


class Examples(NamedTuple):
    images: Pixels
    labels: Ints
    """Places in `classes`."""
    classes: tuple[str, ...]
    rows: Ints
    """Places in the data given."""
    odd: Bools
    """Which images the intake took for something other than one character."""

    def correct(self, model: Model) -> int:
        """Count the right answers of a model whose classes these begin with."""
        batch = Prepared(self.images, np.zeros(len(self.images), np.uint8), {}, single=False)
        return int(np.sum(model.answer(batch).choice == self.labels))

    def odd_classes(self) -> Bools:
        odd = np.bincount(self.labels, self.odd, len(self.classes))
        return odd > np.bincount(self.labels, minlength=len(self.classes)) / 4


def as_datasets(
    data: Any, labels: Any, default: Split, split: Split | None = None, size: Size | None = None
) -> list[Dataset]:
    """Accept a dataset's path or a list of them; or, with `labels`, the images themselves."""
    if isinstance(data, tuple) and len(data) == 2 and isinstance(data[0], np.ndarray):
        data, labels = data
    if labels is None:
        sources = data if isinstance(data, list | tuple) else [data]
        if not sources or not all(isinstance(s, str | os.PathLike | Dataset) for s in sources):
            raise BadValueError("give the path of a dataset, or images and their labels")
        return [
            source if isinstance(source, Dataset) else read_dataset(source, default, split, size)
            for source in sources
        ]
    if not isinstance(data, list | tuple) or not data:
        return [from_arrays("images", np.asarray(data), labels, size)]
    pictures = [one_picture(item, size or (0, 0)) for item in data]
    names = label_names(labels, len(data), "images")
    return [Dataset("images", pictures, names, np.arange(len(data)))]


def sized(form: Form, dataset: Dataset) -> Form:
    """Return the form with a size: its own, or else that of the first picture."""
    if form.size:
        return form
    try:
        height, width = load_pixels(dataset.pictures[0], longest=2048).shape[:2]
        if max(height, width) > 2048:
            raise BadValueError(f"is {height}×{width}; give a smaller size in the recipe")
    except EigenDigitsError as error:
        raise error.about(dataset.sources()[0]) from None
    return Form(size=(height, width), intake=form.intake)


def prepare(form: Form, dataset: Dataset, errors: Errors = "raise") -> Prepared:
    if dataset.skipped:
        _warn(f"skipped {dataset.skipped} hidden or stray files in {dataset.origin}")
    names = None if isinstance(dataset.pictures, np.ndarray) else dataset.sources()
    return form.prepare(Pictures(dataset.pictures, names=names), errors=errors)


def gather_examples(
    form: Form, datasets: Sequence[Dataset], per_class: int | None = None, known: Sequence[str] = ()
) -> Examples:
    """Join datasets, leaving out blank pictures. Classes are `known`, then new ones in order."""
    names = np.concatenate([dataset.known_labels() for dataset in datasets])
    places = Dataset("", np.zeros(len(names), np.uint8), names, np.arange(len(names)))
    wanted = np.isin(places.rows, places.first(per_class=per_class).rows)

    parts, start, offset = [], 0, 0
    for whole in datasets:
        chosen = wanted[start : start + len(whole)]
        dataset = whole if chosen.all() else whole.take(np.flatnonzero(chosen))
        if len(dataset):
            parts.append(_written(form, dataset, offset))
        start, offset = start + len(whole), offset + int(whole.rows.max()) + 1
    columns = zip(*parts, strict=True)
    images, names, rows, odd = parts[0] if len(parts) == 1 else map(np.concatenate, columns)

    distinct, inverse = np.unique(names, return_inverse=True)
    classes = (*known, *sorted(set(distinct.tolist()).difference(known), key=natural_order))
    labels = np.array([classes.index(name) for name in distinct])[inverse]
    return Examples(images, labels, classes, rows, odd)


def _written(form: Form, dataset: Dataset, offset: int) -> tuple[Array, Array, Array, Array]:
    images, findings, *_ = prepare(form, dataset)
    if (blank := findings == Finding.BLANK).any():
        if blank.all():
            raise DatasetError(
                f'no writing was found in {dataset.origin}; for other pictures use intake = "plain"'
            )
        _warn(f"left out {blank.sum()} blank pictures, such as {dataset.sources()[blank.argmax()]}")
        dataset = replace(dataset, pictures=images).take(np.flatnonzero(~blank))
        images, findings = images[~blank], findings[~blank]
    return images, dataset.known_labels(), dataset.rows + offset, findings == Finding.ODD


def natural_order(label: str) -> tuple[list[str | int], str]:
    """Sort s2 before s10."""
    pieces = re.split(r"([0-9]{1,18})", label)
    return [int(piece) if n % 2 else piece for n, piece in enumerate(pieces)], label


def fingerprint(images: Pixels, names: Sequence[str], earlier: str = "") -> str:
    digest = hashlib.sha256(f"{earlier}{images.shape}{list(names)}".encode())
    digest.update(np.ascontiguousarray(images).data)
    return digest.hexdigest()


def image_hashes(images: Pixels) -> list[str]:
    return [hashlib.sha256(image.tobytes()).hexdigest()[:12] for image in images]


def _warn(message: str) -> None:
    warnings.warn(message, EigenDigitsWarning, stacklevel=3)
