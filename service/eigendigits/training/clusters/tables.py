"""`assignments.csv` and `names.csv`: written for a spreadsheet, and read as one saves them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from eigendigits.arrays import Floats, Ints
from eigendigits.datasets.csv_rows import cell_label
from eigendigits.datasets.dataset import label_names
from eigendigits.datasets.spreadsheet import read_rows, write_rows
from eigendigits.errors import DatasetError
from eigendigits.training.clusters.find import Clusters

_FORM = ["cluster", "name"]


def write_assignments(path: Path, clusters: Clusters) -> None:
    rows = zip(
        clusters.dataset.rows.tolist(),
        clusters.dataset.sources(),
        clusters.members.tolist(),
        clusters.typicality.tolist(),
        strict=True,
    )
    write_rows(path, ["index", "source", "cluster", "typicality"], rows)


def read_assignments(path: Path, count: int) -> tuple[Ints, Ints, Floats]:
    """Return the images' rows, in order, with their clusters and typicality."""
    found: dict[int, tuple[int, float]] = {}
    for place, (index, cluster, share) in _columns(path, ["index", "cluster", "typicality"]):
        if (row := _whole(index, place, "index")) >= count:
            raise DatasetError(f"{place}: index is {row}, but only {count} images were clustered")
        if row in found:
            raise DatasetError(f"{place}: index {row} has a row already; delete one of them")
        if not re.fullmatch(r"0?[.,]\d+|0|1([.,]0+)?", share):
            raise DatasetError(f"{place}: typicality is {share!r}; expected a number from 0 to 1")
        found[row] = _whole(cluster, place, "cluster"), float(share.replace(",", "."))
    if not found:
        raise DatasetError(f"{path} has a header and no images")
    rows = sorted(found)
    members, typicality = zip(*(found[row] for row in rows), strict=True)
    return np.array(rows), np.array(members), np.array(typicality)


def write_blank_form(path: Path, clusters: int) -> None:
    write_rows(path, _FORM, ((cluster, "") for cluster in range(clusters)))


def is_blank_form(path: Path) -> bool:
    """Say whether the file holds nothing but its header and the clusters' numbers."""
    try:
        typed = [[cell for cell in row if cell.strip()] for _, row in read_rows(path)]
    except DatasetError:
        return False
    return typed == [_FORM, *([str(cluster)] for cluster in range(len(typed) - 1))]


def read_names(path: Path) -> dict[int, str]:
    """Return the name of each cluster that has one."""
    names: dict[int, str] = {}
    for place, (number, typed) in _columns(path, _FORM):
        cluster = _whole(number, place, "cluster")
        if typed:
            name = str(label_names([cell_label(typed)], 1, place)[0])
            if names.setdefault(cluster, name) != name:
                raise DatasetError(
                    f"{place}: cluster {cluster} is named both {names[cluster]!r} and {name!r}; "
                    "delete one of the rows"
                )
    return names


def _columns(path: Path, wanted: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield the place and the wanted cells of each row under the header that names them."""
    rows = ((line, [cell.strip() for cell in cells]) for line, cells in read_rows(path))
    heads = ([cell.lower() for cell in cells] for _, cells in rows)
    if not (head := next((head for head in heads if set(wanted) <= set(head)), None)):
        raise DatasetError(f"{path} has no header row with the columns {', '.join(wanted)}")
    for line, cells in rows:
        place = f"{path}, line {line}"
        if any(cells[len(head) :]):
            raise DatasetError(f"{place}: more cells than the header; put quotes around a comma")
        cells += [""] * (len(head) - len(cells))
        yield place, [cells[head.index(column)] for column in wanted]


def _whole(cell: str, place: str, column: str) -> int:
    if not (number := re.fullmatch(r"(\d{1,9})([.,]0{1,2})?", cell)):
        raise DatasetError(f"{place}: {column} is {cell!r}; expected a whole number from 0")
    return int(number[1])
