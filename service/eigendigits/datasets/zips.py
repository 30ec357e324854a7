"""A zip of a folder. Members are read where they are, so none can be written anywhere."""

import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Lock

from eigendigits.datasets.dataset import Dataset
from eigendigits.datasets.packed import Packed
from eigendigits.datasets.splits import split_folders
from eigendigits.datasets.tree import Tree, is_hidden
from eigendigits.errors import BadValueError, DatasetError, LimitError, UnparsableError
from eigendigits.intake.pictures import Picture
from eigendigits.intake.preprocess import MAX_PIXELS

LARGEST_MEMBER = 4 * MAX_PIXELS + 2**20
"""In bytes: the largest picture that is read, in RGBA and not compressed."""

_WINDOWS_NAMES = "cp850"  # it has the accented letters of the standard's cp437, and more
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError)
# The other methods unpack without bound, whatever size a member declares, or not at all.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def read_zip(path: Path, read: Callable[[Tree], Dataset]) -> Dataset:
    """Return what `read` makes of the folder that the zip was made from."""
    try:
        archive = _Archive(path)
        dataset = read(archive.tree())
    except UnicodeDecodeError:
        raise DatasetError(f"{path} has names that are not UTF-8; unzip it first") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError):
        raise DatasetError(f"{path} is cut short or damaged, or not a zip file") from None
    names = dataset.sources()
    return replace(dataset, pictures=Packed(names, [partial(archive.read, Path(n)) for n in names]))


class _Archive:
    def __init__(self, path: Path) -> None:
        self.path, self.lock = path, Lock()
        try:  # neither macOS nor Windows marks the encoding of a zip's names
            self.file = zipfile.ZipFile(path, metadata_encoding="utf-8")
        except UnicodeDecodeError:
            self.file = zipfile.ZipFile(path, metadata_encoding=_WINDOWS_NAMES)
        self.members: dict[Path, zipfile.ZipInfo] = {}
        for member in self.file.infolist():
            if member.flag_bits & 1 or member.compress_type not in _METHODS:
                raise DatasetError(f"{path} is encrypted or not packed by deflate; unzip it first")
            # Windows PowerShell writes backslashes. A part ".." counts as hidden, and is skipped.
            if not (name := member.filename.replace("\\", "/").lstrip("/")).endswith("/"):
                self.members[path / name] = member
        self.members.pop(path, None)

    def tree(self) -> Tree:
        """Return the files, from inside the one folder that holds them all, if one does."""
        folders = {folder for file in self.members for folder in file.parents}
        inside = folders.difference([self.path], self.path.parents)
        top = zipfile.Path(self.file)
        tree = Tree.of(self.path, self.members, inside, lambda f: top / self.members[f].filename)
        paths = map(tree.parts, self.members)
        tops = {parts[0] if len(parts) > 1 else "" for parts in paths if not is_hidden(parts)}
        name = tops.pop() if len(tops) == 1 else ""
        is_class_or_split = (len(name) == 1 and name != self.path.stem) or split_folders([name])
        return tree.inside(name) if name and not is_class_or_split else tree

    def read(self, file: Path) -> Picture:
        if not (member := self.members.get(file)):
            return BadValueError("is not in the zip")
        if member.file_size > LARGEST_MEMBER:
            return LimitError(f"has {member.file_size:,} bytes; the limit is {LARGEST_MEMBER:,}")
        try:
            with self.lock, self.file.open(member) as content:
                return content.read(member.file_size)
        except _DAMAGE:
            return UnparsableError("is cut short or damaged in the zip")
