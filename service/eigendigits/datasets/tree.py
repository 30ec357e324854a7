"""The files under a folder, sorted into pictures and the rest."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple, Self

from eigendigits.datasets.labels import natural_order
from eigendigits.datasets.spreadsheet import TextFile
from eigendigits.errors import DatasetError, EigenDigitsError, UnknownFormatError
from eigendigits.intake.preprocess import load_pixels

PICTURE_SUFFIXES = "avif bmp gif heic heif jfif jpe jpeg jpg pbm pgm png pnm ppm tif tiff webp"


class Tree(NamedTuple):
    """A zip is a tree too, whose paths go on from its own: scans.zip/7/first.png."""

    root: Path
    pictures: list[Path]
    """In natural order."""
    others: list[Path]
    folders: list[Path]
    locate: Callable[[Path], TextFile] = Path
    """Returns what opens the file at a path."""

    @classmethod
    def of(
        cls,
        root: Path,
        files: Iterable[Path],
        folders: Iterable[Path],
        locate: Callable[[Path], TextFile] = Path,
    ) -> Self:
        tree, hidden = cls(root, [], [], sorted(folders), locate), []
        for file in sorted(files, key=file_order):
            if is_hidden(tree.parts(file)):
                hidden.append(file)
            else:
                (tree.pictures if _is_picture(file, locate) else tree.others).append(file)
        return tree._replace(others=tree.others + hidden)

    def parts(self, file: Path) -> tuple[str, ...]:
        """Return the names that lead from the root to a file."""
        return file.parts[len(self.root.parts) :]

    def inside(self, name: str) -> Self:
        """Return the tree of a subfolder."""

        def own(paths: list[Path]) -> list[Path]:
            return [path for path in paths if self.parts(path)[:1] == (name,)]

        pictures, others, folders = map(own, (self.pictures, self.others, self.folders))
        return type(self)(self.root / name, pictures, others, folders, self.locate)

    def evenly(self, files: list[Path], limit: int | None) -> list[Path]:
        """Return `limit` of the files, in their order, taken from each subfolder in turn."""
        if limit is None:
            return files

        def in_turn(paths: list[Path], depth: int) -> list[Path]:
            groups = defaultdict(list)
            for path in paths:
                groups[path.parts[depth] if len(path.parts) > depth + 1 else ""].append(path)
            queues = [in_turn(own, depth + 1) if name else own for name, own in groups.items()]
            return [path for path in chain(*zip_longest(*queues)) if path]

        chosen = set(in_turn(files, len(self.root.parts))[:limit])
        return [file for file in files if file in chosen]


def walk(root: Path) -> Tree:
    """List a folder on the disk. Links are followed, but not in circles."""
    files: list[Path] = []
    folders: list[Path] = []
    visited = set()
    for folder, subfolders, names in os.walk(root, onerror=_refuse, followlinks=True):
        visited.add(Path(folder).resolve())
        subfolders[:] = [name for name in subfolders if Path(folder, name).resolve() not in visited]
        folders += (Path(folder, name) for name in subfolders)
        files += (Path(folder, name) for name in names)
    return Tree.of(root, files, folders)


def file_order(file: Path) -> list[tuple[list[str | int], str]]:
    """Sort page2.png before page10.png, and so with folders."""
    return [natural_order(part) for part in file.parts]


def is_hidden(parts: Iterable[str]) -> bool:
    return any(part.startswith((".", "__MACOSX")) for part in parts)


def has_picture_suffix(name: str) -> bool:
    return name.rpartition(".")[2].lower() in PICTURE_SUFFIXES.split()


def _is_picture(file: Path, locate: Callable[[Path], TextFile]) -> bool:
    """Go by the extension, or without one (as in "scan" or "scan 10.32.07") by the first bytes."""
    if file.suffix[1:2].isalpha() or not locate(file).is_file():
        return has_picture_suffix(file.suffix)
    try:
        with locate(file).open("rb") as content:
            load_pixels(content.read(64))
    except (EigenDigitsError, OSError) as error:
        return not isinstance(error, UnknownFormatError)
    return True


def _refuse(error: OSError) -> None:
    raise DatasetError(f"{error.filename} cannot be read: {error.strerror}")
