"""Measures the reading of sudokus, cover sheets, tables and lists, and what a page costs.

    python -m benchmarks.layout                # every table of docs/layout.md
    python -m benchmarks.layout sudoku speed --model mine

EIGENDIGITS_DATA names the folder that holds mnist/, sudoku/, grade-sheets/ and amounts/. Pages are
composed from MNIST's test digits, whose writers are not among those of its training set.
"""

import argparse
import csv
import os
import time
import timeit
from functools import cache, partial
from statistics import median

import numpy as np
import pypdfium2
from PIL import Image

import eigendigits
from benchmarks.pictures import heading, row
from eigendigits.datasets.spreadsheet import read_columns
from tests.support import forms
from tests.support import tables as composed
from tests.support.data import DATA, read_idx_folder

SHEETS, STRANGERS, ROSTER, TABLES = 200, 40, 300, 100
OF_EACH_KIND = 40
CELL_COLUMNS = "cells right, %", "`ok` cells", "of them wrong", "cells to check, %"


@cache
def hand():
    mnist = read_idx_folder(DATA / "mnist")
    return forms.Hand(mnist.x_test, mnist.y_test)


@cache
def numbers():
    return forms.student_numbers(ROSTER + STRANGERS, np.random.default_rng(0))


def sheet(n):
    rng = np.random.default_rng([1, n])
    page = forms.cover_sheet(numbers()[n], hand(), rng)
    return forms.scanned(page, rng, rng.choice(4, p=[0.7, 0.1, 0.1, 0.1]))


def compare(reading, truth):
    """Return whether each cell is right, and its status. In a table of another shape, none is."""
    truth = np.array(truth)
    if [len(cells) for cells in reading.cells] != [truth.shape[1]] * len(truth):
        return np.zeros(truth.size, bool), np.full(truth.size, "missed")
    cells = [cell for cells in reading.cells for cell in cells]
    wanted = ["" if text[:1].isalpha() else text for text in truth.ravel()]
    right = [(cell.text or "") == text for cell, text in zip(cells, wanted, strict=True)]
    return np.array(right), np.array([cell.status for cell in cells])


def cell_figures(right, status):
    ok = status == "ok"
    return right.mean(), ok.sum(), np.sum(ok & ~right), np.mean(~ok & (status != "blank"))


def sudoku(reader):
    labels = dict(
        cells for _, cells in read_columns(DATA / "sudoku" / "labels.csv", ["file", "text"])
    )
    results = {}
    for file, text in sorted(labels.items()):
        truth = [[cell.strip(".") for cell in cells] for cells in text.split("/")]
        results[file] = compare(reader.read(DATA / "sudoku" / file, grid="9x9", format="9"), truth)
    heading("sudoku", "grids", "found", "without a fault, %", *CELL_COLUMNS)
    for kind in "printed", "mixed", "pen":
        own = [result for file, result in results.items() if file.startswith(kind)]
        right, status = map(np.array, zip(*own, strict=True))
        found = np.sum(status[:, 0] != "missed")
        row(kind, len(own), found, right.all(axis=1).mean(), *cell_figures(right, status))


def sheets(reader):
    heading("cover sheets", "pages", "right, %", "`ok`, %", "wrong and `ok`")
    roster, answers = numbers()[:ROSTER], {}
    for n in [*range(SHEETS), *range(ROSTER, ROSTER + STRANGERS)]:
        pdf = forms.document([sheet(n)])
        trials = {f"with a roster of {ROSTER}": roster, "without one": None}
        for title, listed in (trials if n < ROSTER else {"not on the roster": roster}).items():
            (reading,) = reader.read(pdf, boxes=8, candidates=listed)
            answers.setdefault(title, []).append(
                (reading.text == numbers()[n], reading.status == "ok")
            )
    for title, pairs in answers.items():
        right, ok = np.transpose(pairs)
        row(title, len(right), right.mean(), ok.mean(), np.sum(ok & ~right))


def tables(reader):
    results, kinds = [], []
    for n in range(TABLES):
        rng = np.random.default_rng([2, n])
        page, truth = forms.table(hand(), rng)
        photo = forms.photographed(page, rng, rng.choice(4, p=[0.85, 0.05, 0.05, 0.05]))
        results.append(compare(reader.read(photo, grid="auto"), truth))
        texts = np.ravel(truth)
        kinds += ["words" if t[:1].isalpha() else "numbers" if t else "empty" for t in texts]
    shaped = sum(status[0] != "missed" for _, status in results)
    right, status = map(np.concatenate, zip(*results, strict=True))
    heading(f"{TABLES} tables, {shaped} of the right shape", "cells", *CELL_COLUMNS)
    row("all cells", len(right), *cell_figures(right, status))
    for kind in "numbers", "empty", "words":
        own = np.array(kinds) == kind
        row(kind, own.sum(), *cell_figures(right[own], status[own]))


def grades(reader):
    photos = sorted((DATA / "grade-sheets").glob("*.jpg"))
    labels = [csv.reader(p.with_suffix(".csv").read_text("utf-8").splitlines()) for p in photos]
    labels = np.array([list(rows) for rows in labels])
    _, rows, columns = np.indices(labels.shape)
    kinds = {
        "codes": (rows > 0) & (columns == 0),
        "handwritten digits": (rows > 0) & (columns == 3),
        "headings": rows == 0,
        "names": (rows > 0) & np.isin(columns, (1, 2)),
    }
    for ocr in False, True:
        found = [table.cells for table in reader.read(photos, grid="auto", ocr=ocr)]
        is_shaped = np.array([np.shape(cells) == labels.shape[1:] for cells in found])
        texts, status = np.full((2, *labels.shape), "missed", object)
        for n in np.flatnonzero(is_shaped):
            texts[n] = [[cell.text for cell in cells] for cells in found[n]]
            status[n] = [[cell.status for cell in cells] for cells in found[n]]
        title = f"{len(photos)} grade sheets, {is_shaped.sum()} of the right shape"
        heading(title + ", with `ocr`" * ocr, "cells", *CELL_COLUMNS)
        for kind, own in list(kinds.items())[: 4 if ocr else 2]:
            row(kind, own.sum(), *cell_figures((texts == labels)[own], status[own]))
        marks = status[np.char.startswith(labels, "<")]
        row("marks", len(marks), "", *cell_figures(np.zeros(len(marks), bool), marks)[1:])


def kinds(reader):
    def photo(table, rng, turns=(0.85, 0.05, 0.05, 0.05)):
        return forms.photographed(table.picture, rng, rng.choice(4, p=turns)), table.cells

    def office(kind, rng):
        turns = [0.25] * 4 if kind == "sixes and nines" else [1, 0, 0, 0]
        return photo(composed.printed(kind, hand(), rng), rng, turns)

    def unruled(paper, columns, rng):
        shape = rng.integers(4, 13), rng.integers(*columns)
        return photo(composed.unruled(paper, hand(), rng, shape), rng)

    makers = {kind: partial(office, kind) for kind in composed.KINDS}
    for paper in composed.PAPERS:
        makers[f"a list on {paper} paper"] = partial(unruled, paper, (1, 2))
        makers[f"no rules, on {paper} paper"] = partial(unruled, paper, (2, 6))
    heading(f"{OF_EACH_KIND} of each", "of the right shape", "numbers", *CELL_COLUMNS)
    for number, (kind, make) in enumerate(makers.items()):
        pages = [make(np.random.default_rng([3, number, n])) for n in range(OF_EACH_KIND)]
        results = [compare(reader.read(page, grid="auto"), truth) for page, truth in pages]
        right, status = map(np.concatenate, zip(*results, strict=True))
        own = np.array([text[-1:].isdigit() for _, truth in pages for text in np.ravel(truth)])
        shaped = sum(status[0] != "missed" for _, status in results)
        row(kind, shaped, own.sum(), *cell_figures(right[own], status[own]))


def cheques(reader):
    files = sorted((DATA / "amounts" / "test").glob("*.png"))
    rows = np.array([len(table.cells) for table in reader.read(files, grid="auto")])
    heading("`grid=auto`", "pictures", "a table of one row", "of several")
    row("amounts/test", len(files), np.sum(rows == 1), np.sum(rows > 1))


def growth(reader):
    def seconds(page, rounds, **options):
        read = partial(reader.read, page, **options)
        return min(timeit.repeat(read, timer=time.process_time, number=1, repeat=rounds))

    blank = Image.new("L", forms.A4, 255)
    reader.warm()
    heading("CPU time", "squared paper, ms", "a blank page, ms", "ratio")
    for name, value in ("boxes", 8), ("grid", "auto"):
        squared, bare = (
            seconds(page, 5, **{name: value}) for page in (forms.squared(blank), blank)
        )
        row(f"`{name}={value}`", round(1e3 * squared), round(1e3 * bare), f"{squared / bare:.1f}")
    heading("a full table of print", "ms a cell")
    for side in 10, 25, 50:
        cells = np.random.default_rng(0).integers(0, 100, (side, side)).astype(str)
        page = forms.ruled(cells, (60, 40), 22)
        row(f"{side}x{side}", f"{1e3 * seconds(page, 1, grid='auto') / side**2:.1f}")


def speed(reader):
    def seconds(work):
        start = time.process_time()
        work()
        return (time.process_time() - start) / count

    def render():
        for page in pypdfium2.PdfDocument(pdf):
            page.render(150 / 72).to_pil()

    def read():
        reader.read(pdf, boxes=8, candidates=numbers()[:ROSTER])

    pdf = forms.document(map(sheet, range(count := 20)))
    reader.warm()
    rounds = [(seconds(read), seconds(render)) for _ in range(5)]
    ours, theirs = map(median, zip(*rounds, strict=True))
    heading("a 150 dpi cover sheet", "rendering and reading, ms", "PDFium alone, ms", "ratio")
    row("CPU time", round(1e3 * ours), round(1e3 * theirs), f"{ours / theirs:.1f}")


def run(parts, description):
    """Run the parts that the command line names, with the reader that it names."""
    named = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=named, help=", ".join(named))
    parser.add_argument("--model", default="numbers")
    arguments = parser.parse_args()
    os.environ["EIGENDIGITS_THREADS"] = "1"
    reader = eigendigits.load(arguments.model)
    for name in arguments.parts:
        named[name](reader)


if __name__ == "__main__":
    run([sudoku, sheets, tables, grades, kinds, cheques, growth, speed], __doc__)
