"""Folders of picture files: a subfolder for each class, a listing, or no labels at all."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from eigendigits.datasets.dataset import Dataset
from eigendigits.datasets.labels import label_name
from eigendigits.datasets.listing import LISTINGS, find_listing, read_listing
from eigendigits.datasets.splits import SplitChoice, split_folders
from eigendigits.datasets.tree import PICTURE_SUFFIXES, Tree, is_hidden
from eigendigits.errors import BadValueError, DatasetError, warn

_DIGIT_NAMES = {"zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"}


def read_folders(
    tree: Tree, choice: SplitChoice, limit: int | None = None, as_text: bool = False
) -> Dataset:
    """Label each picture with its subfolder's name. A `limit` is shared among the subfolders."""
    if listing := find_listing(tree, as_text):
        return read_listing(listing, choice, limit, tree, as_text)
    names = (folder.name for folder in tree.folders if folder.parent == tree.root)
    if splits := {name: name for name in split_folders(n for n in names if not is_hidden([n]))}:
        tree = tree.inside(choice.choose(splits, tree.root))
        if listing := find_listing(tree, as_text):
            return read_listing(listing, choice, limit, tree, as_text)
    unlabelled = all_pictures(tree, limit)
    if sum(len(tree.parts(file)) == 1 for file in tree.pictures) > len(tree.pictures) / 2:
        texts = find_listing(tree, as_text=True)
        return replace(unlabelled, why_unlabelled=texts.why_unlabelled if texts else None)

    # For each subfolder, the folder inside it that each picture is in, or "".
    inner: defaultdict[str, list[str]] = defaultdict(list)
    for top, *rest in map(tree.parts, tree.pictures):
        if rest:
            inner[top].append(rest[0] if len(rest) > 1 else "")
    for top in {tree.parts(file)[0] for file in tree.others if file.name in LISTINGS} & set(inner):
        if _has_listing(own := tree.inside(top)):
            if len(inner) == 1:
                return read_folders(own, choice, limit, as_text)
            if not _is_class(top):
                advice = f"{own.root} has a listing of its own; give that folder as the data"
                return replace(unlabelled, why_unlabelled=advice)
    if len(inner) > 1 and _are_writers(inner):
        return _labelled(tree, 1, limit)
    for top, below in inner.items():
        # A word beside 0 and 1 is a class too, but 10 beside them may be the tenth writer.
        plain = _is_class(top) or (not top.isdecimal() and any(map(_is_class, inner)))
        if plain or below.count("") >= len(below) / 2:
            continue
        ambiguous = sum(len(name) == 1 for name in set(below)) > 1
        if len(inner) == 1:
            nested = read_folders(tree.inside(top), choice, limit, as_text)
            if nested.labels is None or all(len(label) == 1 for label in nested.labels):
                return nested
            ambiguous = len(set(below)) > 1 or len(set(nested.labels)) > 1
        if ambiguous:
            advice = (
                f"{tree.root / top} holds folders that may be the classes; if they are, give it as "
                "the data, and if it is one class, move its pictures out of those folders"
            )
            return replace(unlabelled, why_unlabelled=advice)
    return _labelled(tree, 0, limit)


def all_pictures(tree: Tree, limit: int | None = None) -> Dataset:
    if not tree.pictures:
        raise DatasetError(
            f"{tree.root} holds no pictures ({PICTURE_SUFFIXES.replace(' ', ', ')}); "
            "a CSV or NPZ must be named itself, and IDX or Parquet files must be unzipped"
        )
    return _dataset(tree, tree.evenly(tree.pictures, limit), tree.others)


def _has_listing(tree: Tree) -> bool:
    """Say whether a listing of labels or texts lies at any depth."""
    folders = {file.parent for file in tree.others if file.name in LISTINGS}
    return any(find_listing(tree._replace(root=folder), as_text=True) for folder in folders)


def _is_class(name: str) -> bool:
    return len(name) == 1 or name.lower() in _DIGIT_NAMES


def _are_writers(inner: dict[str, list[str]]) -> bool:
    """Say whether the classes are one level down, as in ann/1, ann/2, bob/1."""
    below = [name for names in inner.values() for name in names]
    characters = {name for name in below if len(name) == 1}
    if len(characters) < len(set(below) - {""}) / 2 or below.count("") >= len(below) / 2:
        return False
    if any(map(_is_class, inner)):
        return False
    if characters >= set("0123456789"):
        return True
    top = next(iter(inner))
    warn(
        f"took the inner folders ({', '.join(sorted(characters))}) for the classes; if {top} and "
        "those beside it are the classes, move their pictures out of the inner folders"
    )
    return True


def _labelled(tree: Tree, level: int, limit: int | None) -> Dataset:
    """Take the classes from the folders at this level. Pictures above it are strays."""
    folders = {file: tree.parts(file)[:-1][: level + 1] for file in tree.pictures}
    filed = [file for file, names in folders.items() if len(names) > level]
    classes = {}
    for names in dict.fromkeys(folders[file] for file in filed):
        try:
            classes[names] = label_name(names[-1])
        except BadValueError as error:
            advice = f"{tree.root.joinpath(*names)} {error}; rename or remove it"
            return replace(all_pictures(tree, limit), why_unlabelled=advice)
    loose = [file for file, names in folders.items() if len(names) <= level]
    filed = tree.evenly(filed, limit)
    labels = np.array([classes[folders[file]] for file in filed])
    writers = np.array([folders[file][0] for file in filed]) if level else None
    return replace(_dataset(tree, filed, loose + tree.others), labels=labels, writers=writers)


def _dataset(tree: Tree, files: list[Path], ignored: Sequence[Path]) -> Dataset:
    return Dataset(str(tree.root), files, None, np.arange(len(files)), tuple(ignored))
