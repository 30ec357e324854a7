"""Formats and candidates, against regular expressions and sets."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eigendigits.errors import BadValueError, LimitError
from eigendigits.options import parse_options
from eigendigits.reading.fields import Field
from eigendigits.reading.recognise.alphabet import SYMBOLS

PATTERNS = {
    None: r"-?[.,]?\d+([.,/:-]\d+)*",
    "digits": r"\d+",
    "number": r"-?(\d*[.,])?\d+",
    "9/99": r"\d/\d\d",
    "9:99": r"\d:\d\d",
}


def allowed(format, candidates=None):
    return parse_options(Field, {"format": format, "candidates": candidates}).allowed


def accepts(format, text):
    state = 0
    for character in text:
        if not (state := format.moves[state, SYMBOLS.index(character)]):
            return False
    return bool(format.accepting[state])


@pytest.mark.parametrize("format", PATTERNS)
@settings(max_examples=200)
@given(text=st.text("0017.,-/:", max_size=6))
def test_a_format_takes_the_texts_of_its_pattern(format, text):
    fits = bool(re.fullmatch(PATTERNS[format], text))
    assert accepts(allowed(format), text) == fits
    assert (allowed(format).fault(text) is None) == fits


@given(st.lists(st.text("01", min_size=1, max_size=4), min_size=1), st.text("01", max_size=5))
def test_a_list_takes_its_members_and_nothing_else(candidates, text):
    assert accepts(allowed(None, candidates), text) == (text in candidates)


@pytest.mark.parametrize(
    ("format", "candidates", "cause"),
    [
        ("date", None, "format is 'date'"),
        ("", None, "format is ''"),
        ("9" * 41, None, "up to 40"),
        (None, [], "empty"),
        (None, ["12", "A17"], "'A17' has 'A'"),
        (None, ["1\u06632"], "has '\u0663'"),
        (None, ["1\x002"], "has '.x00'"),
        (None, ["12", ""], "'' is not a number"),
        (None, ["1" * 41], "longer than 40"),
        (None, [12], "must be strings"),
        ("digits", ["1.5"], "'1.5' does not fit format=digits"),
    ],
)
def test_a_bad_format_or_candidate_is_named(format, candidates, cause):
    with pytest.raises(BadValueError, match=cause):
        allowed(format, candidates)


def test_too_many_candidates_are_refused():
    with pytest.raises(LimitError, match="100,000"):
        allowed(None, ["1"] * 100_001)
