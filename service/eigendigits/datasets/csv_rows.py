"""Tables in Kaggle's layout: an image a row, with its label if it has one."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eigendigits.arrays import Pixels, Size
from eigendigits.datasets.dataset import Dataset, flat_size
from eigendigits.datasets.labels import LABEL_COLUMNS, cell_label, check_placeholders
from eigendigits.datasets.spreadsheet import OPENING_LINES, read_rows
from eigendigits.errors import BadValueError, DatasetError, warn
from eigendigits.intake.arrays import as_float32, grey_levels

_INDEX_NAMES = {"", "id", "imageid", "index", "unnamed: 0"}
_ENOUGH_ROWS = 200  # to tell a column of labels from one of pixels


class _Layout(NamedTuple):
    label: int | None
    pixels: Sequence[int]
    size: Size


def read_csv(path: Path, size: Size | None, limit: int | None = None) -> Dataset:
    """Read the images, stopping after `limit` of them."""
    if not (first := next(_table_rows(path), None)):
        raise DatasetError(f"{path} is empty")
    top = _trimmed(first[1])
    header = [cell.strip().lower() for cell in top] if _is_header(top) else []

    def body(count: int | None) -> Iterator[tuple[int, list[str]]]:
        # Files that were joined repeat their header.
        return islice((row for row in _table_rows(path) if not header or row[1] != first[1]), count)

    sample = (cells for _, cells in body(limit and max(limit, _ENOUGH_ROWS)))
    layout = _layout(path, header, len(top), sample, size)
    images, placed = [], []
    for line, cells in body(limit):
        try:
            if len(cells) < len(top) or len(_trimmed(cells)) > len(top):
                raise BadValueError(f"has {len(cells)} cells where line {first[0]} has {len(top)}")
            images.append(_image([cells[n] for n in layout.pixels]))
            if layout.label is not None:
                placed.append((f"{path}, line {line},", cell_label(cells[layout.label])))
        except BadValueError as error:
            raise DatasetError(f"{path}, line {line}, {error}") from None
    if not images:
        raise DatasetError(f"{path} has a header and no images")
    check_placeholders(placed)
    labels = [label for _, label in placed]
    _warn_of_typos(path, Counter(labels))
    pixels = np.stack(images).reshape(-1, *layout.size)
    return Dataset(str(path), pixels, np.array(labels) if labels else None, np.arange(len(pixels)))


def _warn_of_typos(path: Path, labels: Counter[str]) -> None:
    """Among numbers, a label such as "7?" that only one row has is probably no class."""
    words = [label for label in labels if not label.isdecimal()]
    if len(words) < len(labels) / 2 and (lone := [word for word in words if labels[word] == 1]):
        message = f"{path} has labels that are not numbers, in one row each: {lone}; check them"
        warn(message)


def _table_rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield the rows below any title: rows of text that are far narrower than the table."""
    rows = read_rows(path)
    opening = list(islice(rows, OPENING_LINES))
    filled = [[cell for cell in cells if cell.strip()] for _, cells in opening]
    width = max(map(len, filled), default=0)
    for n, cells in enumerate(filled):
        if 2 * len(cells) > width or (len(cells) > 2 and None not in map(_number, cells[1:])):
            return chain(opening[n:], rows)
    return rows


def _trimmed(cells: list[str]) -> list[str]:
    """Drop the empty cells that spreadsheets leave at the end of a row."""
    end = len(cells)
    while not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def _is_header(cells: list[str]) -> bool:
    """A header is mostly words, or numbers its columns as pandas does."""
    numbers = np.array([_number(cell) for cell in cells[2:-1]], float)
    if np.isnan(numbers).any():
        return sum(bool(re.search(r"[^\W\de]", cell.lower())) for cell in cells) > len(cells) / 2
    return len(numbers) > 2 and bool((np.diff(numbers) == 1).all())


def _layout(
    path: Path, header: list[str], width: int, rows: Iterator[list[str]], size: Size | None
) -> _Layout:
    """Find the label by its column's name, else as the column that is left over."""
    columns = range(int(bool(header) and header[0] in _INDEX_NAMES), width)
    names = {n: header[n] for n in columns if header}
    named = [n for n, name in names.items() if name in LABEL_COLUMNS]
    if len(named) > len({names[n] for n in named}):
        raise DatasetError(f"{path} has two columns named {names[named[0]]}; rename or delete one")
    numbers = {n: int(m[1]) for n in names if (m := re.fullmatch(r"pixel_?(\d{1,9})", names[n]))}
    # Pixels are named alike, as in 1x1, 1x2, …, so a name of another form is the label's.
    forms = {n: re.sub(r"\d+", "0", name) for n, name in names.items()}
    counts = Counter(forms.values())
    unlike = [n for n in forms if counts[forms[n]] == 1] if len(counts) == 2 else []

    label = named[0] if named else None
    if label is None and not _shape(len(columns), size) and _shape(len(columns) - 1, size):
        label = unlike[0] if unlike else _first_or_last(path, columns, rows)
    pixels = [n for n in columns if n != label]
    if numbers and (named or len(numbers) == len(pixels)):
        pixels = sorted(numbers, key=numbers.__getitem__)
    if shape := _shape(len(pixels), size):
        return _Layout(label, pixels, shape)
    found = (
        f"{len(pixels)} pixel columns beside `{names[named[0]]}`" if named else f"{width} columns"
    )
    expected = f"{size[0] * size[1]} pixels ({size[0]}×{size[1]})" if size else "a square image"
    raise DatasetError(f"{path} has {found}; expected {expected} and at most one label")


def _shape(pixels: int, size: Size | None) -> Size | None:
    with suppress(BadValueError):
        return flat_size(max(pixels, 0), size)
    return None


def _first_or_last(path: Path, columns: range, rows: Iterator[list[str]]) -> int:
    """Say which end of the rows is the label: a pixel resembles the next, and a label does not."""
    first, last = columns[0], columns[-1]
    ends, unequal = [], 0
    for cells in (cells for cells in rows if len(cells) > last):
        ends.append([_number(cells[n]) for n in (first, first + 1, last, last - 1)])
        if (unequal := unequal + (len(set(ends[-1])) > 1)) == _ENOUGH_ROWS:
            break
    values = np.array(ends, float).reshape(-1, 4).T
    text_first, text_last = np.isnan(values[::2]).sum(axis=1)
    if not ends or max(text_first, text_last) > len(ends) / 2:
        return first if text_first >= text_last else last

    steps = np.nan_to_num(np.abs(values[::2] - values[1::2]))
    changes_first, changes_last = np.count_nonzero(steps, axis=1)
    if changes_last <= changes_first / 2:
        return first
    if changes_first < changes_last / 2:
        if changes_last >= min(len(ends), _ENOUGH_ROWS) / 4:
            return last
    else:  # Neither corner is plain background. Labels take fewer values than pixels do.
        step_first, step_last = steps.mean(axis=1)
        if step_last > step_first and len(set(values[2])) < len(set(values[0])):
            return last
        if step_last <= 2 * step_first:
            return first
    raise DatasetError(f"{path} may have its labels first or last; add a header that names `label`")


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
