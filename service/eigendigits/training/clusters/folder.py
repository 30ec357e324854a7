"""The folder that `cluster --out` writes, a person completes, and `train --from-clusters` reads."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from eigendigits.arrays import Ints, Size
from eigendigits.datasets import Dataset, Split, read_dataset
from eigendigits.datasets.labels import natural_order
from eigendigits.errors import DatasetError, warn
from eigendigits.outputs import check_folder, write_outputs
from eigendigits.training.clusters import tables
from eigendigits.training.clusters.find import Clusters, doubtful
from eigendigits.training.clusters.page import naming_page

PAGE, NAMES, ASSIGNMENTS, SOURCE = "clusters.html", "names.csv", "assignments.csv", "source.json"


class Source(BaseModel, frozen=True, defer_build=True):
    """What was clustered, recognised by its contents wherever it has moved."""

    origin: str
    split: Split
    limit: int | None = Field(ge=1)
    count: int
    fingerprint: str
    mixed: list[int] = []
    clustering: str = ""
    """A digest of the clusters, which the page puts in the names that it saves."""
    checksums: dict[str, str] = {}
    """The SHA-256 of each file as it was written, which shows whether it has been edited."""


class Named(NamedTuple):
    dataset: Dataset
    doubtful: int
    """How many members of named clusters were left out."""


def check_replaceable(folder: Path) -> None:
    """Refuse a folder that cannot be written, or whose files somebody has edited."""
    if folder.exists() and not folder.is_dir():
        raise DatasetError(f"{folder} is a file; --out needs a folder")
    check_folder(folder)
    if (folder / NAMES).exists() and not tables.is_blank_form(folder / NAMES):
        raise DatasetError(
            f"{folder / NAMES} has been filled in, and its names would not fit new clusters; "
            "choose another --out, or delete that file"
        )
    checksums = _read_source(folder).checksums if (folder / SOURCE).exists() else {}
    for file in (folder / ASSIGNMENTS, folder / PAGE):
        if file.exists() and _checksum(file.read_bytes()) != checksums.get(file.name):
            state = "has been edited" if file.name in checksums else "may hold your own work"
            raise DatasetError(f"{file} {state}; choose another --out, or delete that file")


def write_folder(
    folder: Path, clusters: Clusters, given: Dataset, split: Split, limit: int | None, command: str
) -> None:
    """Write the four files. `given` is the data as it was read, blank pictures included."""
    fingerprint = _fingerprint(given)
    grouping = clusters.members.tobytes() + clusters.parts.part.tobytes()
    clustering = f"c-{_checksum(fingerprint.encode() + grouping)[:12]}"  # text to a spreadsheet
    texts = {
        ASSIGNMENTS: tables.assignments_text(clusters),
        NAMES: tables.blank_form(clusters.shares.shape[1]),
        PAGE: naming_page(clusters, command, clustering),
    }
    files = {name: text.encode(errors="backslashreplace") for name, text in texts.items()}
    source = Source(
        origin=given.origin.encode(errors="replace").decode(),
        split=split,
        limit=limit,
        count=len(given),
        fingerprint=fingerprint,
        mixed=clusters.mixed,
        clustering=clustering,
        checksums={name: _checksum(content) for name, content in files.items()},
    )
    files[SOURCE] = f"{source.model_dump_json(indent=2)}\n".encode()
    check_replaceable(folder)  # again, since it may have been edited during the work
    write_outputs({folder / name: content for name, content in files.items()})


def read_named(data: Path, folder: Path, split: Split | None, size: Size | None) -> Named:
    """Return the images that were clustered, each labelled with its cluster's name."""
    source = _read_source(folder)
    rows, members, typicality = tables.read_assignments(folder / ASSIGNMENTS, source.count)
    names = tables.read_names(folder / NAMES)
    if tables.read_clusterings(folder / NAMES) - {source.clustering}:
        raise DatasetError(
            f"{folder / NAMES} was saved for other clusters; name these in {folder / PAGE}"
        )
    keys = _keys(folder, rows, members, names)
    if len(set(names.values())) < 2:
        raise DatasetError(
            f"{folder / NAMES} needs two different names or more; name the clusters in "
            f"{folder / PAGE}, and put the file that it saves in place of that one"
        )

    dataset = read_dataset(
        data, source.split, split, size, source.limit if source.checksums else None
    )
    if not source.checksums:  # from a release that sorted files as text, and took the first
        dataset = _sorted_as_text(dataset).first(source.limit)
    if _fingerprint(dataset) != source.fingerprint:
        raise DatasetError(
            f"{dataset.origin} ({len(dataset):,} images) differs from what was clustered, "
            f"{source.origin} ({source.count:,} images); give that data unchanged, "
            "or run `cluster` on this"
        )
    labels = np.array([names.get(key, "") for key in keys])
    named, unsure = labels != "", doubtful(members, typicality)
    if unnamed := {str(key) for key in keys if key not in names}:
        dropped = ", ".join(sorted(unnamed, key=natural_order))
        warn(f"left out the clusters that have no name in {folder / NAMES}: {dropped}")
    if mixed := ", ".join(str(n) for n in source.mixed if n in names and n in keys):
        warn(f"named clusters that looked mixed: {mixed}; if one is, name its parts apart")
    kept = named & ~unsure
    labelled = replace(dataset.take(rows[kept]), labels=labels[kept])
    return Named(labelled, int(np.sum(named & unsure)))


def _keys(folder: Path, rows: Ints, members: Ints, names: dict[int | str, str]) -> list[int | str]:
    """Return what each image takes its name from: its part if that has one, else its cluster."""
    clusters: list[int] = members.tolist()
    is_apart = any(isinstance(key, str) for key in names)
    part_of = tables.read_parts(folder / ASSIGNMENTS) if is_apart else {}
    parts = [f"{n}{part_of.get(row, '')}" for row, n in zip(rows.tolist(), clusters, strict=True)]
    if unknown := sorted(names.keys() - {*clusters, *parts}, key=str):
        raise DatasetError(f"{folder / NAMES} names cluster {unknown[0]}, which has no images")
    # An unnamed part beside a named one is left out under its own key, for the warning.
    divided = {n for n, part in zip(clusters, parts, strict=True) if part in names} - names.keys()
    return [
        part if part in names or n in divided else n
        for n, part in zip(clusters, parts, strict=True)
    ]


def _sorted_as_text(dataset: Dataset) -> Dataset:
    if isinstance(dataset.pictures, np.ndarray):
        return dataset
    files = [Path(source) for source in dataset.sources()]
    order = np.array(sorted(range(len(files)), key=files.__getitem__))
    return replace(dataset.take(order), rows=dataset.rows)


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
        with suppress(OSError):  # a file that cannot be opened was not clustered
            digest.update(
                picture.read_bytes() if isinstance(picture, Path) else np.asarray(picture).tobytes()
            )
    return digest.hexdigest()


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
