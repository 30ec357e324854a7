"""A table that lists picture files and their labels."""

import os
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from eigendigits.datasets.dataset import Dataset
from eigendigits.datasets.labels import LABEL_COLUMNS, cell_label, check_placeholders
from eigendigits.datasets.splits import SplitChoice, split_folders
from eigendigits.datasets.spreadsheet import OPENING_LINES, TextFile, read_columns, read_rows
from eigendigits.datasets.tree import Tree, file_order, has_picture_suffix, walk
from eigendigits.errors import BadValueError, DatasetError, warn

LISTINGS = ("labels.csv", "labels.xlsx", "metadata.csv")
"""What a folder's own listing is called. The last is Hugging Face's name."""

FILE_COLUMNS = ("file", "filename", "file_name", "path", "filepath", "file_path", "image")
_MOST_COLUMNS = 32  # a wider table holds the pixels themselves


class Listing(NamedTuple):
    path: Path
    table: TextFile
    columns: dict[str, str]
    """The header's names for the `file`, and for any `label`, `text`, `split` and `writer`."""

    @property
    def why_unlabelled(self) -> str:
        if "text" in self.columns:
            return (
                f"{self.path} has a `text` for each picture, which a reader takes (evaluate or "
                "teach --model numbers); for classes, add a column named label"
            )
        return f"{self.path} lists no classes; add a column named label"


def as_listing(path: Path, table: TextFile | None = None) -> Listing | None:
    """Recognise a listing by its header."""
    wanted = {"file": FILE_COLUMNS, "label": LABEL_COLUMNS, "text": ("text",), "split": ("split",)}
    wanted["writer"] = ("writer",)
    for line, cells in islice(read_rows(table or path), OPENING_LINES):
        header = [cell.strip().lower() for cell in cells if cell.strip()]
        if len(header) > _MOST_COLUMNS:
            break
        found = {role: [n for n in names if n in header] for role, names in wanted.items()}
        if found["file"]:
            return Listing(path, table or path, {role: n[0] for role, n in found.items() if n})
        if not table and any(map(has_picture_suffix, header)):
            raise DatasetError(f"{path}, line {line}, names a file; add the header file,label")
    return None


def find_listing(tree: Tree, as_text: bool = False) -> Listing | None:
    """Return a folder's own listing of labels, unless its subfolders are those classes already."""
    for path in (tree.root / name for name in LISTINGS if tree.root / name in tree.others):
        try:
            listing = as_listing(path, tree.locate(path))
            if listing and as_text and "text" in listing.columns:
                return listing
            if listing and (column := listing.columns.get("label")):
                labels = {label for _, (label,) in read_columns(listing.table, [column])}
                filed = sum(tree.parts(file)[0] in labels for file in tree.pictures)
                needless = filed > len(tree.pictures) / 2 and "writer" not in listing.columns
                return None if needless else listing
        except DatasetError as error:  # it may be no listing, in a folder that needs none
            warn(f"not read: {error}")
    return None


def read_listing(
    listing: Listing,
    choice: SplitChoice,
    limit: int | None,
    tree: Tree | None = None,
    as_text: bool = False,
) -> Dataset:
    """Return the files in the order that their folder gives, whatever that of the rows.

    With the `tree` that it belongs to, the files that it leaves out are named as skipped.
    Labels that are read `as_text` stay as they are typed, and may be empty.
    """
    folder, column = (
        listing.path.parent,
        "text" if as_text and "text" in listing.columns else "label",
    )
    find = file_finder(folder, tree)
    splits: defaultdict[str, dict[Path, tuple[int, str, str]]] = defaultdict(dict)
    writers: dict[Path, str] = {}
    rows = []
    for place, cells in read_columns(listing.table, list(listing.columns.values())):
        row = dict(zip(listing.columns, cells, strict=True))
        try:
            file, label = find(row["file"]), row.get(column, "")
            label = cell_label(label) if "label" in row and not as_text else label
        except BadValueError as error:
            raise DatasetError(f"{place}, {error}") from None
        writers[file] = row.get("writer", "")
        below = file.parent.parts[len(folder.parts) :] if file.is_relative_to(folder) else ()
        rows.append((place, row, file, label, below[0] if below else ""))
    named_folders = split_folders({top for *_, top in rows})
    for index, (place, row, file, label, top) in enumerate(rows):
        split = row.get("split", "").lower() or (top if top in named_folders else "")
        _, first, earlier = splits[split].setdefault(file, (index, label, place))
        if first != label:
            raise DatasetError(
                f"{place}, labels {row['file']} {label!r}, but {earlier.rpartition(', ')[2]} "
                f"labels it {first!r}; delete one of the rows"
            )
    if not splits:
        raise DatasetError(f"{listing.path} has a header and no files")

    entries = choice.choose(splits, listing.path)
    if not as_text:
        check_placeholders([(f"{place},", label) for _, label, place in entries.values()])
    files = Tree(folder, [], [], []).evenly(sorted(entries, key=file_order), limit)
    indices, labels, _ = zip(*(entries[file] for file in files), strict=True)
    listed = {listing.path}.union(*splits.values())
    return Dataset(
        str(folder if tree else listing.path),
        files,
        np.array(labels) if column in listing.columns else None,
        np.arange(len(files)),
        tuple(file for file in tree.pictures + tree.others if file not in listed) if tree else (),
        why_unlabelled=listing.why_unlabelled,
        table_rows=np.array(indices),
        writers=np.array([writers[f] for f in files]) if "writer" in listing.columns else None,
    )


def file_finder(folder: Path, tree: Tree | None) -> Callable[[str], Path]:
    """A name is a path from the listing's folder, or else the end of one picture's path in it."""

    @cache
    def by_name() -> dict[str, list[Path]]:
        files = defaultdict(list)
        for file in (tree or walk(folder)).pictures:
            files[_composed(file)[-1]].append(file)
        return files

    known = set(tree.pictures if tree else ())

    def find(name: str) -> Path:
        if not name or "\0" in name:
            raise BadValueError("names no file")
        given = Path(name.replace("\\", "/"))
        if (file := folder / given) in known or os.path.lexists(file):
            return file
        parts, whole = _composed(given), _composed(file)
        namesakes = by_name().get("".join(parts[-1:]), [])
        exact = [f for f in namesakes if _composed(f) == whole]
        found = exact or [f for f in namesakes if _composed(f.absolute())[-len(parts) :] == parts]
        if len(found) > 1:
            raise BadValueError(f"may mean {found[0]} or {found[1]}; give the file's folder too")
        return found[0] if found else file

    return find


def _composed(file: Path) -> tuple[str, ...]:
    """macOS stores the accents of a name apart from their letters, and a spreadsheet does not."""
    return tuple(normalize("NFC", part) for part in file.parts)
