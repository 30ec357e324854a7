"""Tables in Kaggle's layout: an image a row, after its label if it has one."""

import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eigendigits.arrays import Pixels, Size
from eigendigits.datasets.dataset import Dataset, flat_size, label_names
from eigendigits.datasets.spreadsheet import read_rows
from eigendigits.errors import BadValueError, DatasetError
from eigendigits.intake.arrays import as_float32, grey_levels

_LABEL_HEADS = {"label", "labels", "class", "digit", "target", "y"}
_INDEX_HEADS = {"", "id", "imageid", "index", "unnamed: 0"}


class _Layout(NamedTuple):
    label: int | None
    pixels: Sequence[int]
    size: Size


def read_csv(path: Path, size: Size | None) -> Dataset:
    rows = read_rows(path)
    if not (first := next(rows, None)):
        raise DatasetError(f"{path} is empty")
    head = _trimmed(first[1])
    has_header = _is_header(head)
    layout = _layout(path, [cell.strip().lower() for cell in head], has_header, size)

    images, labels = [], []
    for line, cells in rows if has_header else chain([first], rows):
        try:
            if len(cells) < len(head) or len(_trimmed(cells)) > len(head):
                raise BadValueError(f"has {len(cells)} cells where the first has {len(head)}")
            images.append(_image([cells[n] for n in layout.pixels]))
            if layout.label is not None:
                labels.append(cell_label(cells[layout.label]))
        except BadValueError as error:
            raise DatasetError(f"{path}, line {line}, {error}") from None
    if not images:
        raise DatasetError(f"{path} has a header and no images")
    pixels = np.stack(images).reshape(-1, *layout.size)
    if not has_header and set(labels) == {"0"} and pixels[:, -1, -1].any():
        raise DatasetError(f"{path} seems to have its labels last; add a header that names `label`")
    names = label_names(labels, len(pixels), str(path)) if labels else None
    return Dataset(str(path), pixels, names, np.arange(len(pixels)))


def _trimmed(cells: list[str]) -> list[str]:
    """Drop the empty cells that spreadsheets leave at the end of a row."""
    end = len(cells)
    while not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def _is_header(cells: list[str]) -> bool:
    """A header is mostly words, or numbers its columns as pandas does."""
    try:
        numbers = np.array([cell.replace(",", ".") for cell in cells[2:-1]], float)
    except ValueError:
        return sum(bool(re.search("[a-df-z]", cell.lower())) for cell in cells) > len(cells) / 2
    return len(numbers) > 2 and bool((np.diff(numbers) == 1).all())


def _layout(path: Path, head: list[str], has_header: bool, size: Size | None) -> _Layout:
    columns = range(int(has_header and head[0] in _INDEX_HEADS), len(head))
    named = [n for n in columns if has_header and head[n] in _LABEL_HEADS]
    numbers = {n: int(m[1]) for n in columns if (m := re.fullmatch(r"pixel_?(\d{1,9})", head[n]))}
    choices: Sequence[int | None] = [named[0]] if named else [None, *columns[:1]]
    for label in choices:
        pixels = [n for n in columns if n != label]
        if numbers and (named or len(numbers) == len(pixels)):
            pixels = sorted(numbers, key=numbers.__getitem__)
        try:
            return _Layout(label, pixels, flat_size(len(pixels), size))
        except BadValueError:
            continue
    expected = f"{size[0] * size[1]} pixels ({size[0]}×{size[1]})" if size else "a square image"
    raise DatasetError(f"{path} has {len(head)} columns; expected {expected}, after any label")


def _image(cells: list[str]) -> Pixels:
    try:
        values = np.array(" ".join(cells).replace(",", ".").split(), float)
    except ValueError as error:
        raise BadValueError(f"has a pixel that is no number ({error})") from None
    if len(values) != len(cells):
        raise BadValueError("has a cell that is empty, or holds two numbers")
    levels, faults = grey_levels(as_float32(values)[None])
    if faults:
        raise faults[0]
    return levels


def cell_label(cell: str) -> str:
    """Return the label, with 7.0 and NumPy's 7.000e+00 read as 7."""
    if not (label := cell.strip()):
        raise BadValueError("has no label")
    if re.fullmatch(r"\d+([.,]\d+)?([eE]\+\d\d)|\d+[.,]\d+", label):
        number = float(label.replace(",", "."))
        return str(int(number)) if number.is_integer() else label
    return label
