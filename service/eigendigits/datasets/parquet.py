"""Parquet files in Hugging Face's layout: a column of image files, and one of labels."""

import json
import os
import weakref
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from eigendigits.datasets.dataset import Dataset
from eigendigits.datasets.labels import LABEL_COLUMNS, label_name, natural_order
from eigendigits.datasets.listing import FILE_COLUMNS
from eigendigits.datasets.packed import Packed
from eigendigits.datasets.splits import SplitChoice, split_files
from eigendigits.datasets.tree import file_order
from eigendigits.errors import BadValueError, DatasetError, require_extra
from eigendigits.intake.pictures import Picture

_NO_LABEL = -1  # Hugging Face's mark, as in a test split whose labels are kept secret
_BATCH_ROWS = 16


class _Row(NamedTuple):
    shard: Path
    source: str
    content: bytes | None
    name: str | None
    label: Any


def read_parquet(
    origin: Path, files: list[Path], choice: SplitChoice, limit: int | None, as_text: bool = False
) -> Dataset:
    """Read the shards of a split, such as train-00000-of-00002.parquet, one after another."""
    require_extra("pyarrow", "parquet", "Parquet files need pyarrow")
    shards = choice.choose(_splits(origin, files), origin)
    folder = origin if origin.is_dir() else origin.parent
    spool, rows, readers = _Spool(), [], []
    for row in islice(chain.from_iterable(_rows(shard, as_text) for shard in shards), limit):
        if row.content:
            readers.append(partial(spool.read, *spool.add(row.content)))
        else:
            readers.append(partial(_linked_picture, row, folder))
        rows.append(row._replace(content=None))
    if not rows:
        raise DatasetError(f"{origin} has no rows")

    sources = [f"{row.source} {row.name}" if row.name else row.source for row in rows]
    labelled = any(row.label is not None for row in rows)
    labels = [_label(row, as_text) for row in rows] if labelled else None
    places = np.arange(len(rows))
    pictures = Packed(sources, readers)
    dataset = Dataset(str(origin), pictures, np.array(labels) if labels else None, places)
    # Rows that were files go in their folder's order, and so give the same model as the folder.
    paths = list(
        zip(
            labels if labels and not as_text else [""] * len(rows),
            (row.name or "" for row in rows),
            strict=True,
        )
    )
    if not all(row.name for row in rows) or len(set(paths)) < len(paths):
        return dataset
    keys = [(natural_order(label), file_order(Path(name))) for label, name in paths]
    order = np.array(sorted(places, key=keys.__getitem__))
    return replace(dataset.take(order), rows=places, table_rows=order)


def lists_pictures(path: Path) -> bool:
    """Say whether a file gives labels to pictures that lie beside it."""
    with suppress(DatasetError), closing(_rows(path, as_text=True)) as rows:
        first = next(rows, None) if find_spec("pyarrow") else None
        return bool(first and first.name and not first.content and first.label is not None)
    return False


def _splits(origin: Path, files: list[Path]) -> dict[str, list[Path]]:
    splits = split_files(origin, files) if origin.is_dir() else {"": files}
    for shards in splits.values():
        if others := [shard for shard in shards if shard.parent != shards[0].parent]:
            raise DatasetError(
                f"{origin} holds several datasets, such as {shards[0].parent} and "
                f"{others[0].parent}; name one"
            )
    return splits


def _linked_picture(row: _Row, folder: Path) -> Picture:
    """Return the file that a row names in place of bytes, if it lies under the dataset's folder.

    A dataset from a stranger must not have the user's other files read.
    """
    if not row.name or "\0" in row.name:
        return BadValueError("has neither image bytes nor a path")
    given = row.name.replace("\\", "/")
    places = (Path(os.path.realpath(start / given)) for start in (row.shard.parent, folder))
    inside = [file for file in places if file.is_relative_to(folder.resolve())]
    fault = BadValueError(f"has no image bytes, and its path leads to no file under {folder}")
    return next(filter(os.path.isfile, inside), fault)


def _rows(path: Path, as_text: bool) -> Generator[_Row, None, None]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        # Without a buffer's size, pyarrow reads a whole row group at once.
        with path.open("rb") as raw, ParquetFile(raw, buffer_size=2**20, pre_buffer=False) as file:
            image, label, classes = _columns(path, file.schema_arrow, as_text)
            columns = [image, label] if label else [image]
            batches = file.iter_batches(_BATCH_ROWS, columns=columns, use_threads=False)
            for n, row in enumerate(chain.from_iterable(batch.to_pylist() for batch in batches)):
                cell, value = row[image], row.get(label)
                if not isinstance(cell, dict):
                    cell = {"path" if isinstance(cell, str) else "bytes": cell}
                if classes and isinstance(value, int):
                    value = classes[value] if 0 <= value < len(classes) else None
                elif value == _NO_LABEL and str(label).lower() != "text":
                    value = None
                yield _Row(path, f"{path}[{n}]", cell.get("bytes"), cell.get("path"), value)
    except (pyarrow.ArrowException, OSError) as error:
        if getattr(error, "filename", None):
            raise
        raise DatasetError(
            f"{path} is cut short or damaged, or not a Parquet file; if it is a Git LFS pointer, "
            "run `git lfs pull`"
        ) from None


def _columns(path: Path, schema: Any, as_text: bool) -> tuple[str, str | None, list[str]]:
    """Return the names of the image and label columns, and of the classes."""
    from pyarrow import types

    def holds_files(kind: Any) -> bool:
        if types.is_struct(kind):
            parts = {field.name: field.type for field in kind}
            if "bytes" in parts and holds_files(parts["bytes"]):
                return True
            return "path" in parts and holds_text(parts["path"])
        return any(f(kind) for f in (types.is_binary, types.is_large_binary, types.is_binary_view))

    def holds_text(kind: Any) -> bool:
        return any(f(kind) for f in (types.is_string, types.is_large_string, types.is_string_view))

    try:
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        classes = {name: kind["names"] for name, kind in features.items() if "names" in kind}
    except (TypeError, LookupError, ValueError, AttributeError):
        classes = {}
    images = [field.name for field in schema if holds_files(field.type)]
    paths = [f.name for f in schema if f.name.lower() in FILE_COLUMNS and holds_text(f.type)]
    if not (image := _choose(path, images or paths[:1], ("image", "img"))):
        raise DatasetError(
            f"{path} has no column of image files among {', '.join(schema.names[:8])}; expected "
            "their bytes or paths, alone or as Hugging Face's {bytes, path}"
        )
    usual = ("text", *LABEL_COLUMNS) if as_text else LABEL_COLUMNS
    label = _choose(path, [n for n in schema.names if n in classes or n.lower() in usual], usual)
    if label and types.is_nested(schema.field(label).type):
        raise DatasetError(f"{path} has lists or records in {label}; expected one label a row")
    return image, label, classes.get(label, [])


def _choose(path: Path, columns: list[str], usual: tuple[str, ...]) -> str | None:
    best = [name for wanted in usual for name in columns if name.lower() == wanted][:1] or columns
    if len(best) > 1:
        raise DatasetError(f"{path} has the columns {', '.join(best)}; rename one to {usual[0]}")
    return best[0] if best else None


def _label(row: _Row, as_text: bool) -> str:
    if as_text and isinstance(row.label, str):
        return row.label.strip()
    try:
        return label_name(row.label)
    except BadValueError as error:
        raise DatasetError(f"{row.source} {error}") from None


class _Spool:
    """A temporary file of the images' bytes, since Parquet cannot be read a row at a time."""

    def __init__(self) -> None:
        self.file, self.lock = TemporaryFile(), Lock()  # noqa: SIM115
        weakref.finalize(self, self.file.close)

    def add(self, content: bytes) -> tuple[int, int]:
        return self.file.tell(), self.file.write(content)

    def read(self, start: int, size: int) -> Picture:
        with self.lock:
            self.file.seek(start)
            return self.file.read(size)
