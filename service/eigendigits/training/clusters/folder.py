"""The folder that `cluster --out` writes, a person completes, and `train --from-clusters` reads."""

import hashlib
import warnings
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from eigendigits.arrays import Size
from eigendigits.datasets import Dataset, Split, read_dataset
from eigendigits.errors import DatasetError, EigenDigitsWarning
from eigendigits.training.clusters import tables
from eigendigits.training.clusters.find import Clusters, doubtful
from eigendigits.training.clusters.page import write_contact_sheets

PAGE, NAMES, ASSIGNMENTS, SOURCE = "clusters.html", "names.csv", "assignments.csv", "source.json"


class Source(BaseModel, frozen=True, defer_build=True):
    """What was clustered, known again by its contents wherever it has moved."""

    origin: str
    split: Split
    limit: int | None = Field(ge=1)
    count: int
    fingerprint: str


class Named(NamedTuple):
    dataset: Dataset
    doubtful: int
    """How many members of named clusters were left out."""


def make_room(folder: Path) -> None:
    """Create the folder, and refuse one in which somebody has typed names."""
    if folder.exists() and not folder.is_dir():
        raise DatasetError(f"{folder} is a file; --out needs a folder")
    folder.mkdir(parents=True, exist_ok=True)
    if (folder / NAMES).exists() and not tables.is_blank_form(folder / NAMES):
        raise DatasetError(
            f"{folder / NAMES} has been filled in, and its names would not fit new clusters; "
            "choose another --out, or delete that file"
        )


def write_folder(
    folder: Path, clusters: Clusters, given: Dataset, split: Split, limit: int | None
) -> None:
    """Write the four files. `given` is the data as it was read, blank pictures included."""
    source = Source(
        origin=given.origin.encode(errors="replace").decode(),
        split=split,
        limit=limit,
        count=len(given),
        fingerprint=_fingerprint(given),
    )
    make_room(folder)
    # Removed first and written last, so that a folder left half written cannot be trained on.
    (folder / SOURCE).unlink(missing_ok=True)
    tables.write_assignments(folder / ASSIGNMENTS, clusters)
    tables.write_blank_form(folder / NAMES, clusters.shares.shape[1])
    write_contact_sheets(folder / PAGE, clusters)
    (folder / SOURCE).write_text(source.model_dump_json(indent=2) + "\n", "utf-8")


def read_named(data: Path, folder: Path, split: Split | None, size: Size | None) -> Named:
    """Return the images that were clustered, each labelled with its cluster's name."""
    source = _read_source(folder)
    rows, members, typicality = tables.read_assignments(folder / ASSIGNMENTS, source.count)
    names = tables.read_names(folder / NAMES)
    if unknown := sorted(names.keys() - set(members.tolist())):
        raise DatasetError(f"{folder / NAMES} names cluster {unknown[0]}, which has no images")
    if len(set(names.values())) < 2:
        raise DatasetError(
            f"{folder / NAMES} needs two different names or more; look at {folder / PAGE}, "
            "type each cluster's name beside its number, and save the file as CSV"
        )

    dataset = read_dataset(data, source.split, split, size).first(source.limit)
    if _fingerprint(dataset) != source.fingerprint:
        raise DatasetError(
            f"{dataset.origin} ({len(dataset):,} images) differs from what was clustered, "
            f"{source.origin} ({source.count:,} images); give that data unchanged, "
            "or run `cluster` on this"
        )
    named, unsure = np.isin(members, list(names)), doubtful(members, typicality)
    if dropped := ", ".join(map(str, np.unique(members[~named]))):
        message = f"left out the clusters that have no name in {folder / NAMES}: {dropped}"
        warnings.warn(message, EigenDigitsWarning, stacklevel=2)
    kept = named & ~unsure
    labels = np.array([names[cluster] for cluster in members[kept].tolist()])
    labelled = replace(dataset.take(rows[kept]), labels=labels)
    return Named(labelled, int(np.sum(named & unsure)))


def _read_source(folder: Path) -> Source:
    try:
        return Source.model_validate_json((folder / SOURCE).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValidationError):
        raise DatasetError(
            f"{folder} has no readable {SOURCE}; give a folder that `cluster --out` wrote"
        ) from None


def _fingerprint(dataset: Dataset) -> str:
    """Hash the pictures as they were read, so that training is free to use another recipe."""
    digest = hashlib.sha256()
    for picture in dataset.pictures:
        digest.update(
            picture.read_bytes() if isinstance(picture, Path) else np.asarray(picture).tobytes()
        )
    return digest.hexdigest()
