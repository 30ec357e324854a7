"""Pictures of numbers, made without the trainer's composer."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from eigendigits.datasets.spreadsheet import write_rows

TINY_READER = {
    "detector": {
        "layers": [
            {"channels": 32, "size": [5, 5], "stride": [2, 2]},
            {"channels": 32, "stride": [2, 2]},
            {"channels": 32},
        ]
    },
    "recognizer": {
        "layers": [
            {"channels": 32, "size": [5, 5], "stride": [2, 2]},
            {"channels": 32, "stride": [4, 2], "size": [4, 3]},
            {"channels": 32, "stride": [4, 1], "size": [4, 3]},
        ]
    },
    "training": {
        "detector_steps": 2,
        "recognizer_steps": 4,
        "teaching_steps": 2,
        "per_character": 20,
        "per_template": 2,
        "calibration_lines": 8,
    },
    "rehearsal": {"per_character": 2},
}


def printed(text, size=32, margin=12, font=None):
    font = font or ImageFont.load_default(size=size)
    left, top, right, bottom = ImageDraw.Draw(Image.new("L", (1, 1))).textbbox((0, 0), text, font)
    image = Image.new("L", (int(right - left) + 2 * margin, int(bottom - top) + 2 * margin), 255)
    ImageDraw.Draw(image).text((margin - left, margin - top), text, 0, font)
    return image


def written(text, images, labels, rng, gaps=(1, 10)):
    """Return dark ink on white, 40 pixels tall, of MNIST-like digits and marks drawn with a pen."""
    canvas, x = Image.new("L", (70 * len(text) + 40, 80)), 16
    draw = ImageDraw.Draw(canvas)
    for character in text:
        if character.isdigit():
            pixels = images[rng.choice(np.flatnonzero(labels.astype(str) == character))]
            digit = Image.fromarray(pixels).resize((56, 56), Image.Resampling.BICUBIC)
            left, _, right, _ = digit.point(lambda level: level > 100).getbbox()
            canvas.paste(255, (x - left, 12 + int(rng.integers(-3, 4))), digit)
            x += right - left
        else:
            points = np.array(_MARKS[character]) + rng.normal(0, 0.7, (2, 2))
            draw.line([(x + 4 + dx, y) for dx, y in points.tolist()], 255, 4)
            draw.circle((x + 4 + points[0, 0], points[0, 1]), 3 if character in ".," else 1, 255)
            x += int(points[:, 0].max()) + 8
        x += int(rng.integers(*gaps))
    return Image.fromarray(255 - np.asarray(canvas)[:, : x + 16])


_MARKS = {
    ".": [(1, 57), (1, 58)],
    ",": [(4, 56), (0, 69)],
    "-": [(0, 41), (18, 40)],
    "/": [(22, 12), (0, 68)],
}


def signed_decimal(rng):
    whole, fraction = rng.integers(10 ** rng.integers(1, 4)), rng.integers(10 ** rng.integers(1, 3))
    return f"{'-' * rng.integers(2)}{whole}{rng.choice(['.', '.', ','])}{fraction}"


def on_page(image, size, place, paper=255):
    page = Image.new("L", size, paper)
    page.paste(image.point(lambda level: level * paper // 255), place)
    return page


def write_numbers(folder, pictures, texts):
    """Make a reader's dataset."""
    folder.mkdir(parents=True)
    names = [f"{n}.png" for n in range(len(pictures))]
    for name, picture in zip(names, pictures, strict=True):
        picture.save(folder / name)
    write_rows(folder / "labels.csv", ["file", "text"], zip(names, texts, strict=True))
    return folder
