"""Folders of picture files: a subfolder for each class, or no labels at all."""

import os
from pathlib import Path

import numpy as np

from eigendigits.datasets.dataset import Dataset, Wanted, label_names
from eigendigits.errors import DatasetError

_SUFFIXES = "bmp gif heic heif jfif jpe jpeg jpg pbm pgm png pnm ppm tif tiff webp"
_SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}


def read_folders(path: Path, wanted: Wanted) -> Dataset:
    folders = (folder for folder in path.iterdir() if folder.is_dir())
    if splits := {_SPLITS[f.name.lower()]: f for f in folders if f.name.lower() in _SPLITS}:
        path = wanted.choose(splits, path)
    files, skipped = find_pictures(path)
    filed = [file for file in files if file.parent != path]
    if len(filed) < len(files) / 2:
        return Dataset(str(path), files, None, np.arange(len(files)), skipped)
    labels = label_names([file.relative_to(path).parts[0] for file in filed], len(filed), str(path))
    skipped += len(files) - len(filed)
    return Dataset(str(path), filed, labels, np.arange(len(filed)), skipped)


def find_pictures(path: Path) -> tuple[list[Path], int]:
    """Return the picture files under a folder, in name order, and how many others there are."""
    pictures, others, visited = [], 0, set()
    for folder, subfolders, names in os.walk(path, onerror=_refuse, followlinks=True):
        visited.add(Path(folder).resolve())
        subfolders[:] = [name for name in subfolders if Path(folder, name).resolve() not in visited]
        for file in (Path(folder, name) for name in names):
            hidden = any(
                part.startswith((".", "__MACOSX")) for part in file.relative_to(path).parts
            )
            if hidden or file.suffix[1:].lower() not in _SUFFIXES.split():
                others += 1
            else:
                pictures.append(file)
    if not pictures:
        raise DatasetError(
            f"{path} holds no pictures ({_SUFFIXES.replace(' ', ', ')}) and no IDX files; "
            "for a CSV or NPZ, name the file"
        )
    return sorted(pictures), others


def _refuse(error: OSError) -> None:
    raise DatasetError(f"{error.filename} cannot be read: {error.strerror}")
