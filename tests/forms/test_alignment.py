"""Pages as they come: turned, bent, cropped, or of another form."""

import csv

import numpy as np
import pytest
from PIL import Image, ImageDraw

from tests.forms.conftest import COVER, EXAM, ORDER, exam, texts
from tests.support import forms, paperwork

SENT = {
    "upside down": lambda page, rng: forms.scanned(page, rng, 2),
    "a photo, sideways": lambda page, rng: forms.photographed(page, rng, 1),
    "at 75 dpi": lambda page, rng: page.reduce(2),
    "on larger paper": lambda page, rng: page.rotate(31, Image.BICUBIC, True, fillcolor=255),
}


@pytest.mark.parametrize("way", SENT)
def test_a_page_is_read_however_it_was_sent(reader, cover, way):
    copy = reader.read(SENT[way](exam(), np.random.default_rng(0)), form=cover)
    assert (texts(copy), copy.status) == (EXAM, "ok")


def test_places_are_those_of_the_picture_as_it_was_sent(reader, cover):
    width, height = np.multiply(forms.A4, 3)
    copy = reader.read(exam().resize((width, height)).rotate(180), form=cover)
    assert np.allclose(copy.corners, [(width, height), (0, height), (0, 0), (width, 0)], atol=9)
    left, top, right, bottom = np.multiply(COVER.fields["student"]["region"], 3)
    turned = width - right, height - bottom, width - left, height - top
    assert np.allclose(copy.fields["student"].box, turned, atol=9)


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (paperwork.order_form("Return form").picture, "other words are printed"),
        (paperwork.order_form(captions=("Amount", "Quantity")).picture, "other words are printed"),
        (paperwork.order_form("Bill").picture, "other words are printed"),
        (COVER.picture, "form"),
        (Image.new("L", (300, 200), 255), "it is not this form"),
    ],
    ids=["another title", "captions swapped", "a shorter title", "the same address", "empty"],
)
def test_a_sister_form_is_unfamiliar(reader, order, other, cause):
    copy = reader.read(other, form=order)
    assert (copy.status, copy.fields) == ("unfamiliar", {})
    assert cause in copy.detail


def test_a_form_whose_fields_stand_elsewhere_is_unfamiliar(reader, cover):
    assert reader.read(paperwork.exam_cover(top=1200).picture, form=cover).status == "unfamiliar"


def test_a_stamp_and_a_sticker_leave_it_the_same_form(reader, cover):
    draw = ImageDraw.Draw(page := exam())
    draw.text((130, 640), "RECEIVED 14 JUNE", 90, forms.font(70))
    draw.rectangle((100, 220, 600, 290), 255)
    assert texts(reader.read(page, form=cover)) == EXAM


def test_a_field_outside_the_picture_is_never_blank(reader, cover):
    copy = reader.read(exam().crop((0, 0, 975, 1754)), form=cover)
    assert copy.fields["student"].status == "ok"
    assert copy.fields["total"].needs_checking
    assert "not wholly in the picture" in copy.fields["total"].detail


def test_a_filled_copy_will_do_for_the_forms_picture(reader, hand, tmp_path):
    rng = np.random.default_rng(1)
    filled = paperwork.filled_order(ORDER, hand, rng)
    paperwork.tick(filled.picture, (128, 918), rng)
    form = ORDER._replace(picture=filled.picture.rotate(0.5, Image.BICUBIC, fillcolor=255))
    path = form.save(tmp_path)
    page = paperwork.typed(ORDER, phone="555 010 4477", quantity="36", amount="1250.75")
    assert texts(reader.read(page, form=path)) == [
        None,
        None,
        "555 010 4477",
        "36",
        "1250.75",
        "false",
    ]
    own = reader.read(form.picture, form=path)
    assert (own.fields["quantity"].text, own.fields["express"].value) == (
        filled.truth["quantity"],
        True,
    )


@pytest.mark.parametrize(("name", "other"), [("2014", "2019"), ("2019", "2014")])
def test_real_tally_forms(reader, data, name, other):
    own, others = (data / "forms" / f"tally-{year}" for year in (name, other))
    rows = list(csv.DictReader((own / "labels.csv").read_text().splitlines()))
    copies = reader.read([own / row.pop("file") for row in rows], form=own / "form.toml")
    pairs = [(c.fields[key], row[key]) for c, row in zip(copies, rows, strict=True) for key in row]
    wrong = [field for field, label in pairs if field.text != label]
    assert len(wrong) <= 0.15 * len(pairs)
    assert all(field.needs_checking for field in wrong)
    strangers = reader.read(sorted(others.glob("*.jpg"))[:2], form=own / "form.toml")
    assert {page.status for page in strangers} == {"unfamiliar"}
