"""Measures the default recipe on writers that it never saw: as pictures, as strokes, and taught.

    python -m benchmarks.writers

The bundled model has learned from every writer of swiss/, so this trains one without every other
writer, which takes minutes. EIGENDIGITS_DATA names the folder that holds mnist/ and swiss/.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np

import eigendigits
from benchmarks.pictures import DIGIT_COLUMNS, heading, read, row, test_split
from eigendigits.datasets import read_dataset
from eigendigits.model.recipe import read_recipe
from tests.support import pens
from tests.support.samples import Sample

LESSONS = 5  # a digit


def errors(model, sample):
    return int(np.sum(model.classify(sample.pictures).label != sample.labels))


def prepared(model, sample):
    return sample._replace(pictures=model.prepare(sample.pictures))


def as_strokes(model, scans):
    traced = [pens.traced(picture) for picture in scans.pictures]
    for scale, offset, every in (1, (0, 0), 1), (90, (-400, 35), 3), (8000, (2e4, 1e5), 6):
        inputs = [{"strokes": pens.placed(one, scale, offset, every)} for one in traced]
        read(model, f"traced, {scale} high, 1 point in {every}", Sample(inputs, scans.labels))


def teach_each(model, hands, mnist):
    columns = "other pictures", "errors before", "after", "change for other writers", "for MNIST"
    heading(f"taught {LESSONS} a digit of", *columns, "CPU, s")
    everything = {writer: prepared(model, hand) for writer, hand in hands.items()}
    for writer, hand in hands.items():
        first = np.array(
            [np.sum(hand.labels[:n] == x) < LESSONS for n, x in enumerate(hand.labels)]
        )
        start = time.process_time()
        taught = eigendigits.teach(*hand.where(first), model=model)
        seconds, rest = time.process_time() - start, prepared(model, hand.where(~first))
        others = [sample for name, sample in everything.items() if name != writer]
        changes = (sum(errors(taught, s) - errors(model, s) for s in g) for g in (others, [mnist]))
        counts = len(rest.labels), errors(model, rest), errors(taught, rest)
        row(writer, *counts, *(f"{change:+}" for change in changes), f"{seconds:.1f}")


def main():
    if not (folder := os.environ.get("EIGENDIGITS_DATA")):
        sys.exit("set EIGENDIGITS_DATA to the folder that holds mnist/ and swiss/")
    data = Path(folder)
    swiss = read_dataset(data / "swiss", "train")
    writers, scans = swiss.writer_names(), Sample(swiss.pictures, swiss.labels)
    unseen = np.isin(writers, names := np.unique(writers)[1::2])
    recipe = read_recipe("default").tables()
    recipe["trust"]["folds"] = 2
    model = eigendigits.train([data / "mnist", swiss.take(np.flatnonzero(~unseen))], recipe=recipe)
    heading("never trained on", *DIGIT_COLUMNS)
    read(model, f"{len(names)} writers", scans.where(unseen))
    as_strokes(model, scans.where(unseen))
    hands = {name: scans.where(writers == name) for name in names}
    teach_each(model, hands, test_split(data / "mnist"))


if __name__ == "__main__":
    main()
