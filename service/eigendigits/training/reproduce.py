"""Repeats the published experiments that the classic methods come from."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from eigendigits.arrays import as_rows
from eigendigits.classifiers.knn import Knn
from eigendigits.datasets import Dataset, read_dataset
from eigendigits.errors import DatasetError
from eigendigits.intake.preprocess import ImageSettings
from eigendigits.model.pipeline import features, transform
from eigendigits.model.recipe import read_recipe
from eigendigits.numerics.threads import one_blas_thread
from eigendigits.progress import stage, track, unreported
from eigendigits.steps import Pca
from eigendigits.steps.deskew import Deskew
from eigendigits.training.evaluate import evaluate
from eigendigits.training.examples import gather_examples, prepare_readable, sized
from eigendigits.training.train import train

Row: TypeAlias = dict[str, float]

# Training images a digit, test images, and the published components and correct answers.
_CLASSIC = [
    (5, 3000, 16, 1706),
    (10, 3000, 24, 1932),
    (20, 3000, 37, 2158),
    (30, 3000, 49, 2310),
    (30, 5000, 49, 3840),
    (70, 3000, 79, 2468),
]
_BREUEL = {5: 0.2414, 10: 0.1359, 20: 0.083, 50: 0.0712, 100: 0.0757, 200: 0.0753, 500: 0.0762}
_EIGENFACES = 0.105


class Experiment(NamedTuple):
    name: str
    title: str
    notes: list[str]
    rows: list[Row]


def reproduce(data: Path, skip_unreadable: bool = False) -> tuple[str, list[Experiment]]:
    """Return which dataset this is, and its experiments with our figures and the published."""
    known, unseen = read_dataset(data, "train"), read_dataset(data, "test")
    if _is(known, 60_000, "5041921314") and _is(unseen, 10_000, "7210414959"):
        return "MNIST", [_classic(known, unseen), _deskewed(known, unseen)]
    if _is_orl(known, 10):  # as it was first given out, without splits
        known = known.first(per_class=5)
        unseen = unseen.take(np.flatnonzero(~np.isin(unseen.rows, known.rows)))
    if _is_orl(known, 5) and _is_orl(unseen, 5) and known.sources() != unseen.sources():
        return "ORL", [_faces(known, unseen, skip_unreadable)]
    raise DatasetError(
        f"{data} is not a dataset with published figures; give all of MNIST in its own order "
        "(`eigendigits fetch mnist`) or the 400 ORL faces, or measure a model on it with `evaluate`"
    )


def _is(dataset: Dataset, count: int, first_labels: str) -> bool:
    labels = dataset.labels
    return labels is not None and len(labels) == count and "".join(labels[:10]) == first_labels


def _is_orl(dataset: Dataset, each: int) -> bool:
    if dataset.labels is None:
        return False
    counts = np.unique(dataset.labels, return_counts=True)[1].tolist()
    return counts == [each] * 40 and sized(ImageSettings(), dataset).size == (112, 92)


def _classic(known: Dataset, unseen: Dataset) -> Experiment:
    rows: list[Row] = []
    for each, tests, components, correct in track(_CLASSIC, len(_CLASSIC), "The classic method"):
        with unreported():
            model = train(known, recipe="eigendigits", per_class=each)
            ours = evaluate(unseen, model=model, limit=tests)
        rows.append(
            {
                "images_a_digit": each,
                "test_images": tests,
                "published_components": components,
                "our_components": len(model.eigenvalues),
                "published_correct": correct,
                "our_correct": ours.correct,
            }
        )
    notes = [
        "The first images of each digit; components above the mean eigenvalue; nearest neighbour.",
        "The source prints 16 components for 5 images a digit, where its own rule gives 15.",
    ]
    return Experiment("classic", "The classic method on MNIST", notes, rows)


def _deskewed(known: Dataset, unseen: Dataset) -> Experiment:
    settings, rng = read_recipe("eigendigits").image, np.random.default_rng(0)
    training, test = (gather_examples(settings, [dataset]) for dataset in (known, unseen))
    with stage("Deskewing"), one_blas_thread():
        upright = transform([Deskew()], training.images)
        space = Pca(components=max(_BREUEL)).fit(upright, training.labels, rng)
        prototypes = features([space], upright[:1000])
        queries = features([Deskew(), space], test.images)

    def rows() -> Iterator[Row]:
        for count, published in _BREUEL.items():
            nearest = Knn(k=1, p=None).fit(
                as_rows(prototypes[:, :count]), training.labels[:1000], rng
            )
            answers = nearest.judge(as_rows(queries[:, :count])).scores.argmax(axis=1)
            error = float(np.mean(answers != test.labels))
            yield {"components": count, "published_error": published, "our_error": error}

    notes = [
        "The eigenspace of all 60,000 images; the first 1,000 as prototypes; 10,000 test images.",
        "The published figures are Thomas Breuel's.",
    ]
    return Experiment("deskewed", "Deskewed MNIST, by number of components", notes, list(rows()))


def _faces(known: Dataset, unseen: Dataset, skip_unreadable: bool) -> Experiment:
    with stage("Eigenfaces"), unreported():
        settings = sized(read_recipe("eigenfaces").image, known)
        if not skip_unreadable:  # so that one error names the bad files of both splits
            prepare_readable(settings, [known, unseen], skip_unreadable)
        model = train(known, recipe="eigenfaces", skip_unreadable=skip_unreadable)
        ours = evaluate(unseen, model=model, skip_unreadable=skip_unreadable)
    row: Row = {
        "pictures_a_person": 5,
        "our_components": len(model.eigenvalues),
        "published_error": _EIGENFACES,
        "our_error": ours.error_rate,
    }
    notes = [
        "Five pictures of each person to learn from, and the other five, 200 in all, to name.",
        "The pictures are the Olivetti Research Laboratory's (AT&T Laboratories Cambridge).",
    ]
    return Experiment("eigenfaces", "Eigenfaces on ORL", notes, [row])
