"""Classifies files, folders and whole datasets, going on past those that cannot be read."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from eigendigits.datasets import Dataset, Split, is_dataset, read_unlabelled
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
    threshold: float | None = None,
    expected: str | None = None,
) -> Iterator[tuple[str, Answer]]:
    """Yield each picture's source and answer, in order. `limit` is for each dataset or folder."""

    def answers(dataset: Dataset) -> Iterator[tuple[str, Answer]]:
        batch = prepare(model.recipe.image, dataset)
        found = model.answer(batch, labels, threshold=threshold, expected=expected)
        return zip(dataset.sources(), found, strict=True)

    for are_pictures, group in groupby(paths, lambda path: not (path.is_dir() or is_dataset(path))):
        if are_pictures:
            files = list(group)
            yield from answers(Dataset("", files, None, np.arange(len(files))))
            continue
        for path in group:
            try:
                dataset = read_unlabelled(path, split, model.size, limit)
            except DatasetError as error:
                yield str(path), Answer(None, None, "error", model.identity, error=error)
            else:
                yield from answers(dataset)
