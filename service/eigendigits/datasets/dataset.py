"""A dataset in memory, and what its readers share."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from eigendigits.arrays import Array, Ints, Pixels, Size
from eigendigits.datasets.labels import label_names
from eigendigits.datasets.packed import Packed
from eigendigits.errors import BadValueError, DatasetError, EigenDigitsError
from eigendigits.intake.arrays import as_batch, grey_levels
from eigendigits.intake.pictures import Picture

_WRITER = re.compile(r"[/\\](w[0-9]+)-[^/\\]*$")


@dataclass(frozen=True)
class Dataset:
    origin: str
    pictures: Pixels | Sequence[Picture]
    labels: Array | None
    """Strings, or None where the data has no labels."""
    rows: Ints
    """Each picture's place in the whole dataset, in file order."""
    ignored: tuple[Path, ...] = ()
    """The folder's hidden files, and others that are not among its pictures."""
    why_unlabelled: str | None = None
    """What keeps its subfolders' names from being labels."""
    first_row: int = 0
    """Where its rows begin, when it is joined to other datasets."""
    table_rows: Ints | None = None
    """For each of the whole dataset's rows, that of the table which had them in another order."""
    writers: Array | None = None
    """Who wrote each picture, or "", where a column or an array says so."""
    split: str | None = None
    """The name of the split that was read, where the data names one."""

    @property
    def skipped(self) -> int:
        return len(self.ignored)

    def __len__(self) -> int:
        return len(self.pictures)

    def sources(self) -> list[str]:
        """Return each picture's file, or for a row of a table `origin[row]`."""
        if isinstance(self.pictures, Packed):
            return list(self.pictures.names)
        return [
            str(picture) if isinstance(picture, Path) else f"{self.origin}[{row}]"
            for picture, row in zip(self.pictures, self.rows.tolist(), strict=True)
        ]

    def indices(self) -> Ints:
        """Return each picture's row as its user counts: in their table, if they gave one."""
        return self.rows if self.table_rows is None else self.table_rows[self.rows]

    def writer_names(self) -> Array:
        """Return `writers`, or else what file names such as w07-12.png say; "" for the unknown."""
        if self.writers is not None:
            return self.writers
        if isinstance(self.pictures, np.ndarray):
            return np.full(len(self), "")
        return np.array([m[1] if (m := _WRITER.search(name)) else "" for name in self.sources()])

    def known_labels(self) -> Array:
        if self.labels is None:
            advice = "put each class in a subfolder or add a label column"
            raise DatasetError(self.why_unlabelled or f"{self.origin} has no labels; {advice}")
        return self.labels

    def take(self, places: Ints) -> Self:
        items = self.pictures
        if isinstance(items, Packed):
            items = items.take(places)
        else:
            items = items[places] if isinstance(items, np.ndarray) else [items[n] for n in places]
        return replace(
            self,
            pictures=items,
            labels=None if self.labels is None else self.labels[places],
            rows=self.rows[places],
            writers=None if self.writers is None else self.writers[places],
        )

    def first(self, limit: int | None = None, per_class: int | None = None) -> Self:
        """Keep the first `per_class` of each class, and of those the first `limit`."""
        check_count("limit", limit)
        check_count("per_class", per_class)
        places = np.arange(len(self))
        if per_class:
            seen: Counter[str] = Counter()
            ranks = []
            for label in self.known_labels().tolist():
                ranks.append(seen[label])
                seen[label] += 1
            places = places[np.array(ranks) < per_class]
        return self if len(places[:limit]) == len(self) else self.take(places[:limit])


def from_arrays(origin: str, images: Array, labels: Any, size: Size | None = None) -> Dataset:
    """Make a dataset of images whose first axis counts them."""
    try:
        if images.ndim < 2:
            raise BadValueError(f"has shape {images.shape}; expected one image a row")
        if images.ndim == 2:
            images = images.reshape(len(images), *flat_size(images.shape[1], size))
        batch, _ = as_batch(images, (images.shape[1], images.shape[2]))
        levels, faults = grey_levels(batch)
    except EigenDigitsError as error:
        raise DatasetError(f"{origin} {error}") from None
    for row, fault in faults.items():
        raise DatasetError(f"{origin}[{row}] {fault}")
    names = None if labels is None else label_names(labels, len(levels), origin)
    return Dataset(origin, levels, names, np.arange(len(levels)))


def flat_size(length: int, size: Size | None) -> Size:
    """Return the shape of an image given as one row: the model's, or else a square."""
    if size and length == size[0] * size[1]:
        return size
    if (side := math.isqrt(length)) ** 2 != length or side < 2:
        raise BadValueError(
            f"has {length} values an image, which is no square; give the size in the recipe"
        )
    return side, side


def check_count(option: str, value: int | None) -> None:
    if value is not None and value < 1:
        raise BadValueError(f"{option} is {value}; expected a whole number from 1")
