"""From what is written to a text, on frames that are made up and so need no network."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigendigits.options import parse_options
from eigendigits.reading.fields import Field
from eigendigits.reading.lines import Line
from eigendigits.reading.recognise.alphabet import NUMBER, SYMBOLS
from eigendigits.reading.recognise.decoding import decode, place
from eigendigits.reading.recognise.notation import agreed_mark
from eigendigits.reading.recognise.recognizer import Frames

MINUS = "\N{MINUS SIGN}"


def frames_of(symbols):
    """A frame for each symbol, or each dictionary of chances, and a blank one after it."""
    probabilities = np.full((2 * len(symbols), len(SYMBOLS)), 1e-9)
    probabilities[1::2, 0] = 1
    for frame, shown in zip(probabilities[::2], symbols, strict=True):
        for symbol, chance in ({shown: 1} if isinstance(shown, str) else shown).items():
            frame[NUMBER[symbol]] = chance
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    return Frames(probabilities, np.arange(len(probabilities))[:, None] / 2 + np.zeros(4))


def allowed(**options):
    return parse_options(Field, options).allowed


def best(symbols, **options):
    return decode(frames_of(symbols), allowed(**options)).best


@pytest.mark.parametrize(
    ("written", "options", "text"),
    [
        ("(87.81)", {}, "-87.81"),
        ("($1,087.81)", {"format": "number"}, "-1087.81"),
        ("79.21" + MINUS, {"format": "number"}, "-79.21"),
        ("350.-", {"format": "number"}, "350"),
        ("350=", {}, "350"),
        ("=42", {}, "42"),
        ("+42", {"format": "number"}, "42"),
        ("=-42", {}, "-42"),
        ("76,602.46", {}, "76,602.46"),
        ("76,602.46", {"format": "number"}, "76602.46"),
        ("76.602,46", {"format": "number"}, "76602,46"),
        ("76'602.46", {"format": "number"}, "76602.46"),
        ("1,025,685", {"format": "number"}, "1025685"),
        ("1,02,568", {"format": "number"}, "102568"),
        ("153.000.-", {"format": "number"}, "153000"),
        ("153.000", {"format": "number", "decimal": "comma"}, "153000"),
        ("153.000", {"format": "number", "decimal": "point"}, "153.000"),
        ("0.125", {"format": "number"}, "0.125"),
        ("1234.567", {"format": "number"}, "1234.567"),
        ("9:56", {}, "9:56"),
        ("9:56", {"format": "9:99"}, "9:56"),
        ("3½", {"format": "number"}, "3.5"),
        ("¾", {}, "0.75"),
        ("1.250.000.-", {"format": "digits"}, "1250000"),
        ("5000-", {"format": "digits"}, "5000"),
        ("12-345", {"format": "digits"}, "12345"),
        ("(020)7946", {"format": "digits"}, "0207946"),
        ("24.12.2031", {"format": "digits"}, "24122031"),
        ("$54.24", {"format": "99.99"}, "54.24"),
        ("(87)", {"candidates": ["87", "-87"]}, "-87"),
    ],
)
def test_a_plain_number_is_sure_and_raises_no_doubt(written, options, text):
    found = best(written, **options)
    assert (found.text, found.meaning.doubt) == (text, None)
    assert found.probability > 0.999


@pytest.mark.parametrize(
    ("written", "options", "text", "doubt"),
    [
        ("350-", {"format": "number"}, "350", "minus, or filler"),
        ("350" + MINUS, {}, "-350", "minus, or filler"),
        ("79.21-", {}, "-79.21", "minus, or filler"),
        ("(3)", {}, "-3", "brackets"),
        ("(87.81", {}, "87.81", "not closed"),
        ("245,612", {"format": "number"}, "245612", "245612 or 245.612"),
        ("3.142", {"format": "number"}, "3.142", "3142 or 3.142"),
        ("12,5", {"format": "number", "decimal": "point"}, "12,5", "decimal mark is a point"),
        ("1.2.3", {"format": "number"}, "12.3", "no number"),
        ("-34.48", {"format": "digits"}, "3448", "looks like -34.48"),
        ("34.48", {"format": "digits"}, "3448", "looks like 34.48"),
        ("(348)", {"format": "digits"}, "348", "looks like -348"),
        ("3½", {"format": "digits"}, "3", "looks like 3.5"),
        ("1,250", {"format": "digits", "decimal": "comma"}, "1250", "looks like 1,250"),
        ("-34", {"format": "digits", "candidates": ["34"]}, "34", "looks like -34"),
    ],
)
def test_what_can_be_meant_in_two_ways_raises_a_doubt(written, options, text, doubt):
    found = best(written, **options)
    assert found.text == text
    assert doubt in found.meaning.doubt


@pytest.mark.parametrize("symbols", ["$12", "12€", "12%", ["1", "2", "kg"], ["1", "2", "°C"]])
@pytest.mark.parametrize("format", [None, "digits", "number", "99"])
def test_a_unit_is_given_apart_from_the_text(symbols, format):
    found = best(symbols, format=format)
    (unit,) = set(symbols) - {"1", "2"}
    assert (found.text, found.meaning.unit) == ("12", unit)


@given(st.integers(-(10**11), 10**11), st.sampled_from([",.", ".,", "'."]), st.booleans())
def test_any_sum_of_money_keeps_its_value(cents, marks, in_brackets):
    written = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    written = f"({written[1:]})" if in_brackets and cents < 0 else written
    found = best(written, format="number")
    assert (float(found.text.replace(",", ".")), found.meaning.doubt) == (cents / 100, None)


@given(
    st.lists(st.sampled_from(SYMBOLS[1:]), min_size=1, max_size=6),
    st.sampled_from([None, "digits", "number", "9.9"]),
)
def test_whatever_is_written_each_text_fits_its_format_and_can_be_placed(symbols, name):
    frames, format = frames_of(symbols), allowed(format=name)
    hypotheses = decode(frames, format, 3).hypotheses
    assert sum(found.probability for found in hypotheses) <= 1 + 1e-6
    for found in hypotheses:
        assert format.fault(found.text) is None
        assert len(place(frames, format, found)[1]) == len(found.text)


def test_a_text_that_no_one_would_write_loses_to_one_that_they_would():
    written = ["9", {",": 0.9, " ": 0.1}, *"8.000"]
    assert best(written).text == "98.000"
    assert best([*"300.000", {"0": 0.8, "=": 0.2}], format="digits").text == "300000"
    assert best("192.168.1.1").probability > 0.999


def test_ink_that_only_an_unusual_text_explains_leaves_a_doubt():
    found = best(["9", {",": 0.5, " ": 0.5}, *"8.000"])
    assert found.text == "98.000"
    assert 0.5 < found.probability < 0.9


def test_a_line_is_fitted_to_its_digits_and_not_to_its_marks():
    boxes = np.repeat([[0, 30, 10, 50], [12, 48, 14, 50], [16, 30, 26, 50]], 2, axis=0)
    rough = Line(np.array([0, 26]), np.array([44, 44]), height=30, light=False)
    fitted = frames_of("1.5")._replace(boxes=boxes).fitted(rough)
    assert [fitted.height, *fitted.y] == pytest.approx([20, 40, 40])


def test_a_point_and_a_comma_add_up_where_only_the_value_counts():
    written = ["1", {".": 0.6, ",": 0.4}, "5"]
    assert best(written).probability == pytest.approx(0.6)
    assert best(written, format="number")[:2] == ("1.5", pytest.approx(1))


def test_a_minus_is_placed_where_its_bracket_or_dash_is():
    for written, first in ("(1.5)", 0), ("1.5" + MINUS, 3):
        _, boxes = place(frames_of(written), allowed(), best(written))
        assert boxes[0, 0] == pytest.approx(first, abs=0.01)


@pytest.mark.parametrize(
    ("texts", "mark"),
    [
        (["1,025,685", "510", "245,612"], "point"),
        (["12,5", "1.250"], "comma"),
        (["1.234,567"], "comma"),
        (["12,5", "13.5"], None),
        (["245,612", "24.12.2031", ""], None),
    ],
)
def test_other_numbers_show_the_decimal_mark_unless_they_disagree(texts, mark):
    assert agreed_mark(texts) == mark


def test_a_doubtful_unit_lowers_the_probability():
    assert best(["5", {"kg": 0.6, "mg": 0.4}]).probability == pytest.approx(0.6)
