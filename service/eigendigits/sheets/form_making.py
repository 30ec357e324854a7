"""Helps to make a form: writes its first file, and draws its fields for a person to judge."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from eigendigits.arrays import Pixels
from eigendigits.errors import BadValueError, EigenDigitsError
from eigendigits.intake.batches import paginate
from eigendigits.intake.pictures import Pictures
from eigendigits.reading.forms.align import align
from eigendigits.reading.forms.form import Form
from eigendigits.reading.forms.propose import Proposal
from eigendigits.reading.forms.warp import Window
from eigendigits.reading.layouts import NotFoundError
from eigendigits.reading.picture import load_grey

_ZOOM, _FONT_SIZE = 1.4, 17
_COLOURS = "#3451d1", "#c2410c", "#14793c", "#a21caf"  # in turn, so that neighbours differ
_ADVICE = """\
# Rename the fields, and delete those that you do not need. A field may also have:
#   format = "number"      or "digits", a mask such as "999 99", or a date such as "dd/mm/yyyy"
#   min = 0                and max, or sum_of = ["a", "b"], or check_digit = "luhn"
#   candidates = "roster.csv"
#   required = true
"""
_EXAMPLE = """
# No boxes were found. A region is left, top, right and bottom, as shares of the picture:
# [fields.total]
# region = [0.6, 0.8, 0.9, 0.85]
"""


def form_text(picture: str, pages: Sequence[Sequence[Proposal]]) -> str:
    """Return a form file. JSON's strings, numbers and lists are TOML's too."""
    text = f"{_ADVICE}\npicture = {json.dumps(picture, ensure_ascii=False)}\n"
    counts: Counter[str] = Counter()
    for page, proposals in enumerate(pages, 1):
        for one in proposals:
            counts[one.noun] += 1
            keys = {"page": page if len(pages) > 1 else None} | one._asdict()
            text += f"\n[fields.{one.noun}{counts[one.noun]}]\n"
            text += "".join(f"{key} = {json.dumps(each)}\n" for key, each in keys.items() if each)
    return text + _EXAMPLE * (not counts)


def draw_form(form: Form, scan: Path | None = None) -> Image.Image:
    """Return its pages side by side, or as many of a scan's, aligned to them."""
    if scan:
        views = _aligned(form, scan)
    else:
        views = [(n, each.view(_whole(form, n))) for n, each in enumerate(form.templates, 1)]
    pages = [_with_fields(form, page, view) for page, view in views]
    sheet = Image.new("RGB", (sum(p.width for p in pages), max(p.height for p in pages)), "grey")
    for n, picture in enumerate(pages):
        sheet.paste(picture, (sum(p.width for p in pages[:n]), 0))
    return sheet


def _whole(form: Form, page: int) -> Window:
    return form.templates[page - 1].zoomed(_ZOOM)


def _aligned(form: Form, scan: Path) -> list[tuple[int, Pixels]]:
    pages, views = paginate(Pictures([scan]))[0], []
    for n, item in enumerate(pages.items[: len(form.templates)]):
        try:
            found = align(picture := load_grey(item).image, form)
        except EigenDigitsError as error:
            raise error.about(pages.name(n)) from None
        except NotFoundError as error:
            raise BadValueError(f"{pages.name(n)}: {error}") from None
        views.append((found.page, found.warp.view(picture, _whole(form, found.page))))
    return views


def _with_fields(form: Form, page: int, view: Pixels) -> Image.Image:
    draw = ImageDraw.Draw(picture := Image.fromarray(view).convert("RGB"), "RGBA")
    font = ImageFont.load_default(_FONT_SIZE)
    for n, (name, zone) in enumerate(form.on_page(page).items()):
        colour, cells = _COLOURS[n % len(_COLOURS)], _ZOOM * zone.cells.corners.reshape(-1, 4, 2)
        for corners in cells:
            draw.polygon(corners.ravel().tolist(), f"{colour}22", colour, 2)
        left, top = np.maximum(cells[0, 0], (0, _FONT_SIZE)).tolist()
        place = min(left, picture.width - draw.textlength(name, font)), top
        draw.text(place, name, colour, font, "ld", stroke_width=2, stroke_fill="white")
    return picture
