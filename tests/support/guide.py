"""Composes the files of docs/samples, and draws what is read in them for the README.

python -m tests.support.guide
"""

import numpy as np
from PIL import Image, ImageDraw

import eigendigits
from eigendigits.datasets.spreadsheet import write_rows
from eigendigits.reading.picture import load_grey
from tests.support import forms
from tests.support.data import FIXTURES, ROOT

SAMPLES = ROOT / "docs" / "samples"
ROSTER = sorted(forms.student_numbers(24, np.random.default_rng(0)))
SITTERS = [ROSTER[n] for n in (12, 3, 20, 3)]
_CLUES = "4..6.9..1/.7..2.5../..9...3.6/8.6..4.../.1..9..5./...2..8.7/2.7...1../..3.1..8./9..5.7..4"
PUZZLE = [[cell.strip(".") for cell in row] for row in _CLUES.split("/")]
_COLOURS = {"ok": "#0a7d38", "uncertain": "#c25400"}
_PANEL = 520, 440


def compose():
    with np.load(FIXTURES / "mnist.npz") as mnist:
        hand = forms.Hand(mnist["x_test"], mnist["y_test"])
    rng = np.random.default_rng(3)
    SAMPLES.mkdir(exist_ok=True)
    rows = [(number, "ABC"[n % 3], f"H{n + 1}") for n, number in enumerate(ROSTER)]
    write_rows(SAMPLES / "roster.csv", ["student", "group", "seat"], rows)
    pages = (forms.cover_sheet(number, hand, rng, "joined") for number in SITTERS)
    askew = [page.rotate(rng.uniform(-3, 3), Image.BICUBIC, fillcolor=255) for page in pages]
    (SAMPLES / "exams.pdf").write_bytes(forms.document(askew, quality=35))
    forms.photographed(forms.table(hand, rng, (6, 3)).picture, rng).save(SAMPLES / "table.jpg")
    forms.photographed(forms.ruled(PUZZLE, (64, 64), 42), rng).save(SAMPLES / "sudoku.jpg")


def panel(picture, readings, bounds, size):
    """Fit a part of the picture to a panel, and write each reading at the corner of its place."""
    middle, extent = np.reshape(bounds, (2, 2)).mean(axis=0), np.subtract(bounds[2:], bounds[:2])
    scale = 0.88 * np.divide(_PANEL, extent).min()
    corner = middle - np.divide(_PANEL, 2 * scale)
    box = *corner, *(2 * middle - corner)
    image = picture.convert("RGB").transform(
        _PANEL, Image.EXTENT, box, Image.BICUBIC, fillcolor="white"
    )
    draw = ImageDraw.Draw(image)
    places = [(np.subtract(reading.corners, corner) * scale, reading) for reading in readings]
    for corners, reading in places:
        draw.polygon(
            corners.ravel().tolist(), outline=_COLOURS.get(reading.status, "grey"), width=2
        )
    for corners, reading in places:
        if reading.text:
            text = {
                "xy": tuple(corners[0]),
                "text": reading.text,
                "font": forms.font(size),
                "anchor": "lb" if len(readings) == 1 else "lm",
            }
            tag = np.add(draw.textbbox(**text), (-3, -3, 3, 3)).tolist()
            draw.rounded_rectangle(tag, 3, _COLOURS.get(reading.status, "grey"))
            draw.text(**text, fill="white")
    return image


def illustrate():
    import pypdfium2

    reader = eigendigits.load("numbers@1")
    page = pypdfium2.PdfDocument(SAMPLES / "exams.pdf")[0].render(150 / 72).to_pil()
    row = reader.read(page, boxes=8, candidates=ROSTER)
    panels = {"--boxes 8 --candidates roster.csv": panel(page, [row], (110, 110, 940, 830), 17)}
    for name, options in ("table", {"grid": "auto"}), ("sudoku", {"grid": "9x9", "format": "9"}):
        picture = load_grey(SAMPLES / f"{name}.jpg").image
        table = reader.read(picture, ocr=True, **options)
        title = " ".join(f"--{option} {value}" for option, value in options.items())
        panels[title] = panel(picture, [c for cells in table.cells for c in cells], table.box, 15)
    step = _PANEL[0] + 16
    draw = ImageDraw.Draw(whole := Image.new("RGB", (3 * step + 16, _PANEL[1] + 70), "#f2f2f2"))
    for n, (title, image) in enumerate(panels.items()):
        whole.paste(image, (16 + n * step, 54))
        draw.text((16 + n * step, 14), title, "black", forms.font(25))
    whole.save(ROOT / "docs" / "jobs.jpg", quality=85, subsampling=0)


if __name__ == "__main__":
    compose()
    illustrate()
