"""The user's own pictures of numbers, with their texts: to learn from, or to be judged on."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from eigendigits.datasets import Dataset, Split
from eigendigits.datasets.texts import read_texts
from eigendigits.errors import BadValueError, DatasetError, EigenDigitsError
from eigendigits.intake.pictures import one_picture
from eigendigits.model.fitted import Model
from eigendigits.numerics.threads import map_threads
from eigendigits.outputs import local_path
from eigendigits.progress import track
from eigendigits.reading.alphabet import MARKS
from eigendigits.reading.grammar import as_read, check_text, grammar
from eigendigits.reading.picture import FLAT_SIZE, Grey, load_grey
from eigendigits.training.examples import report_unreadable

Result = TypeVar("Result")

_WITHOUT_MARKS = str.maketrans("", "", MARKS)


class Labelled(NamedTuple):
    dataset: Dataset
    format: str | None

    @property
    def texts(self) -> list[str]:
        texts: list[str] = self.dataset.known_labels().tolist()
        return texts

    @property
    def has_no_marks(self) -> bool:
        return all(text.isdigit() for text in self.texts if text)


def read_labelled(
    data: Any,
    labels: Any,
    format: str | None,
    default: Split,
    split: Split | None = None,
    limit: int | None = None,
    per_class: int | None = None,
) -> Labelled:
    """Accept a folder with labels.csv or a list of such; or, with `labels`, pictures themselves."""
    grammar(format)
    if labels is None:
        sources = data if isinstance(data, list | tuple) else [data]
        if not sources or not all(isinstance(source, str | os.PathLike) for source in sources):
            raise BadValueError("give a folder with labels.csv, or pictures and their texts")
        dataset, *others = (read_texts(local_path(s), default, split, limit) for s in sources)
        if others:
            pictures = [picture for part in (dataset, *others) for picture in part.pictures]
            labels = np.concatenate([part.known_labels() for part in (dataset, *others)])
            dataset = Dataset(dataset.origin, pictures, labels, np.arange(len(labels)))
    else:
        pictures = [one_picture(item, FLAT_SIZE) for item in data]
        if not 0 < len(pictures) == len(labels):
            raise BadValueError(f"there are {len(pictures)} pictures and {len(labels)} texts")
        dataset = Dataset(
            "pictures", pictures, np.array(labels, str), np.arange(len(labels))
        ).first(limit)
    if dataset.labels is None:
        raise DatasetError(f"{dataset.origin} needs a labels.csv with the columns file and text")
    texts = [
        _as_read(text, format, source)
        for text, source in zip(dataset.known_labels().tolist(), dataset.sources(), strict=True)
    ]
    return Labelled(replace(dataset, labels=np.array(texts)).first(per_class=per_class), format)


def refuse_format(format: str | None, model: Model) -> None:
    if format is not None:
        raise BadValueError(
            f"format is for a reader, and {model.identity} is none; add --model numbers"
        )


def map_pictures(
    work: Callable[[Grey], Result], dataset: Dataset, skip_unreadable: bool, description: str
) -> tuple[Dataset, list[Result]]:
    """Return the pictures that can be read, and the work's result on each. Name all the others."""
    sources = dataset.sources()

    def attempt(row: int) -> Result | EigenDigitsError:
        try:
            return work(load_grey(dataset.pictures[row]))
        except EigenDigitsError as error:
            return error.about(sources[row], row)

    outcomes = list(track(map_threads(attempt, range(len(dataset))), len(dataset), description))
    failures = [outcome for outcome in outcomes if isinstance(outcome, EigenDigitsError)]
    report_unreadable(failures, len(outcomes), skip_unreadable)
    kept = {
        n: result for n, result in enumerate(outcomes) if not isinstance(result, EigenDigitsError)
    }
    return dataset.take(np.array(list(kept))), list(kept.values())


def picture_digest(grey: Grey) -> str:
    return hashlib.sha256(grey.image.tobytes()).hexdigest()[:12]


def _as_read(label: str, format: str | None, source: str) -> str:
    """Return a label as a reading would give it: without filler, and perhaps without marks."""
    text = as_read(label)
    text = text.translate(_WITHOUT_MARKS) if format == "digits" else text
    if text and (cause := check_text(text, format)):
        raise DatasetError(f"{source} has the text {label[:50]!r}, which {cause}")
    return text
