"""Composed forms with their form files: a blank exam cover and order form, and filled copies."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from tests.support import forms
from tests.support.forms import A4, draw_boxes, font

_TERMS = [
    "Goods remain our property until they are paid for in full.",
    "Orders received by noon are sent on the same working day.",
    "Prices include tax. Delivery is free within the country.",
    "Keep a copy of this form: you will need it for any return.",
]


class Blank(NamedTuple):
    picture: Image.Image
    fields: dict[str, dict]
    """The keys of the form file, with each region in pixels."""
    places: dict[str, list]
    """The middle of each box or cell."""

    def save(self, folder, name="form", **keys):
        """Write the picture and the form file. `keys` adds to the fields, by their names."""
        self.picture.save(folder / f"{name}.png")
        (path := folder / f"{name}.toml").write_text(f'picture = "{name}.png"\n{self.toml(**keys)}')
        return path

    def toml(self, **keys):
        text = ""
        for name, own in self.fields.items():
            region = np.divide(own["region"], self.picture.size * 2).round(3).tolist()
            given = own | {"region": region} | keys.get(name, {})
            text += f"\n[fields.{name}]\n"
            for key, value in given.items():
                shown = repr(value).replace("'", '"').replace("True", "true")
                text += f"{key} = {shown}\n" * (value is not None)
        return text


class Filled(NamedTuple):
    picture: Image.Image
    truth: dict[str, str]
    """By the spreadsheet's columns."""


def _letterhead(name, title):
    draw = ImageDraw.Draw(page := Image.new("L", A4, 255))
    draw.ellipse((110, 90, 200, 180), outline=0, width=6)
    draw.text((155, 135), name[0], 0, font(52), "mm")
    draw.text((225, 92), name, 0, font(46))
    draw.text((225, 150), "12 Harbour Road, Northfield. Telephone 555 0142", 0, font(22))
    draw.line([(110, 205), (1130, 205)], 0, 3)
    draw.text((110, 230), title, 0, font(36))
    return page, draw


def _row(page, corner, count, size, style="joined"):
    """Draw boxes, and return their middles and the region round them."""
    middles = draw_boxes(page, corner, count, size, style)
    return middles, [*(middles[0] - np.divide(size, 2)), *(middles[-1] + np.divide(size, 2))]


def exam_cover(title="Linear Algebra 101: final examination", top=1000):
    page, draw = _letterhead("Northfield College", title)
    draw.text((110, 345), "Name", 0, font(26))
    draw.line([(200, 373), (900, 373)], 0, 1)
    draw.text((110, 465), "Student number", 0, font(26))
    digits, student = _row(page, (380, 440), 8, (58, 72))
    for n, line in enumerate(forms.PROSE):
        draw.text((110, 620 + 44 * n), line, 0, font(25))
    draw.text((110, top - 60), "For the examiner", 0, font(28))
    headings, _ = _row(page, (110, top), 7, (145, 56))
    for middle, heading in zip(headings, ["Question", *"12345", "Total"], strict=True):
        draw.text(tuple(middle), heading, 0, font(26), "mm")
    (caption, *cells), _ = _row(page, (110, top + 56), 7, (145, 90))
    draw.text(tuple(caption), "Mark", 0, font(26), "mm")
    draw.text((110, 1620), "Form EX-4. Return this sheet to the examinations office.", 0, font(20))
    marks, total = ([x, top + 56, right, top + 146] for x, right in ((255, 980), (980, 1125)))
    fields = {
        "student": {"region": student, "boxes": 8},
        "marks": {"region": marks, "grid": "1x5", "format": "number", "min": 0, "max": 20},
        "total": {"region": total, "format": "number", "sum_of": ["marks"]},
    }
    return Blank(page, fields, {"student": digits, "marks": cells[:5], "total": cells[5:]})


def filled_cover(blank, number, hand, rng, error=0):
    """`error` is added to the total."""
    page, marks = blank.picture.copy(), rng.integers(0, 21, 5)
    _in_boxes(page, number, blank.places["student"], hand, rng)
    texts = list(map(str, [*marks, abs(marks.sum() + error)]))
    height, shade = rng.uniform(36, 58), int(rng.uniform(10, 120))
    for text, middle in zip(texts, blank.places["marks"] + blank.places["total"], strict=True):
        hand.write(page, text, middle + rng.normal(0, (10, 7)), height, rng, 130, shade)
    columns = ["student", *(f"marks.{n}" for n in range(1, 6)), "total"]
    return Filled(page, dict(zip(columns, [number, *texts], strict=True)))


def order_form(title="Order form", captions=("Quantity", "Amount")):
    page, draw = _letterhead("Harbour Supplies", title)
    for top, caption in (365, "Date"), (495, "Postcode"), (625, "Phone"), (765, captions[0]):
        draw.text((110, top), caption, 0, font(26))
    date, date_region = _row(page, (300, 340), 8, (52, 66), "grouped")
    for middle, letter in zip(date, "DDMMYYYY", strict=True):
        draw.text(tuple(np.add(middle, (0, 46))), letter, 90, font(16), "mm")
    postcode, postcode_region = _row(page, (300, 465), 5, (50, 66), "comb")
    for x in range(300, 860, 8):
        draw.line([(x, 655), (x + 2, 655)], 0, 2)
    draw.rectangle((300, 735, 470, 820), outline=0, width=2)
    draw.text((600, 765), captions[1], 0, font(26))
    draw.rectangle((730, 735, 1130, 820), outline=0, width=2)
    draw.text((738, 740), "EUR", 0, font(18))
    draw.rectangle((110, 900, 146, 936), outline=0, width=2)
    draw.text((165, 903), "Send it by express", 0, font(26))
    for n, line in enumerate(_TERMS):
        draw.text((110, 1080 + 40 * n), line, 0, font(23))
    draw.text((110, 1440), "Signature", 0, font(26))
    draw.line([(250, 1468), (800, 1468)], 0, 1)
    fields = {
        "date": {"region": date_region, "boxes": 8, "format": "dd/mm/yyyy"},
        "postcode": {"region": postcode_region, "boxes": 5, "format": "99999"},
        "phone": {"region": [295, 595, 865, 665], "format": "999 999 9999"},
        "quantity": {"region": [300, 735, 470, 820], "format": "number", "min": 1},
        "amount": {"region": [730, 735, 1130, 820], "format": "number", "decimal": "point"},
        "express": {"region": [106, 896, 150, 940], "kind": "tick"},
    }
    places = {"phone": [(580, 630)], "quantity": [(385, 778)], "amount": [(950, 780)]}
    return Blank(page, fields, places | {"date": date, "postcode": postcode})


def filled_order(blank, hand, rng):
    def digits(count):
        return "".join(map(str, rng.integers(0, 10, count)))

    truth = {
        "date": f"{rng.integers(1, 29):02}/{rng.integers(1, 13):02}/{rng.integers(2019, 2028)}",
        "postcode": digits(5),
        "phone": f"{digits(3)} {digits(3)} {digits(4)}",
        "quantity": str(rng.integers(1, 100)),
        "amount": f"{10 ** rng.uniform(0.5, 3.5):.2f}",
        "express": rng.choice(["true", "false"]).item(),
    }
    page, height, shade = blank.picture.copy(), rng.uniform(32, 46), int(rng.uniform(10, 110))
    _in_boxes(page, truth["date"].replace("/", ""), blank.places["date"], hand, rng)
    _in_boxes(page, truth["postcode"], blank.places["postcode"], hand, rng)
    for name in "phone", "quantity", "amount":
        middle = blank.places[name][0] + rng.normal(0, (14, 6))
        hand.write(page, truth[name].replace(" ", ""), middle, height, rng, shade=shade)
    if truth["express"] == "true":
        tick(page, (128, 918), rng, shade)
    return Filled(page, truth)


def tick(page, middle, rng, shade=40, size=36):
    """Draw a tick, a cross or a stroke, which may reach well out of its box."""
    shapes = (
        [[(-0.35, 0), (-0.1, 0.35), (0.6, -0.6)]],
        [[(-0.4, -0.4), (0.4, 0.4)], [(-0.4, 0.4), (0.4, -0.4)]],
        [[(-0.4, 0.45), (0.45, -0.45)]],
    )
    scale, shift = size * rng.uniform(0.7, 1.4), rng.normal(middle, 0.08 * size)
    for stroke in shapes[rng.choice(3, p=[0.5, 0.4, 0.1])]:
        points = shift + scale * rng.normal(stroke, 0.04)
        ImageDraw.Draw(page).line(points.ravel().tolist(), shade, int(rng.integers(2, 4)))


def _in_boxes(page, text, middles, hand, rng):
    height, shade = rng.uniform(36, 54), int(rng.uniform(10, 110))
    for digit, middle in zip(text, middles, strict=True):
        hand.write(page, digit, middle + rng.normal(0, 4, 2), height, rng, 46, shade)


def typed(blank, size=44, **texts):
    """Fill a blank in large print, which leaves no doubt. A list has a text for each place."""
    draw = ImageDraw.Draw(page := blank.picture.copy())
    for name, text in texts.items():
        places = blank.places[name]
        for part, middle in zip(text if len(places) > 1 else [text], places, strict=True):
            draw.text(tuple(middle), str(part), 40, font(size), "mm")
    return page
