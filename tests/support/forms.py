"""Composed exam cover sheets and tables of measurements, for tests, benchmarks and the docs."""

import io
from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from scipy import ndimage

from tests.support.pictures import crop, encode

A4 = 1240, 1754
"""In pixels, at 150 dpi."""
STYLES = "joined", "separate", "grouped", "comb"

PROSE = [
    "Time allowed: 120 minutes. Answer all 8 questions; each is worth 12.5 marks.",
    "Do not turn this page until you are told to. Write in blue or black ink.",
    "Calculators of the approved list (2019 or later) may be used in part 2.",
    "Put your student card on the desk, and fill in the boxes before 09:15.",
    "Rough work belongs on pages 14 to 16, and will not be marked.",
]
_HEADINGS = "Mass", "Length", "Temp", "Drift", "Depth", "Flow", "Day 1", "Offset", "pH", "Load"
_SITES = "North", "South", "East", "West", "Pond", "Mill", "Weir", "Ford", "Lock", "Quay"


class Hand:
    """Writes with MNIST's digits, enlarged, with sharp edges."""

    def __init__(self, digits, labels):
        self.digits = [digits[labels == digit] for digit in range(10)]
        self.ink = cache(lambda digit, n: _sharpened(self.digits[digit][n]))

    def character(self, character, height, rng):
        """Return its coverage, on a strip as tall as a digit and a half."""
        if character.isdigit():
            ink = self.ink(int(character), rng.integers(len(self.digits[int(character)])))
            scale = height / max(ink.height, 0.9 * ink.width)
            size = max(round(ink.width * scale), 1), round(ink.height * scale)
            ink = ink.resize(size, Image.Resampling.BILINEAR)
            strip = Image.new("L", (ink.width, round(1.5 * height)))
            strip.paste(ink, (0, (strip.height - ink.height) // 2))
            return strip
        width = round(rng.uniform(40, 70)) if character == "-" else 26
        draw = ImageDraw.Draw(strip := Image.new("L", (width, 150)))
        if character == "-":
            draw.line([(2, rng.uniform(68, 84)), (width - 2, rng.uniform(68, 84))], 255, 9)
        else:
            draw.circle((13, rng.uniform(112, 124)), rng.uniform(6, 9), 255)
        return strip.resize((round(width * height / 100), round(1.5 * height)), Image.BILINEAR)

    def write(self, page, text, middle, height, rng, room=np.inf, shade=40):
        parts = [self.character(c, height * rng.uniform(0.92, 1.08), rng) for c in text]
        gaps = (height * rng.uniform(0.06, 0.25, len(text))).round().astype(int)
        line = Image.new("L", (sum(p.width for p in parts) + gaps[1:].sum(), round(2 * height)))
        left = -gaps[0]
        for part, gap in zip(parts, gaps, strict=True):
            top = (line.height - part.height) / 2 + height * rng.uniform(-0.05, 0.05)
            line.paste(part, (left + gap, round(top)))
            left += gap + part.width
        line = line.resize((int(min(line.width, room)), line.height), Image.BILINEAR)
        line = line.rotate(rng.uniform(-3, 3), Image.BILINEAR, expand=True)
        page.paste(shade, tuple(np.subtract(middle, np.divide(line.size, 2)).astype(int)), line)


def _sharpened(digit):
    large = Image.fromarray(digit).resize((112, 112), Image.BICUBIC)
    return Image.fromarray(crop(np.asarray(large.point(lambda level: 3 * (level - 100)))))


class Table(NamedTuple):
    picture: Image.Image
    cells: list[list[str]]
    """Numbers, words, and "" where nothing is written."""


@cache
def font(size):
    return ImageFont.load_default(size)


def student_numbers(count, rng):
    """As a registry gives them out: three years' intakes, each from a narrow range."""
    serials = rng.choice(3 * 2000, count, replace=False)
    return [f"{24 + serial // 2000}10{3000 + serial % 2000}" for serial in serials]


def draw_boxes(page, corner, count, size, style="joined", shade=0, pen=2):
    """Draw a row of boxes, and return their middles."""
    draw, (left, top), (width, height) = ImageDraw.Draw(page), corner, size
    middles = []
    for n in range(count):
        x = left + n * width + width * {"separate": 0.2 * n, "grouped": n // 2 / 2}.get(style, 0)
        right, bottom = x + width, top + height
        if style == "comb":
            ticks = top + 0.6 * height
            draw.line([(x, ticks), (x, bottom), (right, bottom), (right, ticks)], shade, pen)
        else:
            draw.line([(x, top), (x, bottom), (right, bottom), (right, top), (x, top)], shade, pen)
        middles.append(np.array([x + width / 2, top + height / 2]))
    return middles


def cover_sheet(number, hand, rng, style=None):
    """A page with the number in boxes, among print, a date's six boxes and a table for marks."""
    draw = ImageDraw.Draw(page := Image.new("L", A4, 255))
    draw.text((110, 110), "Linear Algebra 101", 0, font(54))
    draw.text((110, 185), "Final examination, 14 June 2026. Paper 20417", 0, font(28))
    top = int(rng.integers(290, 420))
    draw.text((110, top), "Name", 0, font(26))
    draw.line([(200, top + 28), (800, top + 28)], 0, 1)
    draw.text((110, top + 105), "Student number", 0, font(26))
    width = rng.uniform(42, 64)
    size, style = (width, width * rng.uniform(1, 1.4)), style or rng.choice(STYLES)
    corner, rule = (rng.uniform(330, 420), top + 80), (int(rng.uniform(0, 150)), rng.integers(1, 4))
    height, shade = size[1] * rng.uniform(0.55, 0.85), int(rng.uniform(10, 110))
    middles = draw_boxes(page, corner, len(number), size, style, *rule)
    for digit, middle in zip(number, middles, strict=True):
        if digit != " ":
            middle = middle + size * rng.normal(0, 0.07, 2)
            hand.write(page, digit, middle, height, rng, 0.85 * width, shade)

    draw.text((110, top + 235), "Date", 0, font(26))
    date = draw_boxes(page, (corner[0], top + 215), 6, size, style, *rule)
    for digit, middle in zip("140626", date, strict=True):
        hand.write(page, digit, middle, height, rng, 0.85 * width, shade)
    for n, line in enumerate(rng.permutation(PROSE * 2)):
        draw.text((110, top + 370 + 42 * n), line, 0, font(25))
    questions = rng.integers(5, 10)
    for row in range(2):
        marks = draw_boxes(page, (110, top + 880 + 64 * row), questions, (96, 64))
        for n, middle in enumerate(marks if row == 0 else (), 1):
            draw.text(tuple(middle), str(n), 0, font(26), "mm")
    return page


def scanned(page, rng, quarters=0):
    """Feed a page in askew, and add blur, grain, dust and JPEG's blocks; or make it two-tone."""
    page = page.rotate(rng.uniform(-4, 4), Image.BILINEAR, fillcolor=255)
    page = page.rotate(90 * quarters, expand=True)
    levels = np.asarray(page.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 0.8))), np.float32)
    levels = levels + rng.uniform(2, 10) * rng.standard_normal(levels.shape, np.float32)
    for y, x in rng.integers(levels.shape, size=(rng.integers(300), 2)):
        levels[y : y + 2, x : x + 2] = 60
    levels = 255 * (levels > 205) if rng.random() < 0.15 else levels * rng.uniform(0.85, 1)
    return _compressed(levels, rng)


def measurement(rng):
    value = rng.choice([1, 1, -1]) * 10 ** rng.uniform(0, 2.3)
    return f"{value:.{rng.choice([0, 1, 1, 2])}f}"


def table(hand, rng, shape=None):
    """Uneven columns under printed headings, with rules that are printed, dashed or drawn."""
    rows, columns = shape or (rng.integers(4, 11), rng.integers(2, 7))
    cells = [
        [measurement(rng) * (rng.random() > 0.12) for _ in range(columns)] for _ in range(rows)
    ]
    cells[0] = list(map(str, rng.choice(_HEADINGS, columns, replace=False)))
    if columns > 2 and rng.random() < 0.4:
        for row, site in zip(cells, ["Site", *rng.permutation(_SITES)], strict=False):
            row[0] = str(site)
    pitch = rng.uniform(56, 80)
    x = 130 + np.append(0, pitch * rng.uniform(2.2, 3.4, columns)).cumsum()
    y = 170 + pitch * np.arange(rows + 1)
    draw = ImageDraw.Draw(page := Image.new("L", (int(x[-1]) + 130, int(y[-1]) + 130), 255))
    draw.text((130, 80), "Field notes, week 23", 0, font(34))

    kind = rng.choice(["printed", "printed", "dashed", "drawn"])
    rule = int(rng.uniform(0, 170)), int(rng.integers(2, 4))
    for start, stop in [((x[0], v), (x[-1], v)) for v in y] + [((u, y[0]), (u, y[-1])) for u in x]:
        _draw_rule(draw, np.array(start), np.array(stop), kind, rule, rng)
    height, shade = pitch * rng.uniform(0.45, 0.68), int(rng.uniform(10, 100))
    for (row, column), text in np.ndenumerate(np.array(cells, object)):
        middle = np.array([x[column : column + 2].mean(), y[row : row + 2].mean()])
        if text[:1].isalpha():
            draw.text(tuple(middle), text, 0, font(round(0.45 * pitch)), "mm")
        elif text:
            room = 0.85 * (x[column + 1] - x[column])
            hand.write(
                page, text, middle + pitch * rng.normal(0, 0.08, 2), height, rng, room, shade
            )
    return Table(page, cells)


def _draw_rule(draw, start, stop, kind, rule, rng):
    steps = int(np.hypot(*(stop - start)) / 5)
    if kind == "drawn":
        start, stop = (end + rng.normal(0, 3, 2) for end in (start, stop))
    points = np.linspace(start, stop, steps)
    if kind == "drawn":
        points += ndimage.gaussian_filter1d(rng.normal(0, 14, points.shape), 15, axis=0)
    for n in range(steps - 1):
        if kind != "dashed" or n % 3 != 2:
            draw.line(points[n : n + 2].ravel().tolist(), *rule)


def ruled(cells, pitch=(110, 60), size=34):
    """A clean table of print. As in a sudoku, every third rule is thick."""
    rows, columns = np.shape(cells)
    x, y = (70 + step * np.arange(n + 1) for step, n in zip(pitch, (columns, rows), strict=True))
    draw = ImageDraw.Draw(page := Image.new("L", (x[-1] + 70, y[-1] + 70), 255))
    for n, u in enumerate(x):
        draw.line([(u, y[0]), (u, y[-1])], 0, 2 if n % 3 else 4)
    for n, v in enumerate(y):
        draw.line([(x[0], v), (x[-1], v)], 0, 2 if n % 3 else 4)
    for (row, column), text in np.ndenumerate(np.array(cells, object)):
        draw.text((x[column] + pitch[0] / 2, y[row] + pitch[1] / 2), text, 0, font(size), "mm")
    return page


def boxed(text, style="joined"):
    """A clean slip with print in a row of boxes."""
    page = Image.new("L", (200 + 80 * len(text), 260), 255)
    for character, middle in zip(
        text, draw_boxes(page, (80, 90), len(text), (56, 70), style), strict=True
    ):
        ImageDraw.Draw(page).text(tuple(middle), character, 0, font(46), "mm")
    return page


def squared(page, pitch=30, tint=200):
    levels = np.array(page)
    for view in levels, levels.T:
        view[::pitch] = np.minimum(view[::pitch], tint)
    return Image.fromarray(levels)


def photographed(page, rng, quarters=0):
    """Bend a page, lay it on a desk, and look at it from up to 35° aside, past a shadow."""
    page = page.rotate(90 * quarters, expand=True)
    longest, size = max(page.size), np.multiply(page.size, rng.uniform(0.8, 1.2)).astype(int)
    v, u = np.meshgrid(
        *(np.linspace(-0.6, 0.6, n, dtype=np.float32) for n in size[::-1]),
        indexing="ij",
        sparse=True,
    )
    u, v = u * page.width / longest, v * page.height / longest
    turn, aside, way = np.radians(rng.uniform([-10, 15, 0], [10, 35, 360])).tolist()
    cos, sin = float(np.cos(way)), float(np.sin(way))
    far, across = u * cos + v * sin, v * cos - u * sin
    depth = 1 - far * float(np.tan(aside)) / 1.3  # the camera is 1.3 pages away
    far, across = far / float(np.cos(aside)) / depth, across / depth
    cos, sin = float(np.cos(way + turn)), float(np.sin(way + turn))
    x, y = far * cos - across * sin, far * sin + across * cos
    y += float(rng.uniform(-0.012, 0.012)) * np.sin(5 * x + float(rng.uniform(0, 6)))
    places = [y * longest + page.height / 2, x * longest + page.width / 2]
    levels = ndimage.map_coordinates(
        np.asarray(page), places, np.float32, 1, cval=rng.uniform(40, 180)
    )

    edge = (across - float(rng.uniform(-0.3, 0.3))) / float(rng.uniform(0.01, 0.1))
    light = rng.uniform(0.7, 0.95) * (1 - 0.25 * far - rng.uniform(0, 0.2) * (1 + np.tanh(edge)))
    levels = ndimage.gaussian_filter(levels * light, rng.uniform(0.4, 1.2))
    return _compressed(levels + rng.uniform(1, 5) * rng.standard_normal(levels.shape), rng)


def _compressed(levels, rng):
    image = Image.fromarray(levels.clip(0, 255).astype(np.uint8))
    return Image.open(io.BytesIO(encode(image, "JPEG", quality=int(rng.integers(50, 90)))))


def document(pages, kind="PDF", **options):
    """Return the bytes of a PDF at 150 dpi, or of a TIFF."""
    first, *rest = (page.copy() for page in pages)  # Pillow leaves its settings on each
    return encode(first, kind, save_all=True, append_images=rest, resolution=150, **options)
