"""Files on disk in, labelled pictures out."""

import os
from pathlib import Path

from eigendigits.arrays import Size
from eigendigits.datasets.csv_rows import read_csv
from eigendigits.datasets.dataset import Dataset, Split, Wanted
from eigendigits.datasets.folders import read_folders
from eigendigits.datasets.idx import idx_image_files, read_idx
from eigendigits.datasets.npz import read_npz
from eigendigits.errors import DatasetError

__all__ = ["Dataset", "Split", "is_dataset", "read_dataset"]

_TABLES = (".csv", ".tsv")


def read_dataset(
    source: str | os.PathLike[str],
    default: Split,
    split: Split | None = None,
    size: Size | None = None,
) -> Dataset:
    """Read `split`, or else `default` where there are two. `size` gives flat rows their shape."""
    path = Path(source)
    if split not in (None, "train", "test"):
        raise DatasetError(f"split is {split!r}; expected train or test")
    wanted = Wanted(split or default, insist=split is not None)
    try:
        if files := idx_image_files(path):
            return read_idx(path, files, wanted)
        if path.is_dir():
            return read_folders(path, wanted)
        if path.suffix.lower() == ".npz":
            return read_npz(path, wanted, size)
        if path.suffix.lower() in _TABLES:
            return read_csv(path, size)
        path.stat()
    except OSError as error:
        raise DatasetError(f"{error.filename or path} cannot be read: {error.strerror}") from None
    raise DatasetError(
        f"{path} is not a dataset; give a folder of IDX files, a folder with a subfolder of "
        "pictures for each class, a .csv or an .npz"
    )


def is_dataset(path: Path) -> bool:
    """Say whether a path holds rows of images, as opposed to picture files."""
    return path.suffix.lower() in (".npz", *_TABLES) or bool(idx_image_files(path))
