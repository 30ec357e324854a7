"""Generated pictures of the kinds that people send, for tests and benchmarks.

Each kind is a function of `ink` (a digit's coverage, 0..1, cropped tight; None for an empty
picture) and a random generator, and returns a Pillow image.
"""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

PENS = [(20, 20, 25), (30, 50, 160), (190, 30, 40), (20, 110, 60), (70, 70, 80)]

FONTS = [
    "DejaVuSans.ttf",
    "DejaVuSans-Bold.ttf",
    "DejaVuSansMono.ttf",
    "DejaVuSerif.ttf",
    "LiberationSans-Regular.ttf",
    "LiberationSans-Bold.ttf",
    "LiberationSerif-Regular.ttf",
    "LiberationSerif-Italic.ttf",
    "LiberationMono-Regular.ttf",
    "FreeSans.ttf",
    "FreeSerif.ttf",
    "FreeMono.ttf",
    "Carlito-Regular.ttf",
    "Caladea-Regular.ttf",
    "Lato-Regular.ttf",
    "OpenSans-Regular.ttf",
    "Roboto-Regular.ttf",
    "ComicNeue-Regular.otf",
    "Cantarell-Regular.otf",
    "FiraCode-Regular.ttf",
]


def font_files():
    """Return the paths of those of FONTS that are installed."""
    installed = {path.name: path for path in Path("/usr/share/fonts").rglob("*.?tf")}
    return [installed[name] for name in FONTS if name in installed]


def printed(text, font, height):
    image = Image.new("L", (height * (len(text) + 1), 2 * height), "white")
    face = ImageFont.truetype(font, height)
    ImageDraw.Draw(image).text((image.width / 2, height), text, "black", face, "mm")
    return image


def encode(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def crop(ink):
    return ink[ndimage.find_objects((ink > 0.1).astype(int))[0]]


def enlarge(digit, pen=None):
    """Redraw an MNIST digit 160 pixels high with sharp edges; `pen` thins its strokes to that."""
    large = Image.fromarray(digit).resize((224, 224), Image.Resampling.BICUBIC)
    inside = ndimage.gaussian_filter(np.asarray(large, np.float32), 2) > 90
    if pen:
        depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(inside), 2)
        xx, yy = (ndimage.gaussian_filter(depth, 1.5, order) for order in ((0, 2), (2, 0)))
        xy = ndimage.gaussian_filter(depth, 1.5, (1, 1))
        bend = np.hypot((xx - yy) / 2, xy) - (xx + yy) / 2
        ridge = inside & (bend > 0.07) & (np.hypot(*np.gradient(depth)) < 0.5)
        inside = ndimage.distance_transform_edt(~ridge) <= max(pen - 4, 0) / 2
    return crop(inside.astype(np.float32))


def place(ink, rng, shape, share, stray=0.5):
    """Put ink on an empty canvas, spanning `share` of it, up to `stray` of the way to an edge."""
    canvas = np.zeros(shape, np.float32)
    if ink is not None:
        scale = share * min(shape[0] / ink.shape[0], shape[1] / ink.shape[1])
        height, width = (max(round(side * scale), 1) for side in ink.shape)
        top, left = (
            round(room * (1 + rng.uniform(-stray, stray)) / 2)
            for room in (shape[0] - height, shape[1] - width)
        )
        scaled = Image.fromarray(ink).resize((width, height), Image.Resampling.BILINEAR)
        canvas[top : top + height, left : left + width] = scaled
    return canvas


def _shape(rng, low, high):
    side = rng.integers(low, high)
    return int(side), int(side * rng.uniform(0.75, 1.35))


def _paint(ground, cover, colour):
    ground = np.asarray(ground, np.float32)
    return ground + cover[..., None] * (np.asarray(colour, np.float32) - ground)


def _pen(rng):
    return PENS[rng.integers(len(PENS))]


def _paper(rng):
    return rng.uniform(185, 245) + rng.uniform(-10, 10, 3)


def _axes(rng, shape, tilt):
    """Return each pixel's two coordinates about the centre, turned by up to `tilt` degrees."""
    y, x = (np.arange(side, dtype=np.float32) - side / 2 for side in shape)
    turn = np.radians(rng.uniform(-tilt, tilt))
    cos, sin = float(np.cos(turn)), float(np.sin(turn))
    return y[:, None] * cos + x * sin, x * cos - y[:, None] * sin


def _line(distance, width):
    return (width / 2 + 0.5 - abs(distance)).clip(0, 1)


def _cloud(rng, shape, cells):
    coarse = Image.fromarray(rng.normal(size=(cells, cells)).astype(np.float32))
    return np.asarray(coarse.resize(shape[::-1], Image.Resampling.BICUBIC))


def _image(levels):
    return Image.fromarray(levels.clip(0, 255).round().astype(np.uint8))


def _photograph(levels, rng):
    """Add uneven light, a vignette, blur, sensor noise and JPEG's blocks."""
    shape = levels.shape[:2]
    y, x = _axes(rng, shape, 0)
    vignette = rng.uniform(0, 0.7) * ((y / shape[0]) ** 2 + (x / shape[1]) ** 2)
    light = rng.uniform(0.7, 1) * (1 - vignette + 0.05 * _cloud(rng, shape, 3))
    blur = rng.uniform(0.3, 0.9)
    levels = ndimage.gaussian_filter(levels * light[..., None], (blur, blur, 0))
    levels += rng.uniform(1, 5) * rng.standard_normal((*shape, 1), np.float32)
    return Image.open(io.BytesIO(encode(_image(levels), "JPEG", quality=int(rng.integers(50, 92)))))


def _written(ink, rng, ground=None, shape=None):
    shape = shape or _shape(rng, 120, 480)
    cover = place(ink, rng, shape, rng.uniform(0.3, 0.75))
    return _paint(_paper(rng) if ground is None else ground, cover, _pen(rng))


def canvas(ink, rng):
    cover = 255 * place(ink, rng, _shape(rng, 60, 500), rng.uniform(0.25, 0.9), 0.9)
    return _image(cover if rng.random() < 0.5 else 255 - cover)


def transparent(ink, rng):
    cover = place(ink, rng, _shape(rng, 28, 300), rng.uniform(0.6, 0.9))
    colour = [(0, 0, 0), (255, 255, 255), _pen(rng)][rng.integers(3)]
    return _image(np.dstack([np.broadcast_to(colour, (*cover.shape, 3)), 255 * cover]))


def coloured(ink, rng):
    """Any ink on any ground, also of the same brightness."""
    ground, colour = rng.uniform(0, 255, (2, 3))
    while abs(ground - colour).max() < 90:
        colour = rng.uniform(0, 255, 3)
    return _image(_paint(ground, place(ink, rng, _shape(rng, 60, 300), 0.7), colour))


def tight(ink, rng):
    scale = rng.uniform(0.2, 1)
    shape = [max(round(side * scale), 12) + 2 * rng.integers(2) for side in ink.shape]
    return _image(_paint(_paper(rng), place(ink, rng, shape, 1), _pen(rng)))


def photo(ink, rng):
    return _photograph(_written(ink, rng), rng)


def shadow(ink, rng):
    """The edge of a shadow, or the whole shadow of a finger, falls across the page."""
    levels = _written(ink, rng)
    across = _axes(rng, levels.shape[:2], 180)[0] / len(levels) + rng.uniform(-0.4, 0.4)
    if rng.random() < 0.3:
        across = rng.uniform(0.08, 0.2) - abs(across)
    shade = rng.uniform(0.2, 0.55) * (1 + np.tanh(across / rng.uniform(0.01, 0.08))) / 2
    return _photograph(levels * (1 - shade[..., None]), rng)


def table(ink, rng):
    """A sheet on a table, which shows on some sides or all round."""
    shape = _shape(rng, 240, 600)
    y, x = _axes(rng, shape, 10)
    top, bottom, left, right = rng.uniform(0.3, 0.6, 4)
    y, x = y / shape[0], x / shape[1]
    off = (y < -top) | (y > bottom) | (x < -left) | (x > right)
    levels = _paint(_paper(rng), place(ink, rng, shape, rng.uniform(0.2, 0.42), 0.1), _pen(rng))
    grain = 1 + 0.1 * _cloud(rng, (shape[0], 1), 40) + 0.05 * _cloud(rng, shape, 30)
    wood = np.array([1, 0.75, 0.5]) * rng.uniform(30, 170) * grain[..., None]
    return _photograph(_paint(levels, off, wood), rng)


def card(ink, rng):
    """A small note, tile or round button on a ground of another shade."""
    shape = _shape(rng, 160, 480)
    y, x = _axes(rng, shape, 12)
    share = rng.uniform(0.25, 0.85)
    radius = np.hypot(y, x) if rng.random() < 0.3 else np.maximum(abs(y), abs(x))
    levels = _paint(rng.uniform(20, 130, 3), radius < share * min(shape) / 2, _paper(rng))
    levels = _paint(levels, place(ink, rng, shape, 0.55 * share, 0), _pen(rng))
    return _photograph(levels if rng.random() < 0.5 else 255 - levels, rng)


def pencil(ink, rng):
    shape = _shape(rng, 120, 400)
    pressure = (0.8 + 0.2 * rng.normal(size=shape) + 0.15 * _cloud(rng, shape, 8)).clip(0, 1)
    paper = _paper(rng)
    cover = place(ink, rng, shape, rng.uniform(0.4, 0.8)) * pressure
    return _photograph(_paint(paper, cover, paper * rng.uniform(0.55, 0.78)), rng)


def chalk(ink, rng):
    shape = _shape(rng, 160, 400)
    board = _paint((35, rng.uniform(40, 80), 45), 0.04 * _cloud(rng, shape, 9).clip(0), 255)
    cover = place(ink, rng, shape, rng.uniform(0.4, 0.8)) * (_cloud(rng, shape, 130) > -0.6)
    return _photograph(_paint(board, cover, (230, 230, 220)), rng)


def whiteboard(ink, rng):
    levels = _written(ink, rng, (190, 195, 195))
    y, x = (
        axis / len(levels) + rng.uniform(-0.3, 0.3) for axis in _axes(rng, levels.shape[:2], 90)
    )
    glare = np.exp(-((y / rng.uniform(0.05, 0.2)) ** 2) - (x / rng.uniform(0.1, 0.3)) ** 2)
    return _photograph(levels + 90 * glare[..., None], rng)


def _ruled(ink, rng, pattern, pitches):
    shape = _shape(rng, 140, 480)
    pitch, width = shape[0] * rng.uniform(*pitches), rng.uniform(1, 1 + shape[0] / 200)
    y, x = ((axis + rng.uniform(0, pitch)) % pitch - pitch / 2 for axis in _axes(rng, shape, 6))
    cover = pattern(y, x, width) * rng.uniform(0.3, 0.9)
    return _photograph(_written(ink, rng, _paint(_paper(rng), cover, (90, 120, 170)), shape), rng)


def lined(ink, rng):
    return _ruled(ink, rng, lambda y, x, width: _line(y, width), (0.12, 0.6))


def squared(ink, rng):
    return _ruled(
        ink, rng, lambda y, x, width: _line(np.minimum(abs(y), abs(x)), width), (0.1, 0.4)
    )


def dotted(ink, rng):
    return _ruled(ink, rng, lambda y, x, width: _line(np.hypot(y, x), 1.6 * width), (0.1, 0.25))


def cell(ink, rng):
    """A cell cut roughly from a form or a sudoku, with some of its lines."""
    shape = _shape(rng, 40, 200)
    lines = np.zeros(shape, np.float32)
    for axis, side in zip(_axes(rng, shape, 2), shape, strict=True):
        for sign in -1, 1:
            distance = axis - sign * side * rng.uniform(0.4, 0.52)
            lines = np.maximum(lines, _line(distance, max(side * rng.uniform(0.01, 0.06), 1)))
    cover = place(ink, rng, shape, rng.uniform(0.45, 0.72), 0.4)
    return _photograph(_paint(_paint(_paper(rng), lines, PENS[0]), cover, _pen(rng)), rng)


def boxed(ink, rng):
    """A whole printed box, with paper round it."""
    shape = _shape(rng, 80, 360)
    y, x = _axes(rng, shape, 3)
    share = rng.uniform(0.5, 0.9)
    outside = np.maximum(abs(y) - share * shape[0] / 2, abs(x) - share * shape[1] / 2)
    levels = _paint(_paper(rng), _line(outside, max(shape[0] * rng.uniform(0.005, 0.02), 1)), 30)
    cover = place(ink, rng, shape, share * rng.uniform(0.5, 0.9), 0.2)
    return _photograph(_paint(levels, cover, _pen(rng)), rng)


def screenshot(ink, rng):
    """A drawing program: title bar, buttons, text, a scroll bar and stray dots."""
    height, width = shape = _shape(rng, 300, 700)
    image = _image(_paint((255, 255, 255), place(ink, rng, shape, rng.uniform(0.3, 0.55), 0.3), 0))
    draw = ImageDraw.Draw(image)
    bar = tuple(rng.integers(30, 230, 3).tolist())
    draw.rectangle((0, 0, width, 28), bar)
    draw.text(
        (8, 6), "Untitled - Paint    File  Edit  View", "white" if sum(bar) < 400 else "black"
    )
    draw.rectangle((width - 14, 29, width, height), (225, 225, 225))
    draw.rectangle((width - 12, 60, width - 3, 160), (150, 150, 150))
    for left, word in (10, "Clear"), (90, "Predict"):
        draw.rectangle((left, height - 36, left + 70, height - 10), bar, "black")
        draw.text((left + 14, height - 30), word, "white" if sum(bar) < 400 else "black")
    for x, y in rng.uniform(0, 1, (3, 2)) * (width, height):
        draw.circle((x, y), 2, "black")
    return image if rng.random() < 0.7 else _image(255 - np.asarray(image, np.float32))


def specks(ink, rng):
    """A black-and-white scan with dust."""
    shape = _shape(rng, 80, 300)
    dust = rng.random(shape) < rng.uniform(0.001, 0.015)
    return Image.fromarray((place(ink, rng, shape, 0.7) > 0.3) == dust)


def corner(ink, rng, shape=(750, 1000)):
    """A small digit near a corner of a large photograph."""
    cover = np.zeros(shape, np.float32)
    side = round(shape[0] * rng.uniform(0.06, 0.14))
    cover[:side, :side] = place(ink, rng, (side, side), 0.6)
    cover = np.roll(cover, [-side * rng.integers(2) for _ in shape], (0, 1))
    return _photograph(_paint(_paper(rng), cover, _pen(rng)), rng)


def _askew(levels, rng):
    """Look at a page from one side, so that its lines converge."""
    image = _image(levels)
    corners = np.array([(0, 0), (0, 1), (1, 1), (1, 0)])
    corners = abs(corners - rng.uniform(0, 0.14, (4, 2))) * image.size
    quad = image.transform(image.size, Image.QUAD, corners.ravel(), Image.Resampling.BILINEAR)
    return np.asarray(quad, np.float32)


def notebook(ink, rng):
    """Lined or squared paper with a red margin, seen askew, half in shadow."""
    shape = _shape(rng, 240, 640)
    y, x = _axes(rng, shape, 7)
    pitch, width = shape[0] * rng.uniform(0.07, 0.25), shape[0] * rng.uniform(0.003, 0.008)
    lines = _line((y + rng.uniform(0, 4) * x**2 / shape[1] ** 2) % pitch - pitch / 2, width)
    if rng.random() < 0.5:
        lines = np.maximum(lines, _line(x % pitch - pitch / 2, width))
    page = _paint(_paper(rng), lines * rng.uniform(0.3, 0.8), (80, 100, 150))
    page = _paint(page, 0.7 * _line(x + rng.uniform(0.3, 0.5) * shape[1], width), (210, 70, 80))
    page = _paint(page, place(ink, rng, shape, rng.uniform(0.25, 0.55), 0.3), _pen(rng))
    shade = rng.uniform(0, 0.4) * (1 + np.tanh(_axes(rng, shape, 180)[0] / 12)) / 2
    return _photograph(_askew(page * (1 - shade[..., None]), rng), rng)


def creased(ink, rng):
    """Folded paper, through which the other side's writing shows."""
    levels = _written(ink, rng)
    shape = levels.shape[:2]
    for _ in range(4):
        across = _axes(rng, shape, 180)[0] / shape[0] + rng.uniform(-0.4, 0.4)
        fold = rng.uniform(0, 0.12) * (across > 0) * np.exp(-abs(across) * 12)
        levels *= 1 - fold[..., None]
    behind = ndimage.gaussian_filter(place(scribble(rng), rng, shape, 0.7, 1), 2)
    return _photograph(levels * (1 - rng.uniform(0, 0.12) * behind[..., None]), rng)


def held(ink, rng):
    """A thumb holds the page, or a pen lies on it."""
    shape = _shape(rng, 240, 560)
    levels = _paint(_paper(rng), place(ink, rng, shape, rng.uniform(0.3, 0.5), 0.1), _pen(rng))
    y, x = (axis / shape[0] for axis in _axes(rng, shape, 180))
    radius, colour = (0.1, (190, 130, 105)) if rng.random() < 0.5 else (0.03, _pen(rng))
    tip = np.hypot(x, np.minimum(y - 0.36 - radius, 0))
    return _photograph(_paint(levels, tip < radius, colour), rng)


def underlined(ink, rng):
    """A digit on the line of a form."""
    shape = _shape(rng, 100, 300)
    y, x = _axes(rng, shape, 2)
    share = rng.uniform(0.4, 0.6)
    line = _line(y - shape[0] * (share / 2 + rng.uniform(0, 0.1)), rng.uniform(1, 2.5))
    page = _paint(_paper(rng), line * (abs(x) < shape[1] * rng.uniform(0.45, 0.7)), 40)
    return _photograph(_paint(page, place(ink, rng, shape, share, 0), _pen(rng)), rng)


def sudoku(ink, rng):
    """A cell cut widely from a photographed grid, so that its lines run on past the corners."""
    side = int(rng.integers(36, 160))
    shape, lines = (side, side), 0
    for axis in _axes(rng, shape, 3):
        middle, half = side * rng.uniform(-0.07, 0.07), side * rng.uniform(0.36, 0.46)
        for sign in -1, 1:
            width = max(side * rng.choice([0.015, 0.025, 0.06]), 1)
            lines = np.maximum(lines, _line(axis - middle - sign * half, width))
    cover = np.maximum(lines, place(ink, rng, shape, rng.uniform(0.4, 0.52), 0.1))
    return _photograph(_paint(_paper(rng), cover, rng.uniform(10, 90)), rng)


def web_page(ink, rng):
    """A page's drawing canvas, captured with some of the page round it."""
    side = int(rng.integers(150, 400))
    dark = rng.random() < 0.6
    cover = place(ink, rng, (side, side), rng.uniform(0.5, 0.85))
    drawing = np.pad(255 * cover if dark else 255 - 255 * cover, int(rng.integers(1, 5)))
    margins = rng.integers(0, rng.choice([8, side // 3]), (2, 2))
    return _image(np.pad(drawing, margins, constant_values=rng.choice([255, 240, 200])))


def fat(ink, rng):
    cover = place(ink, rng, (200, 200), 0.7, 0.3)
    if ink is not None:
        width = 2 * cover.sum() / np.hypot(*np.gradient(cover)).sum()
        cover = (
            ndimage.distance_transform_edt(cover < 0.5) <= max(rng.uniform(20, 26) - width, 0) / 2
        )
    return _image(255.0 * (cover if rng.random() < 0.5 else 1 - cover))


def tiny(ink, rng):
    cover = place(ink, rng, _shape(rng, 16, 33), rng.uniform(0.7, 1))
    return _image(255 * (cover if rng.random() < 0.5 else 1 - cover))


def compressed(ink, rng):
    small = _image(_written(ink, rng, shape=_shape(rng, 60, 200)))
    return Image.open(io.BytesIO(encode(small, "JPEG", quality=int(rng.integers(8, 30)))))


def blurred(ink, rng):
    """Out of focus, and in poor light."""
    levels = _written(ink, rng) * rng.uniform(0.3, 1)
    blur = len(levels) * rng.uniform(0.005, 0.018)
    return _photograph(ndimage.gaussian_filter(levels, (blur, blur, 0)), rng)


def close_up(ink, rng):
    """A soft photograph on dim paper, cropped to the digit."""
    scale, paper = rng.uniform(0.4, 2), rng.uniform(100, 200) + rng.uniform(-15, 15, 3)
    shape = round(scale * ink.shape[0]), round(scale * max(ink.shape[1], 50))
    levels = _paint(paper, place(ink, rng, shape, rng.uniform(0.9, 1)), paper * 0.35)
    blur = shape[0] * rng.uniform(0.003, 0.015)
    return _photograph(ndimage.gaussian_filter(levels, (blur, blur, 0)), rng)


KINDS = [
    *(canvas, transparent, coloured, tight, photo, shadow, table, card, pencil, chalk, whiteboard),
    *(lined, squared, dotted, cell, boxed, screenshot, specks, corner, notebook, creased, held),
    *(underlined, sudoku, web_page, fat, tiny, compressed, blurred, close_up),
]
EMPTY_KINDS = [
    *(canvas, transparent, photo, shadow, lined, squared, dotted, cell, boxed, sudoku, underlined),
]


def _strokes(lines, rng, shape=(160, 160)):
    image = Image.new("F", shape[::-1])
    width = int(rng.integers(4, 13))
    for points in lines:
        ImageDraw.Draw(image).line([tuple(point) for point in points], 1, width, "curve")
    return np.asarray(image)


def scribble(rng):
    turns = rng.uniform(10, 150, (rng.integers(10, 25), 2))
    return crop(_strokes([ndimage.zoom(turns, (rng.choice([1, 8]), 1))], rng))


def dash(rng):
    return crop(_strokes([[(10, 80), (150, 80 + rng.uniform(-20, 20))]], rng))


def crossed_out(ink, rng):
    """Strike a digit through with a cross, or with a zigzag."""
    cross = [[(0, 0), (1, 1)], [(1, 0), (0, 1)]]
    zigzag = [[(turn % 2, turn / 6) for turn in range(7)]]
    lines = 15 + 130 * np.array(cross if rng.random() < 0.5 else zigzag)
    struck = _strokes(lines + rng.normal(0, 6, lines.shape), rng)
    return crop(np.maximum(place(ink, rng, (160, 160), 0.85, 0), struck))


def pair(first, second, rng):
    height = max(len(first), len(second))
    first, second = (np.pad(ink, ((height - len(ink), 0), (0, 0))) for ink in (first, second))
    return np.hstack([first, np.zeros((height, rng.integers(4, 70)), np.float32), second])


def with_mark(ink, mark, rng):
    """Write "-x", ".x", "x." or "x," where x is the digit, with a pen as broad as its own."""
    height, pen = (
        len(ink),
        round(2 * np.quantile(ndimage.distance_transform_edt(ink)[ink > 0], 0.8)),
    )
    sheet = Image.new("L", (2 * height, round(1.3 * height)))
    draw, row = ImageDraw.Draw(sheet), height * rng.uniform(0.85, 0.97)
    if "-" in mark:
        row, length = height * rng.uniform(0.4, 0.6), height * rng.uniform(0.3, 0.6)
        draw.line([(pen, row), (pen + length, row + length * rng.uniform(-0.15, 0.15))], 255, pen)
    elif "," in mark:
        draw.line([(0.3 * height, row), (0.22 * height, row + 0.25 * height)], 255, pen)
    else:
        draw.circle((height, row), max(pen * rng.uniform(0.6, 1), 0.045 * height), 255)
    left, _, right, _ = sheet.getbbox()
    parts = [
        np.asarray(sheet, np.float32)[:, left:right] / 255,
        np.zeros((sheet.height, round(height * rng.uniform(0.08, 0.5))), np.float32),
        np.pad(ink, ((0, sheet.height - height), (0, 0))),
    ]
    return crop(np.hstack(parts[::-1] if mark[0] == "x" else parts))


def noise(rng):
    shape = (28, 28) if rng.random() < 0.5 else _shape(rng, 28, 300)
    levels = rng.random(shape)
    return _image(255 * (levels if rng.random() < 0.5 else levels.round()))
