"""Finds a dataset's splits, by the rules of Hugging Face's `datasets`, and chooses one."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias, TypeVar

from eigendigits.errors import DatasetError

Split: TypeAlias = str
Found = TypeVar("Found")

KEYWORDS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "valid", "dev", "val"], "validation"),
    **dict.fromkeys(["test", "testing", "eval", "evaluation"], "test"),
}
"""The standard split that each word stands for."""

# Only these show by themselves that folders are splits: `valid` may be a class, and `val` a writer.
_PLAIN_NAMES = {"train", "training", "test", "testing"}
_SEPARATORS = re.compile(r"[-._ 0-9]+")
_SHARD = re.compile(r"([\w.]+)-[0-9]{5}-of-[0-9]{5}")


@dataclass
class SplitChoice:
    split: Split
    explicit: bool
    """Whether the user named the split."""
    offered: tuple[Split, ...] = ()
    """The splits that there were to choose from."""
    chosen: Split | None = None

    def choose(self, splits: Mapping[Split, Found], origin: Path) -> Found:
        """Return the split that is wanted, or the only one. What is in no split is under ""."""
        name = find_split(self.split, splits)
        if name is None and not self.explicit and ("" in splits or len(splits) == 1):
            name = min(splits)
        if name is None and list(splits) == [""] and (self.chosen or self.split in KEYWORDS):
            name = ""
        if name is None:
            named = ", ".join(filter(None, splits))
            others = f", only {named}; choose one with --split" if named else ", nor any other"
            raise DatasetError(f"{origin} has no {self.split} split{others}")
        if name:
            self.chosen, self.offered = name, self.offered or tuple(filter(None, splits))
        return splits[name]


def find_split(wanted: Split, names: Collection[Split]) -> Split | None:
    """Return the name that stands for a split. Without a test split, the validation split does."""
    spellings = {name.lower(): name for name in names}
    standard = KEYWORDS.get(wanted := wanted.lower())
    roles = [standard, "validation"] if standard == "test" else [standard]
    synonyms = [word for role in roles for word in KEYWORDS if KEYWORDS[word] == role]
    if found := next((spellings[w] for w in (wanted, *synonyms) if w in spellings), None):
        return found
    for role in filter(None, roles):
        if len(containing := [name for name in names if _keyword_in(name) == role]) == 1:
            return containing[0]
    return None


def split_folders(names: Iterable[str]) -> list[str]:
    """Return those of a folder's subfolders that are splits, as opposed to classes or writers."""
    roles = {name: _keyword_in(name) for name in names}
    are_plain = _PLAIN_NAMES.intersection(map(str.lower, roles))
    if are_plain or (all(roles.values()) and "train" in roles.values()):
        return [name for name, role in roles.items() if role]
    return []


def split_files(folder: Path, files: Sequence[Path]) -> dict[Split, list[Path]]:
    """Group the files of a folder, such as data/train-00000-of-00002.parquet, by their split."""
    shards = {file: found[1] for file in files if (found := _SHARD.match(file.name))}
    # Elsewhere than in data/, the Hub's shards are named in the dataset's card.
    are_named = any(name in KEYWORDS for name in shards.values())

    def split_of(file: Path) -> Split | None:
        folders = file.relative_to(folder).parts[:-1]
        if file in shards and (folders or (folder.name,)) == ("data",):
            return shards[file]
        if named := [name for name in folders if _keyword_in(name)]:
            return named[-1]
        return shards[file] if file in shards and are_named else _keyword_in(file.stem)

    names = {file: split_of(file) for file in files}
    has_splits, splits = any(names.values()), defaultdict(list)
    for file, name in names.items():
        splits[name or (file.stem.partition("-")[0] if has_splits else "")].append(file)
    return splits


def _keyword_in(name: str) -> str | None:
    """Return the standard split that a name such as my_test_2 mentions."""
    words = reversed(_SEPARATORS.split(name.lower()))
    return next((KEYWORDS[word] for word in words if word in KEYWORDS), None)
