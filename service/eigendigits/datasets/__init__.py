"""Files on disk in, labelled pictures out."""

import logging
import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from eigendigits.arrays import Size
from eigendigits.datasets.csv_rows import read_csv
from eigendigits.datasets.dataset import Dataset, check_count
from eigendigits.datasets.folders import all_pictures, read_folders
from eigendigits.datasets.idx import idx_image_files, read_idx
from eigendigits.datasets.listing import LISTINGS, as_listing, read_listing
from eigendigits.datasets.npz import read_npz
from eigendigits.datasets.parquet import lists_pictures, read_parquet
from eigendigits.datasets.splits import Split, SplitChoice, find_split
from eigendigits.datasets.spreadsheet import TABLE_SUFFIXES
from eigendigits.datasets.tree import Tree, is_hidden, walk
from eigendigits.datasets.zips import read_zip
from eigendigits.errors import DatasetError, warn
from eigendigits.outputs import local_path

__all__ = [
    "Dataset",
    "Split",
    "input_files",
    "is_dataset",
    "read_dataset",
    "read_splits",
    "read_unlabelled",
]

_log = logging.getLogger(__name__)

_SUFFIXES = (".npz", ".parquet", ".zip", *TABLE_SUFFIXES)


def read_dataset(
    source: str | os.PathLike[str],
    default: Split,
    split: Split | None = None,
    size: Size | None = None,
    limit: int | None = None,
    as_text: bool = False,
) -> Dataset:
    """Read `split`, or else `default` where there are several. `size` gives flat rows their shape.

    `limit` takes the first images, and of a folder the first of each subfolder in turn. With
    `as_text`, for a reader, the labels are a table's `text` if it has that, and stay as typed.
    """
    return _read(
        local_path(source), SplitChoice(split or default, split is not None), size, limit, as_text
    )


def read_splits(
    source: Path, split: Split | None = None, size: Size | None = None, limit: int | None = None
) -> dict[Split | None, Dataset]:
    """Read `split`, or else the training and the test split if both have labels, by name."""
    choice = SplitChoice(split or "train", split is not None)
    first = _read(local_path(source), choice, size, limit)
    if split or find_split("test", choice.offered) in (None, first.split):
        return {first.split: first}
    first.known_labels()
    if (test := read_dataset(source, "test", None, size, limit)).labels is None:
        warn(f"left out {test.origin}, whose {test.split} split has no labels")
        return {first.split: first}
    return {first.split: first, test.split: test}


def _read(
    path: Path, choice: SplitChoice, size: Size | None, limit: int | None, as_text: bool = False
) -> Dataset:
    check_count("limit", limit)
    dataset = _read_by_kind(path, choice, size, limit, as_text)
    if choice.chosen:
        _log.info(
            "read the %s split of %s; it has %s", choice.chosen, path, ", ".join(choice.offered)
        )
    return replace(dataset, split=choice.chosen)


def _read_by_kind(
    path: Path, choice: SplitChoice, size: Size | None, limit: int | None, as_text: bool
) -> Dataset:
    try:
        if files := idx_image_files(path):
            return read_idx(path, files, choice).first(limit)
        if path.is_dir():
            tree = walk(path)
            if shards := _shards(tree):
                return read_parquet(path, shards, choice, limit, as_text)
            return read_folders(tree, choice, limit, as_text)
        if path.suffix.lower() == ".zip":
            return read_zip(
                path, partial(read_folders, choice=choice, limit=limit, as_text=as_text)
            )
        if path.suffix.lower() == ".parquet":
            return read_parquet(path, [path], choice, limit, as_text)
        if path.suffix.lower() == ".npz":
            return read_npz(path, choice, size).first(limit)
        if path.suffix.lower() in TABLE_SUFFIXES:
            if listing := as_listing(path):
                return read_listing(listing, choice, limit, as_text=as_text)
            return read_csv(path, size, limit)
        path.stat()
    except OSError as error:
        raise DatasetError(f"{error.filename or path} cannot be read: {error.strerror}") from None
    raise DatasetError(
        f"{path} is not a dataset; give a folder of IDX files, a folder with a subfolder of "
        "pictures for each class, or a .zip, .csv, .xlsx, .parquet or .npz"
    )


def read_unlabelled(
    path: Path, split: Split | None = None, size: Size | None = None, limit: int | None = None
) -> Dataset:
    """Like `read_dataset`, but a folder or zip gives all its pictures unless `split` is named."""
    if not split and path.suffix.lower() == ".zip" and path.is_file():
        return read_zip(path, partial(all_pictures, limit=limit))
    if (
        not split
        and path.is_dir()
        and not idx_image_files(path)
        and not _shards(tree := walk(path))
    ):
        return all_pictures(tree, limit)
    return read_dataset(path, "test", split, size, limit)


def is_dataset(path: Path) -> bool:
    """Say whether a path is a file or IDX folder of many images, as opposed to a picture file."""
    return path.suffix.lower() in _SUFFIXES or bool(idx_image_files(path))


def input_files(*paths: Path) -> list[Path]:
    """Return datasets' paths and those of their listings, which no output may replace."""
    folders = [folder for path in paths if path.is_dir() for folder in (path, *path.glob("*/"))]
    return [*paths, *(folder / name for folder in folders for name in LISTINGS)]


def _shards(tree: Tree) -> list[Path]:
    """Return a folder's Parquet files, unless they are strays beside its pictures."""
    files = (file for file in tree.others if file.suffix.lower() == ".parquet")
    shards = [file for file in files if not is_hidden(tree.parts(file))]
    return shards if len(tree.pictures) < 2 or any(map(lists_pictures, shards)) else []
