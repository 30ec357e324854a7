"""`assignments.csv` and `names.csv`: written for a spreadsheet, and read as one saves them."""

import re
from pathlib import Path

import numpy as np

from eigendigits.arrays import Floats, Ints
from eigendigits.datasets.labels import cell_label
from eigendigits.datasets.spreadsheet import read_columns, read_rows, table_text
from eigendigits.errors import BadValueError, DatasetError
from eigendigits.training.clusters.find import Clusters
from eigendigits.training.clusters.mixture import PARTS

_FORM = ["cluster", "name"]
_PART = re.compile(rf"(\d{{1,9}}) ?({'|'.join(PARTS)})")


def assignments_text(clusters: Clusters) -> str:
    rows = zip(
        clusters.dataset.rows.tolist(),
        clusters.dataset.sources(),
        clusters.members.tolist(),
        clusters.typicality.tolist(),
        clusters.parts.part.tolist(),
        strict=True,
    )
    return table_text(["index", "source", "cluster", "typicality", "part"], rows)


def read_assignments(path: Path, count: int) -> tuple[Ints, Ints, Floats]:
    """Return the images' rows, in order, with their clusters and typicality."""
    found: dict[int, tuple[int, float]] = {}
    for place, (index, cluster, share) in read_columns(path, ["index", "cluster", "typicality"]):
        if (row := _whole(index, place, "index")) >= count:
            raise DatasetError(f"{place}: index is {row}, but only {count} images were clustered")
        if row in found:
            raise DatasetError(f"{place}: index {row} has a row already; delete one of them")
        if not re.fullmatch(r"0?[.,]\d+|0|1([.,]0+)?|\d([.,]\d+)?[eE]-\d+", share):
            raise DatasetError(f"{place}: typicality is {share!r}; expected a number from 0 to 1")
        found[row] = _whole(cluster, place, "cluster"), float(share.replace(",", "."))
    if not found:
        raise DatasetError(f"{path} has a header and no images")
    rows = sorted(found)
    members, typicality = zip(*(found[row] for row in rows), strict=True)
    return np.array(rows), np.array(members), np.array(typicality)


def read_parts(path: Path) -> dict[int, str]:
    """Return each image's part, by its row. The folders of earlier releases have none."""
    found = read_columns(path, ["index", "part"])
    return {_whole(index, place, "index"): part.lower() for place, (index, part) in found}


def blank_form(clusters: int) -> str:
    return table_text(_FORM, ((cluster, "") for cluster in range(clusters)))


def is_blank_form(path: Path) -> bool:
    """Say whether the file holds nothing but its header and the clusters' numbers."""
    try:
        typed = [[cell for cell in row if cell.strip()] for _, row in read_rows(path)]
    except DatasetError:
        return False
    return typed == [_FORM, *([str(cluster)] for cluster in range(len(typed) - 1))]


def read_names(path: Path) -> dict[int | str, str]:
    """Return the name of each cluster, such as 3, and of each part, such as "3a", that has one."""
    names: dict[int | str, str] = {}
    for place, (key, typed) in read_columns(path, _FORM):
        part = _PART.fullmatch(key.lower())
        cluster = f"{int(part[1])}{part[2]}" if part else _whole(key, place, "cluster")
        if typed:
            try:
                name = cell_label(typed)
            except BadValueError as error:
                raise DatasetError(f"{place}, {error}; type a name, or leave it empty") from None
            if names.setdefault(cluster, name) != name:
                raise DatasetError(
                    f"{place}: cluster {cluster} is named both {names[cluster]!r} and {name!r}; "
                    "delete one of the rows"
                )
    return names


def read_clusterings(path: Path) -> set[str]:
    """Return those that a file of names says it is for. One that was typed names none."""
    header, *rows = [[cell.strip() for cell in row] for _, row in read_rows(path)]
    column = header.index("clustering") if "clustering" in header else None
    return set() if column is None else {row[column] for row in rows if row[column:]} - {""}


def _whole(cell: str, place: str, column: str) -> int:
    # 1.000 is refused, since it may mean a thousand.
    if re.fullmatch(r"\d{1,9}([.,]0{1,2})?|\d([.,]\d+)?[eE]\+0\d", cell):
        number = float(cell.replace(",", "."))
        if number.is_integer():
            return int(number)
    raise DatasetError(f"{place}: {column} is {cell!r}; expected a whole number from 0")
