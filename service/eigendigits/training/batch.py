"""Classifies files, folders and whole datasets, going on past those that cannot be read."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from eigendigits.arrays import Size
from eigendigits.datasets import Dataset, Split, is_dataset, read_dataset
from eigendigits.datasets.folders import find_pictures
from eigendigits.errors import DatasetError
from eigendigits.model.answers import Answer
from eigendigits.model.fitted import Labels, Model
from eigendigits.training.examples import prepare


def classify_paths(
    model: Model,
    paths: Sequence[Path],
    labels: Labels | None = None,
    limit: int | None = None,
    split: Split | None = None,
) -> Iterator[tuple[str, Answer]]:
    """Yield each picture's source and answer, in order. `limit` is for each dataset or folder."""
    for are_pictures, group in groupby(paths, lambda path: not (path.is_dir() or is_dataset(path))):
        if are_pictures:
            files = list(group)
            yield from _answers(model, Dataset("", files, None, np.arange(len(files))), labels)
            continue
        for path in group:
            try:
                dataset = _open(path, split, model.size).first(limit)
            except DatasetError as error:
                yield str(path), Answer(None, None, "error", model.identity, error=error)
            else:
                yield from _answers(model, dataset, labels)


def _open(path: Path, split: Split | None, size: Size) -> Dataset:
    if split or is_dataset(path):
        return read_dataset(path, "test", split, size)
    files, skipped = find_pictures(path)
    return Dataset(str(path), files, None, np.arange(len(files)), skipped)


def _answers(model: Model, dataset: Dataset, labels: Labels | None) -> Iterator[tuple[str, Answer]]:
    batch = prepare(model.recipe.image, dataset, "inline")
    return zip(dataset.sources(), model.answer(batch, labels), strict=True)
