"""Generated pictures of each kind that people send: digits, things that are not, and blanks."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from eigendigits.intake.components import Components
from tests.support import pictures, samples


def name(kind):
    return kind.__name__


def drawing(*strokes, size=(120, 120), width=5):
    image = Image.new("L", size, "white")
    for stroke in strokes:
        ImageDraw.Draw(image).line(stroke, "black", width, "curve")
    return image


@pytest.fixture(scope="module")
def written(small):
    return samples.inks(small.x_test[:30], small.y_test[:30])


@pytest.mark.parametrize("kind", pictures.KINDS, ids=name)
def test_a_digit_is_read_in_every_kind_of_picture(bundled, written, kind):
    sample = samples.of_kind(kind, written.where(slice(18)))
    answers = bundled.classify(sample.pictures)
    wrong, ok = answers.label != sample.labels, answers.status == "ok"
    assert wrong.sum() <= 1
    assert ok.sum() >= 14
    assert not np.any(wrong & ok)


@pytest.mark.parametrize("kind", samples.NOT_DIGITS)
def test_what_is_not_one_digit_is_not_ok(bundled, written, kind):
    status = bundled.classify(samples.not_digits(kind, written, 50)).status
    assert np.mean(status != "ok") >= 0.98


@pytest.mark.parametrize("mark", samples.MARKS)
def test_a_digit_with_a_sign_or_a_point_is_not_ok(bundled, written, mark):
    assert np.sum(bundled.classify(samples.signed(mark, written)).status == "ok") <= 1


def test_a_speck_where_a_point_would_be_is_left_out(bundled):
    image = drawing([(50, 20), (100, 20), (70, 100)], width=7)
    ImageDraw.Draw(image).rectangle((30, 95, 32, 97), "black")
    assert bundled.classify(image).status == "ok"
    ImageDraw.Draw(image).circle((31, 96), 5, "black")
    assert bundled.classify(image).status == "unfamiliar"


@pytest.mark.parametrize("kind", pictures.EMPTY_KINDS, ids=name)
def test_bare_paper_and_empty_cells_are_blank(bundled, kind):
    assert np.sum(bundled.classify(samples.empty(kind, 25)).status != "blank") <= 1


@pytest.mark.parametrize("level", [0, 128, 255])
@pytest.mark.parametrize("shape", [(28, 28), (5, 5), (300, 400, 3), (90, 90, 4)])
def test_a_canvas_of_one_colour_is_blank(bundled, level, shape):
    answer = bundled.classify(np.full(shape, level, np.uint8))
    assert (answer.label, answer.confidence, answer.status) == (None, None, "blank")


def test_a_small_digit_in_the_corner_of_a_twelve_megapixel_photo_is_read(bundled, written):
    photo = Image.new("RGB", (4000, 3000), (215, 210, 200))
    seven = Image.fromarray((255 * written.pictures[0]).astype(np.uint8)).resize((70, 90))
    photo.paste((30, 50, 160), (3850, 2830), seven)
    answer = bundled.classify(pictures.encode(photo, "JPEG"))
    assert (answer.label, answer.status) == ("7", "ok")


def test_the_loose_bar_of_a_five_stays(bundled):
    body = [(42, 30), (38, 58), (60, 54), (74, 70), (70, 92), (52, 101), (34, 94)]
    answer = bundled.classify(drawing(body, [(56, 24), (92, 20)]), seen=True)
    assert answer.label == "5"
    # Without the bar it would be half as wide as it is tall.
    assert answer.seen.any(axis=0).sum() >= 14


def test_a_stroke_that_the_pen_broke_stays_whole(bundled):
    pieces = [(30, 20), (88, 20), (76, 48)], [(72, 58), (64, 76)], [(60, 86), (53, 104)]
    answer = bundled.classify(drawing(*pieces))
    assert (answer.label, answer.status) == ("7", "ok")


@pytest.mark.parametrize("width", [1, 3, 16])
@pytest.mark.parametrize("ends", [(20, 100), (0, 119)])
def test_a_one_is_not_taken_for_a_box_line(bundled, ends, width):
    assert bundled.classify(drawing([(60, y) for y in ends], width=width)).label == "1"


def test_a_one_in_a_box_is_read_and_the_box_alone_is_blank(bundled):
    box = [(4, 4), (115, 4), (115, 115), (4, 115), (4, 4)]
    assert bundled.classify(drawing(box, [(60, 22), (58, 98)], width=3)).label == "1"
    assert bundled.classify(drawing(box, width=3)).status == "blank"


@pytest.mark.parametrize("inverted", [False, True])
def test_a_tiny_zero_with_more_ink_than_paper_is_not_read_as_its_hole(bundled, inverted):
    y, x = np.mgrid[-7.5:8, -7.5:8]
    ring = (np.hypot(y / 8, x / 7.5) < 1) & (np.hypot(y / 4, x / 2) > 1)
    assert bundled.classify(ring != inverted).label == "0"


def test_a_coarse_pattern_with_no_paper_in_it_is_not_ok(bundled):
    patterns = np.random.default_rng(0).integers(0, 2, (300, 7, 7)).repeat(2, 1).repeat(2, 2)
    stripes = np.tile([[0], [1]], (14, 28))
    assert np.mean(bundled.classify([*patterns * 255, stripes * 255]).status == "ok") < 0.05


@pytest.mark.parametrize("period", [3, 4, 6, 12])
def test_hatching_and_halftones_are_not_ok_and_few_of_their_pieces_are_examined(
    bundled, period, monkeypatch
):
    y, x = np.indices((256, 256)) % period
    boxes, box = [], Components.box
    monkeypatch.setattr(Components, "box", lambda *given: boxes.append(1) or box(*given))
    for pattern in x != y, x + y > 0:
        assert bundled.classify(pattern).status != "ok"
    assert len(boxes) < 300


def test_a_pale_digit_off_the_middle_of_clean_paper_is_read(bundled):
    seven = drawing([(10, 10), (50, 10), (25, 70)], size=(160, 160), width=4)
    assert bundled.classify(seven.point(lambda level: 230 + level // 11)).label == "7"


def test_a_zero_is_not_taken_for_a_frame_round_its_loose_slash(bundled):
    image = drawing([(66, 38), (54, 82)])
    ImageDraw.Draw(image).ellipse((32, 15, 88, 105), outline="black", width=5)
    assert bundled.classify(image).label != "1"


def test_a_hairline_on_a_large_canvas_is_read(bundled):
    seven = [(300, 200), (700, 200), (450, 800)]
    assert bundled.classify(drawing(seven, size=(1400, 1000), width=1)).label == "7"


@pytest.mark.parametrize("left", [20, 130, 250])
def test_a_small_digit_anywhere_in_a_narrow_picture_is_read(bundled, small, left):
    page = np.full((900, 340), 255, np.uint8)
    page[400:456, left : left + 56] = ~small.x_test[1].repeat(2, 0).repeat(2, 1)
    assert bundled.classify(page).label == "2"
