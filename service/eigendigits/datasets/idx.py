"""MNIST's IDX files, gzipped or not, and EMNIST's variant of them."""

import gzip
import math
import re
import struct
import zlib
from pathlib import Path

import numpy as np

from eigendigits.arrays import Array, Pixels
from eigendigits.datasets.dataset import Dataset, from_arrays
from eigendigits.datasets.splits import SplitChoice
from eigendigits.errors import DatasetError

_IMAGES = re.compile(r"(?P<set>.*?)(?P<split>train|t10k|test|)-?images[-.]idx3-ubyte(\.gz)?")


def idx_image_files(path: Path) -> list[Path]:
    """Return the IDX image files in a folder, or the path itself if it is one."""
    candidates = sorted(path.glob("[!.]*idx3*")) if path.is_dir() else [path]
    return [file for file in candidates if _IMAGES.fullmatch(file.name) and file.is_file()]


def read_idx(origin: Path, files: list[Path], choice: SplitChoice) -> Dataset:
    matches = {file: match for file in files if (match := _IMAGES.fullmatch(file.name))}
    if len({match["set"] for match in matches.values()}) > 1:
        raise DatasetError(f"{origin} holds several datasets; name one file, such as {files[0]}")
    splits = {match["split"].replace("t10k", "test"): file for file, match in matches.items()}
    file = choice.choose(splits, origin)
    prefix, split = matches[file]["set"], matches[file]["split"]

    images, labels = _read_array(file, 3), None
    if label_files := [p for p in file.parent.glob("*idx1*") if _are_labels(p, prefix + split)]:
        labels = _read_array(label_files[0], 1)
        if len(labels) != len(images):
            raise DatasetError(
                f"{file} has {len(images)} images, but {label_files[0]} has {len(labels)} labels"
            )
    if prefix.lower().startswith("emnist"):
        images = np.ascontiguousarray(images.transpose(0, 2, 1))
        if labels is not None and (mapping := file.with_name(f"{prefix}mapping.txt")).is_file():
            labels = _characters(labels, mapping)
    return from_arrays(str(file), images, labels)


def _are_labels(path: Path, stem: str) -> bool:
    pattern = rf"{re.escape(stem)}-?labels[-.]idx1-ubyte(\.gz)?"
    return bool(re.fullmatch(pattern, path.name)) and path.is_file()


def _read_array(path: Path, rank: int) -> Pixels:
    content = path.read_bytes()
    try:
        # Browsers unpack a download and keep its name, so the suffix proves nothing.
        content = gzip.decompress(content) if content[:2] == b"\x1f\x8b" else content
        magic, *shape = struct.unpack_from(f">{rank + 1}I", content)
    except (EOFError, OSError, zlib.error, struct.error):
        raise DatasetError(f"{path} is cut short or damaged; get it again") from None
    if magic != 0x800 + rank:
        raise DatasetError(f"{path} is not an IDX file of {'images' if rank == 3 else 'labels'}")
    values = np.frombuffer(content, np.uint8, offset=4 * (rank + 1))
    if len(values) != math.prod(shape):
        raise DatasetError(
            f"{path} has {len(values)} bytes where its header promises {math.prod(shape)}; "
            "it is cut short or damaged"
        )
    return values.reshape(shape).copy()


def _characters(labels: Array, mapping: Path) -> Array:
    """Each line of the mapping has a class number, then the code of its character."""
    try:
        rows = np.loadtxt(mapping, int, ndmin=2, encoding="utf-8-sig")
        characters = {row[0]: chr(row[1]) for row in rows}
        return np.array([characters[label] for label in labels])
    except (ValueError, LookupError):
        raise DatasetError(f"{mapping} does not give a character for every label") from None
