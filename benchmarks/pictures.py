"""Measures how a model reads pictures, and when it says that it cannot.

    python benchmarks/pictures.py                  # every table of docs/pictures.md
    python benchmarks/pictures.py wild fonts --model mine --models DIR

EIGENDIGITS_DATA names the folder that holds mnist/, usps/ and wild/.
"""

import argparse
import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import eigendigits
from eigendigits.datasets import read_dataset
from eigendigits.training.scores import calibration_error

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
import pictures
import samples
from samples import Sample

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


def errors(model, sample):
    return int(np.sum(model.classify(sample.pictures).label != sample.labels))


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
    heading("not a digit", "pictures", "not `ok`, %")

    def refuse(title, images):
        row(title, len(images), np.mean(model.classify(images).status != "ok"))

    refuse("Fashion-MNIST", test_split(FASHION).pictures)
    for name in samples.NOT_DIGITS:
        refuse(name, samples.not_digits(name, inks, 500))


def blanks(model, _):
    heading("empty", "pictures", "`blank`, %")
    for kind in pictures.EMPTY_KINDS:
        status = model.classify(samples.empty(kind, 300)).status
        row(kind.__name__.replace("_", " "), len(status), np.mean(status == "blank"))


def teaching(model, data):
    """Teach five pictures a digit from the weakest of the sources that have more than that."""
    files, sources = samples.wild(data)
    large = [files.where(sources == s) for s in np.unique(sources) if np.sum(sources == s) > 50]
    source = max(large, key=lambda sample: errors(model, sample) / len(sample.labels))
    first = np.array([np.sum(source.labels[:n] == x) < 5 for n, x in enumerate(source.labels)])
    unstored = replace(model, identity=replace(model.identity, name=None, version=None))
    taught = eigendigits.teach(*source.where(first), model=unstored)
    name = source.pictures[0].name.split("-")[0]
    heading(f"after teaching {first.sum()} of {name}", "pictures", "errors before", "errors after")
    for title, sample in ("its rest", source.where(~first)), ("MNIST", test_split(data / "mnist")):
        row(title, len(sample.labels), errors(model, sample), errors(taught, sample))


TABLES = {t.__name__: t for t in (wild, fonts, datasets, kinds, others, blanks, teaching)}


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
