"""Labelled data as model-ready images, to be learned from or judged on."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from eigendigits.arrays import Array, Bools, Ints, Pixels, Size, objects_as_list
from eigendigits.datasets import Dataset, Split, read_dataset
from eigendigits.datasets.dataset import from_arrays
from eigendigits.datasets.labels import label_names, natural_order
from eigendigits.errors import (
    BadValueError,
    DatasetError,
    EigenDigitsError,
    warn,
)
from eigendigits.intake.ink import Finding
from eigendigits.intake.pictures import Pictures, one_picture
from eigendigits.intake.preprocess import ImageSettings, Prepared, load_pixels
from eigendigits.model.answers import Answers
from eigendigits.model.fitted import Model

_MOST_LISTED = 100


class Examples(NamedTuple):
    images: Pixels
    labels: Ints
    """Indices into `classes`."""
    classes: tuple[str, ...]
    rows: Ints
    """Indices into the data that was given."""
    odd: Bools
    """Which images the intake took for something other than one character."""
    writers: Ints
    """A number for each writer that the data names; −1 where it does not."""

    def answers(self, model: Model) -> Answers:
        findings = np.zeros(len(self.images), np.uint8)
        return model.answer(Prepared(self.images, findings, {}, single=False))

    def correct(self, model: Model) -> int:
        """Count the right answers of a model whose classes these begin with."""
        return int(np.sum(self.answers(model).choice == self.labels))

    def odd_classes(self) -> Bools:
        odd = np.bincount(self.labels, self.odd, len(self.classes))
        return odd > np.bincount(self.labels, minlength=len(self.classes)) / 4


def as_datasets(
    data: Any,
    labels: Any,
    default: Split,
    split: Split | None = None,
    size: Size | None = None,
    limit: int | None = None,
) -> list[Dataset]:
    """Accept a dataset's path or a list of them; or, with `labels`, the images themselves."""
    if isinstance(data, tuple) and len(data) == 2 and isinstance(data[0], np.ndarray):
        data, labels = data
    data = objects_as_list(data)
    if labels is None:
        sources = data if isinstance(data, list | tuple) else [data]
        if not sources or not all(isinstance(s, str | os.PathLike | Dataset) for s in sources):
            raise BadValueError("give the path of a dataset, or images and their labels")
        return [
            source.first(limit)
            if isinstance(source, Dataset)
            else read_dataset(source, default, split, size, limit)
            for source in sources
        ]
    if not isinstance(data, list | tuple) or not data:
        return [from_arrays("images", np.asarray(data), labels, size).first(limit)]
    pictures = [one_picture(item, size or (0, 0)) for item in data]
    names = label_names(labels, len(data), "images")
    return [Dataset("images", pictures, names, np.arange(len(data))).first(limit)]


def sized(settings: ImageSettings, dataset: Dataset) -> ImageSettings:
    """Return the settings with a size: its own, or else that of the first readable picture."""
    if settings.size:
        return settings
    failures = []
    for row, (picture, source) in enumerate(zip(dataset.pictures, dataset.sources(), strict=True)):
        try:
            height, width = load_pixels(picture, longest=2048).shape[:2]
        except EigenDigitsError as error:
            failures.append(error.about(source, row))
            continue
        if max(height, width) > 2048:
            raise BadValueError(f"{source} is {height}×{width}; give a smaller size in the recipe")
        return ImageSettings(size=(height, width), intake=settings.intake)
    raise _unreadable(failures, "no picture can be read")


def prepare(settings: ImageSettings, dataset: Dataset) -> Prepared:
    """Return model-ready images. Those that cannot be read are blank, and among the `failures`."""
    if dataset.ignored:
        warn(f"skipped {dataset.skipped} hidden or stray files: {listed(dataset.ignored)}")
    names = None if isinstance(dataset.pictures, np.ndarray) else dataset.sources()
    return settings.prepare(Pictures(dataset.pictures, names=names), errors="inline")


def prepare_readable(
    settings: ImageSettings, datasets: Sequence[Dataset], skip_unreadable: bool
) -> list[tuple[Dataset, Prepared]]:
    """Prepare each dataset, naming every unreadable picture in one error, or else in warnings."""
    batches = [prepare(settings, dataset) for dataset in datasets]
    failures = [error for batch in batches for error in batch.failures.values()]
    report_unreadable(failures, sum(map(len, datasets)), skip_unreadable)
    prepared = []
    for dataset, batch in zip(datasets, batches, strict=True):
        if not batch.failures:
            prepared.append((dataset, batch))
        elif len(kept := np.delete(np.arange(len(dataset)), list(batch.failures))):
            rest = batch._replace(images=batch.images[kept], findings=batch.findings[kept])
            prepared.append((dataset.take(kept), rest._replace(failures={})))
    return prepared


def report_unreadable(failures: Sequence[EigenDigitsError], total: int, skip: bool) -> None:
    if len(failures) == total:
        raise _unreadable(failures, "no picture can be read")
    if failures and not skip:
        raise _unreadable(failures, "--skip-unreadable (skip_unreadable=True) goes on without them")
    for error in failures:
        warn(f"skipped: {error}")


def _unreadable(failures: Sequence[EigenDigitsError], ending: str) -> EigenDigitsError:
    return type(failures[0])("; ".join([*map(str, failures), ending]), failures[0].index)


def listed(items: Sequence[object]) -> str:
    """Join items for a message, which a long list would swamp."""
    more = f" and {len(items) - _MOST_LISTED:,} more" if len(items) > _MOST_LISTED else ""
    return ", ".join(map(str, items[:_MOST_LISTED])) + more


def gather_examples(
    settings: ImageSettings,
    datasets: Sequence[Dataset],
    per_class: int | None = None,
    known: Sequence[str] = (),
    skip_unreadable: bool = False,
) -> Examples:
    """Join datasets, leaving out blank pictures. Classes are `known`, then new ones in order."""
    names = np.concatenate([dataset.known_labels() for dataset in datasets])
    places = Dataset("", np.zeros(len(names), np.uint8), names, np.arange(len(names)))
    wanted = np.isin(places.rows, places.first(per_class=per_class).rows)

    chosen, start = [], 0
    for dataset in joined(datasets):
        if (own := wanted[start : start + len(dataset)]).any():
            chosen.append(dataset if own.all() else dataset.take(np.flatnonzero(own)))
        start += len(dataset)
    parts = [_without_blanks(*pair) for pair in prepare_readable(settings, chosen, skip_unreadable)]
    columns = zip(*parts, strict=True)
    images, names, rows, odd, writers = (
        parts[0] if len(parts) == 1 else map(np.concatenate, columns)
    )

    distinct, inverse = np.unique(names, return_inverse=True)
    classes = (*known, *sorted(set(distinct.tolist()).difference(known), key=natural_order))
    labels = np.array([classes.index(name) for name in distinct])[inverse]
    numbers = np.where(writers == "", -1, np.unique(writers, return_inverse=True)[1])
    return Examples(images, labels, classes, rows, odd, numbers)


def joined(datasets: Sequence[Dataset]) -> Iterator[Dataset]:
    """Number each dataset's rows after those of the one before."""
    first_row = 0
    for dataset in datasets:
        yield replace(dataset, first_row=first_row)
        first_row += int(dataset.rows.max()) + 1


def _without_blanks(dataset: Dataset, batch: Prepared) -> tuple[Array, ...]:
    images, findings, writers = batch.images, batch.findings, dataset.writer_names()
    if (blank := findings == Finding.BLANK).any():
        if blank.all():
            raise DatasetError(
                f'no writing was found in {dataset.origin}; for other pictures use intake = "plain"'
            )
        sources = np.array(dataset.sources())[blank].tolist()
        warn(f"left out {blank.sum()} blank pictures: {listed(sources)}")
        dataset = replace(dataset, pictures=images).take(np.flatnonzero(~blank))
        images, findings, writers = images[~blank], findings[~blank], writers[~blank]
    return (
        images,
        dataset.known_labels(),
        dataset.rows + dataset.first_row,
        findings == Finding.ODD,
        writers,
    )


def fingerprint(images: Pixels, names: Sequence[str], earlier: str = "") -> str:
    digest = hashlib.sha256(f"{earlier}{images.shape}{list(names)}".encode())
    digest.update(np.ascontiguousarray(images).data)
    return digest.hexdigest()


def image_hashes(images: Pixels) -> list[str]:
    return [hashlib.sha256(image.tobytes()).hexdigest()[:12] for image in images]
