"""A dataset in memory, and what its readers share."""

import math
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from eigendigits.arrays import Array, Ints, Pixels, Size
from eigendigits.errors import BadValueError, DatasetError, EigenDigitsError
from eigendigits.intake.arrays import as_batch, grey_levels
from eigendigits.intake.pictures import Picture

Split: TypeAlias = Literal["train", "test"]
Found = TypeVar("Found")


@dataclass(frozen=True)
class Dataset:
    origin: str
    pictures: Pixels | Sequence[Picture]
    labels: Array | None
    """Strings, or None where the data has no labels."""
    rows: Ints
    """Each picture's place in the whole dataset, in file order."""
    skipped: int = 0
    """How many hidden and stray files were passed over."""

    def __len__(self) -> int:
        return len(self.pictures)

    def sources(self) -> list[str]:
        """Return each picture's file, or for a row of a table `origin[row]`."""
        return [
            str(picture) if isinstance(picture, Path) else f"{self.origin}[{row}]"
            for picture, row in zip(self.pictures, self.rows.tolist(), strict=True)
        ]

    def known_labels(self) -> Array:
        if self.labels is None:
            raise DatasetError(
                f"{self.origin} has no labels; put each class in a subfolder or add a label column"
            )
        return self.labels

    def take(self, places: Ints) -> Self:
        items = self.pictures
        return replace(
            self,
            pictures=items[places] if isinstance(items, np.ndarray) else [items[n] for n in places],
            labels=None if self.labels is None else self.labels[places],
            rows=self.rows[places],
        )

    def first(self, limit: int | None = None, per_class: int | None = None) -> Self:
        """Keep the first `per_class` of each class, and of those the first `limit`."""
        for option, value in {"limit": limit, "per_class": per_class}.items():
            if value is not None and value < 1:
                raise BadValueError(f"{option} is {value}; expected a whole number from 1")
        places = np.arange(len(self))
        if per_class:
            seen: Counter[str] = Counter()
            ranks = []
            for label in self.known_labels().tolist():
                ranks.append(seen[label])
                seen[label] += 1
            places = places[np.array(ranks) < per_class]
        return self if len(places[:limit]) == len(self) else self.take(places[:limit])


class Wanted(NamedTuple):
    split: Split
    insist: bool

    def choose(self, splits: Mapping[str, Found], origin: Path) -> Found:
        """Return the split that is wanted, or the only one unless the user named another."""
        if self.split in splits:
            return splits[self.split]
        if self.insist and "" not in splits:
            raise DatasetError(f"{origin} has no {self.split} split, only {', '.join(splits)}")
        return next(iter(splits.values()))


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


def label_names(labels: Any, count: int, origin: str) -> Array:
    """Return labels as strings. One-hot rows give their column, and 7.0 gives "7"."""
    given = np.asarray(labels)
    if given.ndim == 2:
        given = given[:, 0] if given.shape[1] == 1 else given.argmax(axis=1)
    if given.shape != (count,):
        raise DatasetError(f"{origin} has {count} images but {given.size} labels")
    if given.dtype.kind == "f" and not np.isfinite(given).all():
        raise DatasetError(f"{origin}[{np.isfinite(given).argmin()}] has no label")
    distinct, places = np.unique(given, return_inverse=True)
    return np.array([_label_name(label) for label in distinct.tolist()])[places]


def _label_name(label: Any) -> str:
    if isinstance(label, float) and label.is_integer():
        return str(int(label))
    text = label.decode(errors="replace") if isinstance(label, bytes) else str(label)
    # macOS spells accents in file names apart from their letters; other systems do not.
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode())
