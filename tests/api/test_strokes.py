"""Pen strokes stand wherever a picture does."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import eigendigits
from eigendigits.errors import BadValueError
from tests.support import pens
from tests.support.pens import FOUR, SEVEN, TWO
from tests.support.servers import InProcess

FORTY_TWO = FOUR + pens.placed(TWO, offset=(95, 0))
SCALES = st.sampled_from([1e-3, 0.01, 0.37, 3, 1e4])
OFFSETS = st.tuples(st.integers(-5000, 5000), st.integers(-5000, 5000))


@pytest.fixture(scope="module")
def client(corrections):
    return InProcess(access_log=False, corrections=corrections)


def finer(strokes, times):
    """Return the same lines with more points on them."""
    steps = [np.linspace(0, len(s) - 1, times * (len(s) - 1) + 1) for s in strokes]
    return [
        np.transpose([np.interp(at, range(len(stroke)), axis) for axis in np.transpose(stroke)])
        for stroke, at in zip(strokes, steps, strict=True)
    ]


@given(st.sampled_from([FOUR, SEVEN, TWO]), SCALES, OFFSETS, st.integers(1, 40))
def test_a_digit_gets_one_answer_at_any_scale_offset_and_rate(bundled, digit, scale, offset, rate):
    moved = [stroke[::-1] for stroke in pens.placed(finer(digit, rate), scale, offset)][::-1]
    ours, theirs = bundled.classify(strokes=digit), bundled.classify(strokes=moved)
    assert (theirs.label, theirs.status) == (ours.label, "ok")
    assert theirs.confidence == pytest.approx(ours.confidence, abs=2e-4)


@given(SCALES, OFFSETS)
def test_a_number_is_read_with_its_box_in_the_callers_units(reader, scale, offset):
    reading = reader.read(strokes=pens.placed(FORTY_TWO, scale, offset))
    assert (reading.text, reading.status) == ("42", "ok")
    bounds = np.array([0, 0, 159, 100]) * scale + offset * 2
    np.testing.assert_allclose(reading.box, bounds, atol=30 * scale + 2)


def test_traced_digits_are_read_as_well_as_their_pictures(bundled, small):
    inputs = [{"strokes": pens.traced(image)} for image in small.x_test]
    right = [bundled.classify(x).label == small.y_test.astype(str) for x in (inputs, small.x_test)]
    assert right[0].sum() >= right[1].sum() - 3


def test_a_dot_is_a_stroke_of_one_point(reader):
    assert reader.read(strokes=[*FOUR, [[90, 98]], *pens.placed(TWO, 1, (115, 0))]).text == "4.2"


@pytest.mark.parametrize("reach", [0, 10])
def test_a_plain_1_close_to_a_digit_is_read_and_its_box_is_in_place(reader, reach):
    reading = reader.read(strokes=[[[-15, -reach], [-15, 100 + reach]], *SEVEN])
    assert (reading.text, reading.status) == ("17", "ok")
    np.testing.assert_allclose(reading.characters[1].box[::2], (0, 60), atol=15)


@given(
    st.sampled_from([(TWO, "2"), (SEVEN, "7"), ([[[0, 0], [0, 100]]], "1")]),
    st.floats(0.4, 1.3),
    st.integers(82, 140),  # nearer, the pen may join them
    st.integers(-80, 80),
)
def test_a_digit_that_is_small_or_off_the_line_is_never_left_out_silently(reader, more, size, x, y):
    reading = reader.read(strokes=TWO + pens.placed(more[0], size, (x, y)), expected=2)
    assert reading.verdict != "right"
    assert reading.status != "ok" or reading.text != "2"


def test_a_point_between_two_1s_is_never_left_out_silently(reader):
    strokes = [[[0, 0], [0, 100]], [[25, 98]], [[50, 0], [50, 100]]]
    assert reader.read(strokes=strokes, expected=11).verdict != "right"


def test_a_stray_tap_far_from_the_writing_is_passed_over(reader):
    assert reader.read(strokes=[[[-200, 20]], *FORTY_TWO], expected=42).verdict == "right"


def test_lines_of_writing_are_each_drawn_at_the_usual_size(reader):
    rows = [stroke for n in range(8) for stroke in pens.placed(FORTY_TWO, 1, (0, 170 * n))]
    assert [number.text for number in reader.read(strokes=rows, all=True).numbers] == ["42"] * 8


@pytest.mark.parametrize("strokes", [[], [[]], [[[5, 5]]], [[[0, 0], [90, 0]]], FORTY_TWO])
def test_what_is_not_one_digit_is_not_ok(client, strokes):
    status = client.post("/classify", json={"strokes": strokes}).json()["status"]
    assert status in (("blank", "unfamiliar") if any(strokes) else ("blank",))


@pytest.mark.parametrize("route", ["/classify", "/embed", "/reconstruct", "/read"])
def test_alone_in_a_batch_and_with_time_and_pressure_the_reply_is_the_same(client, route):
    alone = client.post(route, json={"strokes": FOUR}).raise_for_status().json()
    timed = [[[*point, 1.7e12, None] for point in stroke] for stroke in FOUR]
    batch = client.post(route, json={"images": [{"strokes": FOUR}, {"strokes": timed}]}).json()
    assert [result | {"model": batch["model"]} for result in batch["results"]] == [alone] * 2


def test_strokes_can_be_taught_and_kept_as_a_correction(client, corrections, bundled):
    stored = client.post("/corrections?label=1", json={"strokes": SEVEN}).json()
    kept = bundled.classify(corrections / "digits" / stored["file"])
    assert kept == bundled.classify(strokes=SEVEN)
    taught = eigendigits.teach([{"strokes": SEVEN}], ["angle"], model=bundled)
    assert taught.classify(strokes=SEVEN).label == "angle"


@pytest.mark.parametrize(
    ("strokes", "status", "words"),
    [
        (None, 422, "a list of strokes"),
        (SEVEN[0], 422, "a list of strokes"),
        ([[[1]]], 422, "not two numbers"),
        ([[{"x": 1, "y": 2}]], 422, "not two numbers"),
        ([[["1", "2"]]], 422, "not two numbers"),
        ({}, 422, "a list of strokes"),
        ([[[0, 0]] * 999 + [["x" * 10**5, 0]]], 422, "not two numbers"),
        ([[[1, None]]], 422, "not two numbers"),
        ([[[1, [2]]]], 422, "not two numbers"),
        ([SEVEN], 422, "not two numbers"),
        ([[[1e300, 0]]], 422, "not within"),
        ([[list(range(9)), list(range(9))]], 422, "a list of xs"),
        ([[[0, 0]]] * 2001, 413, "2,000 strokes"),
        ([[[0, 0]] * 50_001], 413, "50,000 points"),
        ([[[0, 0]] * 300_000], 413, "50,000 points"),
        ([[[0, 0], [0, 1]] * 1002], 413, "times as long"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_is_named_and_spares_the_rest_of_a_batch(client, strokes, status, words):
    reply = client.post("/read", json={"strokes": strokes})
    assert (reply.status_code, words in reply.json()["detail"]) == (status, True)
    images = [{"strokes": strokes}, {"strokes": SEVEN}]
    bad, good = client.post("/classify?errors=inline", json={"images": images}).json()["results"]
    assert (bad["error"]["status"], good["label"]) == (status, "7")


@example([[(1, 0), (1, 1e-320)]])
@example([[(1e15, 0), (1e15, 1e-90)]])
@given(st.lists(st.lists(st.tuples(st.floats(), st.floats()), max_size=4), max_size=3))
def test_any_points_get_an_answer_or_a_clear_error(bundled, reader, strokes):
    if all(abs(value) <= 1e15 for stroke in strokes for point in stroke for value in point):
        statuses = {bundled.classify(strokes=strokes).status, reader.read(strokes=strokes).status}
        assert statuses <= {"ok", "uncertain", "unfamiliar", "blank"}
    else:
        with pytest.raises(BadValueError, match="not finite"):
            bundled.classify(strokes=strokes)


def test_a_picture_and_strokes_together_are_refused(client, bundled):
    assert client.post("/classify", json={"strokes": SEVEN, "image": [0] * 784}).status_code == 422
    with pytest.raises(BadValueError, match="either"):
        bundled.classify(np.zeros((28, 28)), strokes=SEVEN)
