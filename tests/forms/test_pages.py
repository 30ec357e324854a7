"""Forms of several pages."""

import csv
from itertools import chain

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from eigendigits.reading.forms.copies import finished_groups, group_pages
from eigendigits.reading.forms.page import FormPage
from eigendigits.reading.results import Reading
from tests.forms.conftest import COVER, ORDER, exam
from tests.support import forms
from tests.support.commands import cli
from tests.support.paperwork import typed


def pages_of(numbers):
    """Take each page's number in the form, or 0 for a stranger."""
    unused = dict.fromkeys(["model", "frame", "warp", "entries"])
    return [
        FormPage(status="ok", form_page=n, **unused)
        if n
        else Reading(status="unfamiliar", model=None)
        for n in numbers
    ]


def grouped(numbers, count, origins=None):
    """Return each group's places."""
    return list(map(list, group_pages(pages_of(numbers), origins or [0] * len(numbers), count)))


@given(st.lists(st.integers(0, 3), min_size=1, max_size=12))
def test_the_copies_that_a_stream_has_sent_are_never_taken_back(numbers):
    pages, origins, whole = pages_of(numbers), [0] * len(numbers), grouped(numbers, 3)
    for count in range(len(pages) + 1):
        sent = list(map(list, finished_groups(pages[:count], origins, 3)))
        assert sent == whole[: len(sent)]
    assert sent == whole


@pytest.mark.parametrize(
    ("numbers", "groups"),
    [
        ([1, 2, 1, 1, 2], [[0, 1], [2], [3, 4]]),
        ([2, 1, 2, 1, 2], [[0], [1, 2], [3, 4]]),
        ([1, 2, 2, 1, 2], [[0, 1], [2], [3, 4]]),
        ([1, 0, 2, 0, 1, 2], [[0, 2], [1], [3], [4, 5]]),
        ([1, 0, 0, 2], [[0], [1], [2], [3]]),
        ([2, 1, 2, 1], [[0, 1], [2, 3]]),
    ],
    ids=["last lost", "first lost", "twice", "blank backs", "two unknown", "from the back"],
)
def test_pages_are_sorted_into_copies(numbers, groups):
    assert grouped(numbers, 2) == groups


def test_a_copy_may_span_pictures_but_not_documents():
    assert grouped([1, 2, 1, 2], 2, [0, 1, 2, 3]) == [[0, 1], [2, 3]]
    assert grouped([1, 2, 1, 2, 1, 2], 2, [0, 0, 0, 1, 1, 1]) == [[0, 1], [2], [3], [4, 5]]


@given(st.integers(1, 4), st.lists(st.integers(0, 4), max_size=12))
def test_no_page_is_lost_and_no_copy_has_one_twice(count, numbers):
    numbers = [n % (count + 1) for n in numbers]
    groups = grouped(numbers, count)
    assert sorted(chain(*groups)) == list(range(len(numbers)))
    assert all(len({numbers[place] for place in group}) == len(group) for group in groups)


def test_a_stack_gets_a_row_for_each_copy_and_names_what_is_missing(tmp_path):
    (tmp_path / "both.pdf").write_bytes(forms.document([COVER.picture, ORDER.picture]))
    second = ORDER._replace(fields={"quantity": ORDER.fields["quantity"]})
    keys = {"quantity": {"page": 2, "sum_of": ["total"]}}
    (form := tmp_path / "both.toml").write_text(
        f'picture = "both.pdf"\n{COVER.toml()}{second.toml(**keys)}'
    )
    other = exam("25104633", (1, 2, 3, 4, 5), 15)
    stray = Image.new("L", forms.A4, 255)
    pages = [exam(), other, stray, typed(ORDER, quantity="15")]
    (stack := tmp_path / "stack.pdf").write_bytes(forms.document(pages))
    run = cli("read", stack, "--form", form, "--output", output := tmp_path / "rows.csv")
    rows = csv.DictReader(output.read_text().splitlines())
    assert [
        [row[k] for k in ("page", "student", "quantity", "status", "detail")] for row in rows
    ] == [
        ["1", "24103450", "", "uncertain", "page 2 of the form is missing"],
        ["2", "25104633", "15", "ok", ""],
        ["3", "", "", "unfamiliar", "it is not this form"],
    ]
    assert "2 to check" in run.out


def test_pages_that_differ_only_in_their_number_are_told_apart(reader, tmp_path):
    def numbered(picture, number):
        ImageDraw.Draw(page := picture.copy()).text(
            (1000, 1620), f"Page {number}", 0, forms.font(22)
        )
        return page

    (tmp_path / "both.pdf").write_bytes(forms.document(numbered(COVER.picture, n) for n in (1, 2)))
    second = COVER._replace(fields={"second": COVER.fields["total"] | {"page": 2, "sum_of": None}})
    (form := tmp_path / "both.toml").write_text(
        f'picture = "both.pdf"\n{COVER.toml()}{second.toml()}'
    )
    copy = reader.read(forms.scanned(numbered(exam(), 2), np.random.default_rng(0)), form=form)
    assert (copy.fields["second"].text, copy.fields["second"].status) == ("57", "ok")
    assert copy.detail == "page 1 of the form is missing"
    assert all(part.needs_checking for part in reader.read(exam(), form=form).parts)
