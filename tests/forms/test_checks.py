"""Checks mend and confirm what is doubtful, and never change what is plain."""

import math
from datetime import date
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigendigits.options import parse_options
from eigendigits.reading.checks import Checked
from eigendigits.reading.forms.constraints import constrained, fault
from eigendigits.reading.forms.fields import FormField
from eigendigits.reading.forms.recognise import Entry
from eigendigits.reading.recognise.decoding import Hypothesis, Transcript
from eigendigits.reading.recognise.format import Format
from tests.forms.conftest import EXAM, ORDER, exam, texts
from tests.support import lines
from tests.support.paperwork import typed


def options(**keys):
    return parse_options(FormField, {"region": "0,0,1,1"} | keys)


def checked(written, **keys):
    """Take each field's texts with their probabilities. Return its likeliest, and its doubt."""
    zones = {name: SimpleNamespace(options=options(**keys.get(name, {}))) for name in written}
    entries = {
        name: [
            Entry(
                own and Checked(Transcript(None, [*map(Hypothesis, own, own.values())], 0, 0), None)
            )
        ]
        for name, own in written.items()
    }
    found = constrained(entries, SimpleNamespace(zones=zones))
    return {
        name: (one.content and one.content.transcript.best, one.doubt)
        for name, (one,) in found.items()
    }


SUM = {"total": {"sum_of": ["a", "b"]}}


def test_a_sum_mends_a_doubtful_digit():
    found = checked({"a": {"1": 0.6, "7": 0.4}, "b": {"5": 1}, "total": {"12": 1}}, **SUM)
    assert (found["a"][0].text, found["a"][1]) == ("7", None)
    assert found["a"][0].probability > 0.95


def test_an_unlikely_text_that_a_sum_has_chosen_is_still_doubted():
    found = checked({"a": {"1": 0.8, "7": 0.2}, "b": {"5": 0.9}, "total": {"12": 1}}, **SUM)
    assert found["b"][0].probability == pytest.approx(0.9)
    assert (found["a"][0].text, found["a"][1]) == (
        "7",
        "it looks more like 1, which does not add up",
    )


def test_a_plain_number_is_never_changed_to_fit():
    found = checked({"a": {"1": 0.93, "7": 0.07}, "b": {"5": 1}, "total": {"12": 1}}, **SUM)
    assert [best.text for best, _ in found.values()] == ["1", "5", "12"]
    assert {doubt for _, doubt in found.values()} == {"sum_of: a + b is 6, but total is 12"}


def test_sums_are_exact_and_an_empty_term_is_nothing():
    written = {"a": {"0.1": 1}, "b": {"0,20": 1}, "c": {}, "total": {"0.3": 1}}
    found = checked(written, total={"sum_of": ["a", "b", "c"]})
    assert [doubt for _, doubt in found.values()] == [None] * 4


@given(st.lists(st.floats(0.15, 0.85), min_size=4, max_size=4))
def test_two_sums_that_share_a_field_give_the_posterior(chances):
    alternatives = {"a": ("3", "8"), "b": ("1", "6"), "total": ("9", "4"), "all": ("11", "6")}
    written = {
        name: dict(zip(pair, (p, 1 - p), strict=True))
        for (name, pair), p in zip(alternatives.items(), chances, strict=True)
    }
    found = checked(written | {"c": {"2": 1}}, **SUM, all={"sum_of": ["total", "c"]})
    joint = {}
    for a, b, total, whole in product(*alternatives.values()):
        prior = math.prod(
            own[t] for own, t in zip(written.values(), (a, b, total, whole), strict=True)
        )
        holds = int(a) + int(b) == int(total), int(total) + 2 == int(whole)
        joint[a, b, total, whole] = prior * math.prod(0.01 + each for each in holds)
    if not any(doubt for _, doubt in found.values()):
        for n, name in enumerate(alternatives):
            best = found[name][0]
            own = sum(p for each, p in joint.items() if each[n] == best.text)
            assert best.probability == pytest.approx(own / sum(joint.values()))


def test_a_range_and_a_check_digit_choose_among_doubtful_texts():
    written = {"mark": {"70": 0.6, "10": 0.4}, "card": {"79927398718": 0.6, "79927398713": 0.4}}
    found = checked(written, mark={"max": 20}, card={"check_digit": "luhn"})
    assert [best.text for best, _ in found.values()] == ["10", "79927398713"]


@pytest.mark.parametrize(
    ("kind", "valid"),
    [("luhn", "4539 1488 0343 6467"), ("ean", "4006381333931"), ("ean", "73513537")],
)
def test_only_the_published_check_digit_passes(kind, valid):
    passing = [n for n in "0123456789" if not fault(valid[:-1] + n, options(check_digit=kind))]
    assert passing == [valid[-1]]


def test_a_wrong_total_is_reported_as_written(reader, cover):
    copy = reader.read(exam(total=59), form=cover)
    assert texts(copy) == [*EXAM[:-1], "59"]
    assert [part.status for part in copy.parts] == ["ok"] + ["uncertain"] * 6
    assert copy.fields["total"].detail == "sum_of: marks is 57, but total is 59"


def test_what_plainly_breaks_a_check_is_uncertain(reader, tmp_path):
    form = ORDER.save(tmp_path, phone={"required": True}, amount={"max": 100})
    copy = reader.read(typed(ORDER, date="30022024", quantity="0", amount="250"), form=form)
    found = {name: (f.text, f.detail) for name, f in copy.fields.items() if f.status == "uncertain"}
    assert found == {
        "date": ("30/02/2024", "there is no such date"),
        "phone": (None, "it is required, and empty"),
        "quantity": ("0", "it is less than min, 1"),
        "amount": ("250", "it is more than max, 100"),
    }


def test_a_student_who_is_not_on_the_roster_is_not_ok(reader, cover):
    assert reader.read(exam(student="24103451"), form=cover).fields["student"].needs_checking


@given(st.integers(1, 31), st.integers(1, 12), st.integers(1900, 2100), st.sampled_from("./-"))
def test_a_date_may_be_written_short_and_must_exist(day, month, year, mark):
    meaning = Format.parse("dd/mm/yyyy").completed(f"{day}{mark}{month}{mark}{year}")
    assert meaning.text == f"{day:02}/{month:02}/{year}"
    is_real = day <= (date(year + month // 12, month % 12 + 1, 1) - date(year, month, 1)).days
    assert (meaning.doubt is None) == is_real


@pytest.mark.parametrize(
    ("written", "format", "text"),
    [("3.7.2026", "dd/mm/yyyy", "03/07/2026"), ("412 73", "999 99", "412 73")],
)
def test_a_plain_read_takes_dates_and_masks_with_spaces(reader, written, format, text):
    assert reader.read(np.asarray(lines.printed(written)), format=format).text == text
