"""Each kind of field, and the ways in which people fill them in."""

import numpy as np
import pytest
from PIL import ImageDraw

from tests.forms.conftest import COVER, ORDER, exam, texts
from tests.support import forms, paperwork
from tests.support.paperwork import typed


def with_text(page, text, place, anchor="mm", size=44):
    ImageDraw.Draw(page).text(tuple(place), text, 40, forms.font(size), anchor)
    return page


def test_every_kind_of_number_is_read(reader, order):
    written = {"date": "29022024", "postcode": "04217", "phone": "555-010-4477"}
    copy = reader.read(typed(ORDER, **written, quantity="36", amount="1,250.75"), form=order)
    assert texts(copy) == ["29/02/2024", "04217", "555 010 4477", "36", "1250.75", "false"]
    assert (copy.status, copy.fields["amount"].value) == ("ok", 1250.75)


def test_the_print_of_an_empty_copy_is_neither_read_nor_doubted(reader, order):
    copy = reader.read(forms.scanned(ORDER.picture, np.random.default_rng(1)), form=order)
    assert [field.status for field in copy.parts] == ["blank"] * 5 + ["ok"]
    assert (copy.status, copy.fields["express"].value) == ("ok", False)


def test_large_print_in_a_field_is_not_read(reader, tmp_path):
    blank = COVER._replace(picture=COVER.picture.copy())
    for middle in blank.places["marks"]:
        with_text(blank.picture, "/20", np.add(middle, (42, 22)), size=32)
    form = blank.save(tmp_path)
    page = with_text(blank.picture.copy(), "7", np.subtract(blank.places["marks"][1], (25, 5)))
    assert texts(reader.read(page, form=form)) == [None, None, "7", None, None, None, None]
    assert texts(reader.read(blank.picture, form=form)) == [None] * 7


def test_writing_that_runs_out_of_its_field_is_read_whole(reader, order):
    page = with_text(ORDER.picture.copy(), "47205", (400, 778), "lm")
    with_text(page, "86.40", (900, 822))
    assert texts(reader.read(page, form=order))[3:5] == ["47205", "86.40"]


def test_a_number_across_two_cells_is_not_ok_in_either(reader, cover):
    page = with_text(COVER.picture.copy(), "17", (400, 1100))
    first, second, *_ = reader.read(page, form=cover).fields["marks"].cells[0]
    assert first.needs_checking
    assert second.needs_checking


def test_writing_beside_an_empty_field_is_not_taken_for_a_blank(reader, order):
    page = with_text(ORDER.picture.copy(), "36", (385, 850))
    assert reader.read(page, form=order).fields["quantity"].needs_checking


@pytest.fixture(scope="module")
def amounts(tmp_path_factory):
    """An order form whose boxes are for plain numbers. A point is printed before the last two."""
    blank = ORDER._replace(picture=ORDER.picture.copy())
    ImageDraw.Draw(blank.picture).circle((677, 399), 4, 0)
    number = {"format": "number"}
    return blank, blank.save(tmp_path_factory.mktemp("amounts"), date=number, postcode=number)


def test_people_ignore_boxes(reader, amounts):
    blank, form = amounts
    crossed = reader.read(typed(blank, postcode="XX482"), form=form).fields["postcode"]
    assert (crossed.text, crossed.status) == ("482", "ok")
    dashed = reader.read(typed(blank, postcode="-4821"), form=form).fields["postcode"]
    assert (dashed.text, dashed.status) == ("4821", "uncertain")
    squeezed = with_text(blank.picture.copy(), "429", (330, 488), size=36)
    assert reader.read(squeezed, form=form).fields["postcode"].text == "429"


def test_a_point_that_is_printed_between_boxes_counts(reader, amounts):
    blank, form = amounts
    assert reader.read(typed(blank, date="   12050"), form=form).fields["date"].value == 120.5


def test_a_region_that_is_drawn_roughly_finds_its_boxes(reader, tmp_path):
    rough = {"region": [0.29, 0.243, 0.7, 0.3]}
    student = reader.read(exam(), form=COVER.save(tmp_path, student=rough)).fields["student"]
    assert student.text == "24103450"
    assert np.allclose(student.box, COVER.fields["student"]["region"], atol=3)


@pytest.mark.parametrize(
    ("draw", "value", "status"),
    [
        (lambda d: d.line([(116, 918), (125, 930), (160, 885)], 90, 2), True, "ok"),
        (
            lambda d: d.line([(139, 929), (157, 947), (157, 929), (139, 947)], 0, 2),
            False,
            "uncertain",
        ),
        (lambda d: d.circle((128, 918), 1.5, 0), False, "ok"),
        (lambda d: d.rectangle((110, 900, 146, 936), 30), True, "uncertain"),
        (lambda d: d.circle((128, 918), 32, None, 40, 2), False, "uncertain"),
    ],
    ids=["a tick", "on its corner", "dust", "blacked out", "ringed"],
)
def test_a_tick_box(reader, order, draw, value, status):
    draw(ImageDraw.Draw(page := ORDER.picture.copy()))
    tick = reader.read(page, form=order).fields["express"]
    assert (tick.kind, tick.status) == ("tick", status)
    assert tick.value is value


def test_a_row_of_round_tick_boxes_is_a_grid(reader, tmp_path):
    draw = ImageDraw.Draw(picture := ORDER.picture.copy())
    for x in 500, 580, 660:
        draw.circle((x, 918), 17, None, 0, 2)
    fields = {"size": {"region": [460, 890, 700, 946], "kind": "tick", "grid": "1x3"}}
    form = ORDER._replace(picture=picture, fields=fields).save(tmp_path)
    paperwork.tick(picture, (580, 918), np.random.default_rng(0))
    assert texts(reader.read(picture, form=form)) == ["false", "true", "false"]


def test_text_is_read_by_the_ocr_engine(reader, tmp_path):
    fields = {"name": {"region": [200, 320, 900, 380], "kind": "text"}}
    form = COVER._replace(fields=fields).save(tmp_path)
    page = with_text(COVER.picture.copy(), "Harbour Road 12", (230, 366), "ls", 34)
    name = reader.read(page, form=form).fields["name"]
    assert (name.kind, name.text) == ("text", "Harbour Road 12")


def test_a_point_on_the_printed_line_is_never_lost_in_silence(reader, order):
    page = with_text(ORDER.picture.copy(), "136", (850, 820), "ls", 50)
    with_text(page, "60", (955, 820), "ls", 50)
    hidden = reader.read(page, form=order).fields["amount"]
    ImageDraw.Draw(page).circle((946, 817), 4, 40)
    shown = reader.read(page, form=order).fields["amount"]
    assert (hidden.text, hidden.status, shown.text) == ("13660", "uncertain", "136.60")


def test_pale_writing_is_read_beside_dark(reader, order):
    page = with_text(ORDER.picture.copy(), "28", (850, 780), "lm")
    ImageDraw.Draw(page).text((905, 780), "73", 185, forms.font(44), "lm")
    assert reader.read(page, form=order).fields["amount"].text == "2873"
