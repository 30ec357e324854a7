"""NumPy archives in the layout of Keras: x_train, y_train, x_test, y_test."""

import zlib
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

from numpy.lib.npyio import NpzFile

from eigendigits.arrays import Size
from eigendigits.datasets.dataset import Dataset, from_arrays
from eigendigits.datasets.splits import SplitChoice
from eigendigits.errors import DatasetError

_LAYOUTS = [
    ("train", "x_train", "y_train"),
    ("test", "x_test", "y_test"),
    ("", "x", "y"),
    ("", "images", "labels"),
]


def read_npz(path: Path, choice: SplitChoice, size: Size | None) -> Dataset:
    try:
        with path.open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
            keys = {key.lower(): key for key in archive.files}
            splits = {split: (x, y) for split, x, y in _LAYOUTS if x in keys}
            if not splits:
                raise DatasetError(
                    f"{path} holds {', '.join(archive.files) or 'nothing'}; "
                    "expected x_train and y_train, x_test and y_test, or x and y"
                )
            x, y = choice.choose(splits, path)
            images, labels = archive[keys[x]], archive[keys[y]] if y in keys else None
            named = "writers_" + x[2:] if x.startswith("x_") else "writers"
            writers = archive[keys[named]].astype(str) if named in keys else None
    except (BadZipFile, EOFError, zlib.error):
        raise DatasetError(f"{path} is cut short, or not an NPZ archive") from None
    except ValueError as error:
        raise DatasetError(f"{path} must hold plain arrays: {error}") from None
    dataset = from_arrays(f"{path}:{keys[x]}", images, labels, size)
    if writers is not None and writers.shape != (len(dataset),):
        raise DatasetError(
            f"{path}:{keys[named]} has shape {writers.shape}; expected a writer for each of "
            f"{len(dataset):,} images"
        )
    return replace(dataset, writers=writers)
