"""Measures how a model reads pictures, and when it says that it cannot.

    python -m benchmarks.pictures                  # every table of docs/pictures.md
    python -m benchmarks.pictures wild fonts --model mine --models DIR

EIGENDIGITS_DATA names the folder that holds mnist/, usps/, wild/ and sudoku/.
"""

import argparse
import io
import os
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

import eigendigits
from eigendigits.datasets import read_dataset
from eigendigits.training.scores import calibration_error
from tests.support import grids, pictures, samples
from tests.support.samples import Sample

FASHION = Path("/usr/share/datasets/fashion-mnist")
DIGIT_COLUMNS = "pictures", "errors", "right, %", "`ok`, %", "errors among `ok`"


def heading(*columns):
    print()
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    texts = (f"{100 * cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def read(model, title, sample):
    answers = model.classify(sample.pictures)
    right, ok = answers.label == sample.labels, answers.status == "ok"
    row(title, len(right), np.sum(~right), right.mean(), ok.mean(), np.sum(ok & ~right))
    return answers


def test_split(path):
    dataset = read_dataset(path, "test")
    return Sample(dataset.pictures, dataset.labels)


def written(data, count):
    digits = test_split(data / "mnist")
    return samples.inks(digits.pictures[:count], digits.labels[:count])


def wild(model, data):
    files, sources = samples.wild(data)
    heading("wild", *DIGIT_COLUMNS)
    read(model, "the half tuned on", files.where(slice(0, None, 2)))
    read(model, "the other half", files.where(slice(1, None, 2)))
    for source in np.unique(sources):
        read(model, source, files.where(sources == source))


def speed(model, data):
    """Classify the wild files one by one, each ten in turn with Pillow's decoding of them."""
    files = [file.read_bytes() for file in samples.wild(data)[0].pictures]
    model.classify(files[::10])
    jobs, seconds = (lambda file: Image.open(io.BytesIO(file)).load(), model.classify), [0, 0]
    for start in range(0, len(files), 10):
        for n, job in enumerate(jobs):
            seconds[n] -= time.process_time()
            for file in files[start : start + 10]:
                job(file)
            seconds[n] += time.process_time()
    heading("CPU time a wild file", "Pillow decodes, ms", "classified, ms", "ratio")
    row(
        "one by one",
        *(f"{1000 * s / len(files):.2f}" for s in seconds),
        f"{seconds[1] / seconds[0]:.2f}",
    )


def fonts(model, _):
    if len(files := pictures.font_files()) < len(pictures.FONTS):
        missing = set(pictures.FONTS) - {file.name for file in files}
        sys.exit(f"install the fonts {', '.join(sorted(missing))}")
    heading("print", *DIGIT_COLUMNS)
    read(model, f"{len(files)} fonts, 3 sizes", samples.printed(files))


def datasets(model, data):
    heading("test set", *DIGIT_COLUMNS)
    read(model, "USPS", test_split(data / "usps" / "usps.npz"))
    answers = read(model, "MNIST", mnist := test_split(data / "mnist"))
    gap = calibration_error(answers.confidence, answers.label == mnist.labels)
    print(f"\nExpected calibration error on MNIST: {100 * gap:.2f}%")


def kinds(model, data):
    inks = written(data, 300)
    heading("generated kind", *DIGIT_COLUMNS)
    for kind in pictures.KINDS:
        read(model, kind.__name__.replace("_", " "), samples.of_kind(kind, inks))


def others(model, data):
    inks = written(data, 300)
    heading("not a digit", "pictures", "not `ok`, %", "mean confidence, %")

    def refuse(title, images):
        answers = model.classify(images)
        row(title, len(images), np.mean(answers.status != "ok"), np.nanmean(answers.confidence))

    refuse("Fashion-MNIST", test_split(FASHION).pictures)
    for name in samples.NOT_DIGITS:
        refuse(name, samples.not_digits(name, inks, 500))
    for mark in samples.MARKS:
        refuse(mark, samples.signed(mark, inks))


def blanks(model, _):
    heading("empty", "pictures", "`blank`, %")
    for kind in pictures.EMPTY_KINDS:
        status = model.classify(samples.empty(kind, 300)).status
        row(kind.__name__.replace("_", " "), len(status), np.mean(status == "blank"))


def cells(model, data):
    """The half of the sudoku photos that was not tuned on, cut up in several plain ways."""
    photos = grids.straightened(data, slice(1, None, 2))
    columns = "right, %", "`blank`, %", "`ok`, %", "errors among `ok`"
    heading("cells", "digits", *columns, "empty", "`blank`, %")
    for side, trim in (28, 0), (28, 0.1), (50, 0), (50, 0.1):
        sample = grids.cells(photos, side, trim)
        answers, empty = model.classify(sample.pictures), sample.labels == grids.EMPTY
        blank, ok = answers.status == "blank", answers.status[~empty] == "ok"
        right = (answers.label == sample.labels)[~empty]
        digits = len(right), right.mean(), blank[~empty].mean(), ok.mean(), np.sum(ok & ~right)
        row(f"{side}×{side}, {trim:.0%} trimmed", *digits, empty.sum(), blank[empty].mean())
    heading("printed digits, cut along their box", *DIGIT_COLUMNS)
    photos = grids.straightened(data, slice(1, None, 2), "printed")
    read(model, "no margin", grids.boxes(photos, 0))
    read(model, "two pixels", grids.boxes(photos, 2))
    read(model, "two pixels, black and white", grids.boxes(photos, 2, is_thresholded=True))


TABLES = {t.__name__: t for t in (wild, speed, fonts, datasets, kinds, others, blanks, cells)}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    parser.add_argument("--model", default="digits@1")
    parser.add_argument("--models", metavar="DIR")
    options = parser.parse_args()
    if unknown := set(options.tables) - set(TABLES):
        parser.error(f"there is no table {min(unknown)!r}; choose from {', '.join(TABLES)}")
    if not (data := os.environ.get("EIGENDIGITS_DATA")):
        sys.exit("set EIGENDIGITS_DATA to the folder that holds mnist/, usps/ and wild/")
    model = eigendigits.load(options.model, options.models)
    for name in options.tables or TABLES:
        TABLES[name](model, Path(data))


if __name__ == "__main__":
    main()
