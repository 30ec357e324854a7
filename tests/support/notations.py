"""Pictures of numbers as people write them, and of marks that are none, with their right readings.

They are made without the trainer's composer: from MNIST-like digits, fonts, and lines of a pen.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps
from scipy.interpolate import make_interp_spline

from tests.support.pictures import crop

HEIGHT, MIDDLE = 100, 130
"""Of a digit, and of a line's canvas, before it is scaled down."""
NUMBER, DIGITS = {"format": "number"}, {"format": "digits"}

# Strokes, as points in hundredths of a digit's height from the middle of the line.
_STROKES = {
    ".": [[(0, 44), (2, 46)]],
    ",": [[(10, 40), (0, 70)]],
    "-": [[(0, 2), (50, 0)]],
    "=": [[(0, -12), (55, -14)], [(0, 16), (55, 14)]],
    "+": [[(0, 0), (60, 0)], [(30, -30), (30, 30)]],
    ":": [[(2, -14), (3, -12)], [(0, 34), (1, 36)]],
    "/": [[(50, -62), (0, 66)]],
    "(": [[(26, -66), (0, 0), (24, 68)]],
    ")": [[(2, -66), (26, 0), (0, 68)]],
    "|": [[(0, -50), (0, 50)]],
    "v": [[(0, 5), (28, 50)], [(28, 50), (95, -52)]],
    "x": [[(0, -48), (80, 48)], [(80, -48), (0, 48)]],
}


class Case(NamedTuple):
    picture: Image.Image
    options: dict
    text: str | None
    """None if no reading may be `ok`."""
    unit: str | None = None
    may_be_ok: bool = True


class Pen:
    """Writes in one way, by hand or in print. A sign that it has no strokes for is printed."""

    def __init__(self, digits, labels, font, rng):
        self.digits, self.labels, self.rng = digits, labels.astype(str), rng
        self.has_signs = bool(font)  # Pillow's own font has no € or ½
        font = font or ImageFont.load_default(100)
        _, top, _, bottom = font.font_variant(size=100).getbbox("8")
        self.font = font.font_variant(size=100 * HEIGHT / (bottom - top))
        self.width, self.is_print = int(rng.integers(7, 13)), rng.random() < 0.4

    def line(self, text, is_print=None):
        if self.is_print if is_print is None else is_print:
            return self._printed(text)
        return self.joined([self._character(character) for character in text])

    def joined(self, parts, gaps=(8, 28)):
        spaced = [np.pad(part, ((0, 0), (0, self.rng.integers(*gaps)))) for part in parts]
        return np.hstack(spaced)

    def drawn(self, ink, *paths):
        image = Image.fromarray(ink)
        for path in paths:
            points = np.array(path) + self.rng.normal(0, 2.5, np.shape(path))
            steps = np.linspace(0, len(path) - 1, 12 * len(path))
            curve = make_interp_spline(range(len(path)), points, min(len(path) - 1, 2))(steps)
            ImageDraw.Draw(image).line(curve.ravel().tolist(), 255, self.width)
            for point in curve:
                ImageDraw.Draw(image).circle(point.tolist(), self.width * 0.55, 255)
        return np.asarray(image)

    def picture(self, ink):
        image = ImageOps.invert(Image.fromarray(np.pad(ink, ((20, 20), (70, 60)))))
        zoom = self.rng.uniform(0.25, 0.6)
        return image.resize((round(zoom * image.width), round(zoom * image.height)), Image.LANCZOS)

    def _character(self, character):
        if character == " ":
            return np.zeros((2 * MIDDLE, 30), np.uint8)
        if character.isdigit() and character != "½":
            return self._digit(character, HEIGHT * self.rng.uniform(0.92, 1.08), 0)
        if character == "½":
            parts = self._digit("1", 55, -28), self._character("/"), self._digit("2", 55, 28)
            return np.hstack(parts)
        if character not in _STROKES:
            return self._printed(character)
        paths = [np.add(path, (20, MIDDLE)) for path in _STROKES[character]]
        return _trimmed(self.drawn(np.zeros((2 * MIDDLE, 150), np.uint8), *paths))

    def _digit(self, character, height, drop):
        pixels = self.digits[self.rng.choice(np.flatnonzero(self.labels == character))]
        large = Image.fromarray(pixels).resize((140, 140), Image.BICUBIC)
        ink = Image.fromarray(crop(np.asarray(large.point(lambda level: 3 * (level - 110)))))
        ink = ink.resize((max(round(ink.width * height / ink.height), 1), round(height)))
        canvas = Image.new("L", (ink.width, 2 * MIDDLE))
        canvas.paste(ink, (0, round(MIDDLE + drop - height / 2 + self.rng.normal(0, 3))))
        return np.asarray(canvas)

    def _printed(self, text):
        canvas = Image.new("L", (150 * len(text) + 40, 2 * MIDDLE))
        ImageDraw.Draw(canvas).text((20, MIDDLE + HEIGHT / 2), text, 255, self.font, "ls")
        return _trimmed(np.asarray(canvas))


def _trimmed(ink):
    columns = np.flatnonzero(ink.any(axis=0))
    return ink[:, columns[0] : columns[-1] + 1]


def _plain(pen, written, options, text, unit=None, may_be_ok=True, is_print=None):
    return Case(pen.picture(pen.line(written, is_print)), options, text, unit, may_be_ok)


def _cents(rng):
    return f"{rng.integers(1, 100)}.{rng.integers(100):02}"


def brackets(pen, rng):
    return _plain(pen, f"({(text := _cents(rng))})", NUMBER, f"-{text}")


def minus_after(pen, rng):
    return _plain(pen, f"{(text := _cents(rng))}-", NUMBER, f"-{text}", is_print=True)


def filler(pen, rng):
    return _plain(pen, f"{(text := str(rng.integers(10, 1000)))}.-", NUMBER, text)


def dash_after(pen, rng):
    return _plain(pen, f"{rng.integers(10, 1000)}-", NUMBER, None)


def sign_before(pen, rng):
    return _plain(pen, rng.choice(["=", "+"]) + (text := str(rng.integers(1, 200))), NUMBER, text)


def thousands_and_cents(pen, rng):
    value = rng.integers(100_000, 10_000_000) / 100
    return _plain(pen, f"{value:,.2f}", NUMBER, f"{value:.2f}")


def thousands_alone(pen, rng):
    value = rng.integers(10_000, 1_000_000)
    written = f"{value:,}".replace(",", rng.choice([".", ","]))
    return _plain(pen, written, NUMBER, str(value), may_be_ok=False)


def time(pen, rng):
    return _plain(pen, text := f"{rng.integers(24)}:{rng.integers(60):02}", {}, text)


def score(pen, rng):
    return _plain(pen, text := f"{rng.integers(11)}/{rng.choice([10, 20])}", {}, text)


def currency(pen, rng):
    sign = str(rng.choice(["$", "€", "£"] if pen.has_signs else ["$"]))
    return _plain(pen, sign + (text := _cents(rng)), NUMBER, text, sign)


def percent(pen, rng):
    return _plain(pen, f"{(text := str(rng.integers(1, 100)))}%", NUMBER, text, "%")


def unit(pen, rng):
    name, text = str(rng.choice(["g", "kg", "ml", "cm", "mm"])), str(rng.integers(1, 1000))
    ink = pen.joined([pen.line(text), pen.line(name, is_print=True)], (15, 60))
    return Case(pen.picture(ink), NUMBER, text, name)


def half(pen, rng):
    whole = rng.integers(1, 20)
    return _plain(pen, f"{whole}½", NUMBER, f"{whole}.5", is_print=pen.is_print and pen.has_signs)


def ring(pen, rng):
    ink = np.pad(pen.line(text := str(rng.integers(1, 21))), ((0, 0), (70, 50)))
    turns = rng.uniform(0, 7) + np.linspace(0, rng.uniform(6.1, 6.9), 14)
    radii = ink.shape[1] / 2 - rng.uniform(12, 30), rng.uniform(85, 115)
    points = np.column_stack([np.cos(turns), np.sin(turns)]) * radii + (ink.shape[1] / 2, MIDDLE)
    pen.width -= 2
    return Case(pen.picture(pen.drawn(ink, points)), NUMBER, text)


def _struck(pen, rng):
    ink = np.pad(pen.line(str(rng.integers(10, 1000)), False), ((0, 0), (35, 20)))
    ends = [rng.normal(MIDDLE, 10, 2) for _ in range(rng.integers(1, 3))]
    return pen.drawn(ink, *([(6, left), (ink.shape[1] - 6, right)] for left, right in ends))


def struck_out(pen, rng):
    return Case(pen.picture(_struck(pen, rng)), NUMBER, None)


def corrected(pen, rng):
    parts = _struck(pen, rng), pen.line(text := str(rng.integers(1, 100)), False)
    return Case(pen.picture(pen.joined(parts, (20, 90))), NUMBER, text, may_be_ok=False)


def sign_among_digits(pen, rng):
    written = rng.choice([f"-{_cents(rng)}", _cents(rng), f"-{rng.integers(10, 1000)}"])
    return _plain(pen, written, DIGITS, written.strip("-").replace(".", ""), may_be_ok=False)


def marks_among_digits(pen, rng):
    first, second = rng.integers(10, 100), rng.integers(100, 1000)
    written = rng.choice(["{}-{}", "{} {}", "{},{}", "{}.{}.-"]).format(first, second)
    return _plain(pen, written, DIGITS, f"{first}{second}")


def wide_gap(pen, rng):
    text = "".join(rng.permutation(["1", str(rng.integers(10))]))
    return Case(pen.picture(pen.joined([pen.line(c, False) for c in text], (90, 230))), {}, text)


def mirrored(pen, rng):
    return Case(ImageOps.mirror(pen.picture(pen.line(rng.choice(["5", "6", "7"])))), {}, None)


def upside_down(pen, rng):
    text = "".join(rng.permutation([*rng.choice(list("347"), 2), *str(rng.integers(10, 100))]))
    return Case(pen.picture(pen.line(text)).rotate(180), DIGITS, text)


def tick_or_cross(pen, rng):
    return _plain(pen, rng.choice(["v", "x"]), {}, None, is_print=False)


def tally(pen, rng):
    ink = np.pad(pen.line("||||", False), ((0, 0), (25, 10)))
    bar = [(6, MIDDLE + (rise := rng.uniform(-35, 35))), (ink.shape[1] - 6, MIDDLE - rise)]
    return Case(pen.picture(pen.drawn(ink, bar)), {}, None)


def plain_bars(pen, rng):
    parts = [pen.line("|", False) for _ in range(rng.integers(1, 4))]
    return Case(pen.picture(pen.joined(parts, (20, 70))), {}, "1" * len(parts))


KINDS = [
    *(brackets, minus_after, filler, dash_after, sign_before, thousands_and_cents, thousands_alone),
    *(time, score, currency, percent, unit, half, ring, struck_out, corrected, sign_among_digits),
    *(marks_among_digits, wide_gap, mirrored, upside_down, tick_or_cross, tally, plain_bars),
]


def judge(case, reading):
    """Return whether a reading is right, and whether it is wrong and `ok` or `blank`."""
    is_ok = reading.status == "ok"
    if case.text is None:
        is_right = reading.needs_checking
    else:
        text = (reading.text or "").replace(",", ".")
        is_right = (text, reading.unit) == (case.text, case.unit) and (case.may_be_ok or not is_ok)
    return is_right, not (is_right or reading.needs_checking)
