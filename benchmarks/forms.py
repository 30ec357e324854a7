"""Measures the reading of real and composed forms, and what a page of one costs.

    python -m benchmarks.forms                 # every table of docs/forms.md
    python -m benchmarks.forms real speed --model mine

EIGENDIGITS_DATA names the folder that holds mnist/ and forms/. Pages are composed from MNIST's
test digits, whose writers are not among those of its training set.
"""

import csv
import time
from functools import cache
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.layout import ROSTER, hand, numbers, run, sheet
from benchmarks.pictures import heading, row
from benchmarks.stacks import cost, read_command
from tests.support import forms, paperwork
from tests.support.data import DATA

PAGES = 150
COLUMNS = "fields", "right, %", "`ok`, %", "wrong and `ok`", "pages `ok`, %"
COVER, ORDER = paperwork.exam_cover(), paperwork.order_form()


@cache
def scratch():
    return TemporaryDirectory()


def folder():
    return Path(scratch().name)


def sent(filled, rng, is_photo):
    quarters = rng.choice(4, p=[0.7, 0.1, 0.1, 0.1])
    return (forms.photographed if is_photo else forms.scanned)(filled.picture, rng, quarters)


def cover(n, errors=(0,)):
    rng = np.random.default_rng([4, len(errors), n])
    filled = paperwork.filled_cover(COVER, numbers()[n], hand(), rng, rng.choice(errors))
    return sent(filled, rng, n % 3 == 2), filled.truth


def order(n):
    rng = np.random.default_rng([5, n])
    filled = paperwork.filled_order(ORDER, hand(), rng)
    return sent(filled, rng, n % 3 == 2), filled.truth


def cover_form(has_roster=True):
    (folder() / "roster.csv").write_text("\n".join(numbers()[:ROSTER]))
    return COVER.save(
        folder(), "cover", student={"candidates": "roster.csv" if has_roster else None}
    )


def figures(copies, truths, columns=slice(None)):
    """Wrong and `blank` counts as wrong and `ok`. A page that is refused is wrong throughout."""
    right, passed = [], []
    for copy, truth in zip(copies, truths, strict=True):
        texts = [part.as_cell for part in copy.parts] or [None] * len(truth)
        right += [text == label for text, label in zip(texts, truth.values(), strict=True)][columns]
        passed += ([not part.needs_checking for part in copy.parts] or [False] * len(truth))[
            columns
        ]
    right, passed = np.array(right), np.array(passed)
    pages = np.mean([copy.status == "ok" for copy in copies])
    return len(right), right.mean(), passed.mean(), np.sum(passed & ~right), pages


def real(reader):
    heading("real forms", "pages aligned", "the other's refused", *COLUMNS)
    folders = sorted((DATA / "forms").iterdir())
    for own, other in folders, folders[::-1]:
        truths = list(csv.DictReader((own / "labels.csv").read_text().splitlines()))
        copies = reader.read([own / truth.pop("file") for truth in truths], form=own / "form.toml")
        strangers = reader.read(sorted(other.glob("*.jpg")), form=own / "form.toml")
        aligned = f"{sum(bool(copy.fields) for copy in copies)} of {len(copies)}"
        refused = f"{sum(page.status == 'unfamiliar' for page in strangers)} of {len(strangers)}"
        row(f"`{own.name}`", aligned, refused, *figures(copies, truths))


def composed(reader):
    def read(make, form):
        pages, truths = zip(*map(make, range(PAGES)), strict=True)
        return reader.read(list(pages), form=form), truths

    heading(f"{PAGES} of each", *COLUMNS)
    row("exam covers", *figures(*read(cover, cover_form())))
    row("the same, without a roster", *figures(*read(cover, cover_form(False))))
    wrong = read(lambda n: cover(n, (-10, -2, -1, 1, 2, 10)), cover_form())
    row("covers with a wrong total", *figures(*wrong))
    orders = read(order, ORDER.save(folder(), "order"))
    row("order forms: numbers", *figures(*orders, slice(-1)))
    row("order forms: ticks", *figures(*orders, slice(-1, None))[:-1], "")


def speed(reader):
    def seconds(pdf, **options):
        start = time.process_time()
        reader.read(pdf, **options)
        return (time.process_time() - start) / count

    count, form = 20, cover_form()
    covers = forms.document(cover(3 * n)[0] for n in range(count))
    sheets = forms.document(map(sheet, range(count)))
    reader.read(cover(0)[0], form=form)
    one_row = {"boxes": 8, "candidates": numbers()[:ROSTER]}
    rounds = [(seconds(covers, form=form), seconds(sheets, **one_row)) for _ in range(5)]
    ours, theirs = map(median, zip(*rounds, strict=True))
    heading("a 150 dpi page", "a form of seven fields, ms", "a cover sheet's one row, ms", "ratio")
    row("CPU time", round(1e3 * ours), round(1e3 * theirs), f"{ours / theirs:.1f}")


def memory(reader):
    heading("`eigendigits read --form --review`, pages", "peak memory, MB")
    pages, pdf = [cover(n)[0] for n in range(50)], folder() / "exams.pdf"
    for copies in 1, 10:
        pdf.write_bytes(forms.document(pages * copies))
        command = read_command(reader, pdf, "--form", cover_form(), "--fresh")
        row(len(pages) * copies, cost(command).peak // 10**6)


if __name__ == "__main__":
    run([real, composed, speed, memory], __doc__)
