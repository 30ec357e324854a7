"""A reader's figures and report: its confusions, its options, and the pictures that it decodes."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import eigendigits
from eigendigits.training.reader.characters import Characters, align
from eigendigits.training.reports import mistakes
from eigendigits.training.reports.pictures import MOST_PICTURES
from tests.support import forms
from tests.support.commands import cli
from tests.support.lines import printed, write_numbers
from tests.training.test_report import parse, words

texts = st.text("017.", max_size=6)


@cache
def fewest_edits(a, b):
    if not a or not b:
        return len(a + b)
    kept = fewest_edits(a[1:], b[1:]) + (a[0] != b[0])
    return min(kept, fewest_edits(a[1:], b) + 1, fewest_edits(a, b[1:]) + 1)


@given(texts, texts)
@example("", "12")
@example("1000", "100")
@example("1234", "2143")
def test_an_alignment_spells_both_texts_with_the_fewest_edits(truth, read):
    pairs = align(truth, read)
    assert ("".join(a for a, _ in pairs), "".join(b for _, b in pairs)) == (truth, read)
    assert sum(a != b for a, b in pairs) == fewest_edits(truth, read)


@given(st.lists(st.tuples(texts, texts), max_size=5))
def test_the_kinds_of_error_add_up_to_the_character_error(pairs):
    characters, edits = Characters.of(pairs), sum(fewest_edits(*pair) for pair in pairs)
    total, *errors = characters.counts.values()
    assert (total, sum(errors)) == (sum(len(truth) for truth, _ in pairs), edits)
    assert characters.error_rate == edits / max(total, 1)


def test_confusions_and_options_are_in_the_figures_the_summary_and_the_report(tmp_path):
    labels = {"2048": "2049", "58": "59", "96": "976", "345": "35", "1.5": "1,5"}
    data = write_numbers(tmp_path / "data", list(map(printed, labels)), list(labels.values()))
    command = "evaluate", data, "--model", "numbers", "--format", "number", "--threshold", 0.5
    figures = cli(*command, "--json").json
    assert figures["options"] == {"format": "number", "threshold": 0.5}
    assert figures["character_confusions"] == [
        {"true": "9", "read": "8", "count": 2},
        {"true": None, "read": "4", "count": 1},
        {"true": "7", "read": None, "count": 1},
    ]
    said = cli(*command, "--report", tmp_path / "report.html").out
    assert "2 substituted, 1 dropped, 1 added" in said
    report = parse((tmp_path / "report.html").read_text("utf-8"))
    assert all("with format=number, threshold=0.5" in text for text in (said, words(report)))
    hints = {cell.get("title"): words(cell) for cell in report.iter("td")}
    assert [hints[hint] for hint in ("9 read as 8", "7 read as ∅", "∅ read as 4")] == list("211")
    assert "measured with any format" in cli(*command[:4]).out


@pytest.fixture
def decoded(monkeypatch):
    load, pictures = mistakes.load_labelled, []
    monkeypatch.setattr(mistakes, "load_labelled", lambda one: pictures.append(one) or load(one))
    return pictures


def test_only_the_pictures_that_are_shown_are_decoded(reader, decoded):
    one, count = eigendigits.evaluate([printed("7")], ["1"], model=reader), MOST_PICTURES + 50
    many = replace(
        one,
        dataset=replace(one.dataset.take(np.zeros(count, int)), rows=np.arange(count)),
        readings=[replace(one.readings[0]) for _ in range(count)],
        places=[""] * count,
    )
    [section] = mistakes.all_mistakes(many)
    assert (len(decoded), section.count("<img"), section.count("<li")) == (2000, 2000, count)


def test_a_table_is_decoded_once_for_all_of_its_misread_cells(reader, decoded):
    pages = [forms.ruled([["5", "3"], ["8", "7"]]), forms.ruled([["4", "2"], ["6", "9"]])]
    evaluation = eigendigits.evaluate(pages, ["11/11"] * 2, model=reader, grid="2x2")
    [section] = mistakes.all_mistakes(evaluation)
    assert (len(decoded), section.count("<img")) == (2, 8)
