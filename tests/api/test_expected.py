"""`expected` judges an answer, and changes nothing else."""

import csv
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import forms, pens
from tests.support.commands import cli
from tests.support.data import ROOT
from tests.support.pens import FOUR, SEVEN, TWO
from tests.support.servers import InProcess, printed

FORTY_SEVEN = FOUR + pens.placed(SEVEN, offset=(95, 0))


@pytest.fixture(scope="module")
def client():
    return InProcess(access_log=False)


@pytest.fixture(scope="module")
def answers(small):
    digits = [pens.traced(image) for image in small.x_test]
    return list(pens.answers(digits, small.y_test.astype(str), 300, np.random.default_rng(0)))


def test_few_verdicts_are_wrong_and_few_unclear(reader, answers):
    counts = Counter(
        (text == expected, reader.read(strokes=strokes, expected=expected).verdict)
        for strokes, text, expected in answers
    )
    assert counts[True, "wrong"] + counts[False, "right"] <= 0.005 * len(answers)
    assert counts[True, "unclear"] + counts[False, "unclear"] <= 0.15 * len(answers)


@given(st.integers(0, 299), st.sampled_from(["/read?top=3&", "/classify?top=3&labels=1,2,7&"]))
def test_it_changes_nothing_else(client, answers, n, url):
    strokes, _, expected = answers[n]
    expected = expected if "read" in url else expected[0]
    judged = client.post(f"{url}expected={expected}", json={"strokes": strokes}).json()
    assert judged.pop("verdict") in ("right", "wrong", "unclear")
    assert judged == client.post(url, json={"strokes": strokes}).json()


def test_a_digits_verdict_follows_its_probability(bundled, small):
    answers = bundled.classify(small.x_test, expected=7, top=10)
    for answer in answers:
        own = next(one.confidence for one in answer.top if one.label == "7")
        assert (answer.verdict == "right") == (own >= 0.8 and answer.status != "unfamiliar")
        assert answer.verdict != "wrong" or own <= 0.005
    right = np.where(small.y_test == 7, "right", "wrong")
    assert np.mean(answers.verdict == right) > 0.95
    assert answers[5:9].verdict == answers.verdict[5:9]


@pytest.mark.parametrize(
    ("url", "strokes", "verdict"),
    [
        ("/read?expected=47", FORTY_SEVEN, "right"),
        ("/read?expected=42", FORTY_SEVEN, "wrong"),
        ("/read?expected=4", FORTY_SEVEN, "wrong"),
        ("/read?expected=47&candidates=42&candidates=47", FORTY_SEVEN, "right"),
        ("/read?expected=42&candidates=42", FORTY_SEVEN, "unclear"),
        ("/read?expected=047", FORTY_SEVEN, "wrong"),
        ("/read?expected=47,0&format=number", FORTY_SEVEN, "right"),
        ("/read?expected=7,000&format=number&decimal=point", SEVEN, "wrong"),
        ("/read?expected=7,000&format=number&decimal=comma", SEVEN, "right"),
        ("/read?expected=42", [], "unclear"),
        ("/read?expected=4", FOUR + pens.placed(TWO, offset=(0, 200)), "unclear"),
        ("/classify?expected=2&labels=2", SEVEN, "wrong"),
        ("/classify?expected=4", FORTY_SEVEN, "unclear"),
        ("/classify?expected=4", [], "unclear"),
    ],
)
def test_the_verdict(client, url, strokes, verdict):
    assert client.post(url, json={"strokes": strokes}).json()["verdict"] == verdict


def test_a_number_that_may_be_meant_in_two_ways_is_unclear(reader):
    picture = printed("3,142")
    for expected in "3142", 3.142:
        assert reader.read(picture, format="number", expected=expected).verdict == "unclear"
    assert reader.read(picture, format="number", decimal="comma", expected=3.142).verdict == "right"


def test_a_float_is_taken_as_it_would_be_written(reader):
    assert reader.read(strokes=FOUR, expected=8 / 2).verdict == "right"
    assert reader.read(printed("0.3"), expected=0.1 + 0.2).verdict == "right"


def test_a_row_of_boxes_is_judged(reader):
    verdicts = [reader.read(forms.boxed("2047"), boxes=4, expected=n).verdict for n in (2047, 2041)]
    assert verdicts == ["right", "wrong"]


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("/classify?expected=42", "/read checks whole numbers"),
        ("/read?expected=", "give a number"),
        ("/read?expected=7⁰", "give a number"),
        ("/read?expected=7,000&format=number", "say which with decimal"),
        ("/read?expected=1.2.3&format=number", "does not fit"),
        ("/read?expected=4x", "has 'x'"),
        ("/read?expected=4&format=99", "does not fit"),
        ("/read?expected=4&grid=auto", "one number"),
        ("/read?expected=4&form=exam", "one number"),
    ],
)
def test_what_cannot_be_judged_is_refused(client, url, words):
    reply = client.post(url, json={"strokes": SEVEN})
    assert (reply.status_code, words in reply.json()["detail"]) == (422, True)


@pytest.mark.parametrize("command", ["classify", "read"])
def test_the_commands_write_the_verdict(command, tmp_path):
    seven, sheet = ROOT / "docs" / "7.png", tmp_path / "marks.csv"
    assert cli(command, seven, "--expected", 7, "--json").json["results"][0]["verdict"] == "right"
    assert "wrong" in cli(command, seven, "--expected", 3).out
    cli(command, seven, "--expected", 3, "--output", sheet)
    (row,) = csv.DictReader(sheet.read_text("utf-8-sig").splitlines())
    assert row["verdict"] == "wrong"
