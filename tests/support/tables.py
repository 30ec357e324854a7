"""Composed tables of the kinds that offices print, and tables and lists without rules."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from tests.support.forms import font, measurement

KINDS = "dark rows", "merged cells", "dotted rules", "thick rules", "low heading", "sixes and nines"
PAPERS = "plain", "lined", "squared"

_HEADINGS = "Amount", "Total", "Weight", "Price", "Left", "Right", "Middle", "Count", "Balance"


class Table(NamedTuple):
    picture: Image.Image
    cells: list[list[str]]
    """A merged cell's text is in its first place, and "" in the others."""
    spans: dict[tuple[int, int], tuple[int, int]]


def printed(kind, hand, rng, shape=None):
    """A ruled table with one difficulty. Half are filled in by hand."""
    rows, columns = shape or (int(rng.integers(4, 9)), int(rng.integers(3, 6)))
    cells = [[measurement(rng).lstrip("-") for _ in range(columns)] for _ in range(rows)]
    pitch = rng.uniform(50, 76)
    heights, spans, dark = np.full(rows, pitch), {}, []
    if kind == "sixes and nines":
        cells = [
            [str(rng.choice([6, 8, 9])).join(rng.choice(list("689"), 2)) for _ in r] for r in cells
        ]
    if kind in ("low heading", "sixes and nines") or rng.random() < 0.3:
        cells[0] = list(map(str, rng.choice(_HEADINGS, columns, replace=False)))
    if kind == "low heading":
        heights[0] *= rng.uniform(0.35, 0.55)
    if kind == "dark rows":
        dark = [[0], [rows - 1], [rows - 2, rows - 1], [2], range(1, rows, 2)][rng.integers(5)]
    if kind == "merged cells":
        tall, wide = [(1, 2), (1, 2), (1, 3), (2, 1), (2, 2)][rng.integers(5)]
        row, column = int(rng.integers(1, rows - tall + 1)), int(rng.integers(columns - wide + 1))
        for down, across in np.ndindex(tall, wide):
            cells[row + down][column + across] = ""
        cells[row][column], spans[row, column] = str(rng.integers(1000, 10000)), (tall, wide)

    x = 90 + np.append(0, pitch * rng.uniform(2.4, 3.4, columns)).cumsum()
    y = 90 + np.append(0, heights).cumsum()
    draw = ImageDraw.Draw(page := Image.new("L", (int(x[-1]) + 90, int(y[-1]) + 90), 255))
    fill, shade, pen = int(rng.uniform(0, 110)), int(rng.uniform(0, 90)), int(rng.integers(1, 4))
    for row in dark:
        draw.rectangle([x[0], y[row], x[-1], y[row + 1]], fill)
    if kind == "low heading":
        draw.rectangle([x[0], y[0], x[-1], y[1]], int(rng.uniform(170, 255)))
    if kind == "dark rows":
        shade = rng.choice([fill + 100, 20]).item()
    for level, along, across in (True, x, y), (False, y, x):
        for n, place in enumerate(across):
            is_thick = kind == "thick rules" and (n in (0, len(across) - 1) or (level and n == 1))
            ends = np.array([(along[0], place), (along[-1], place)])[:, :: 1 if level else -1]
            if kind == "dotted rules":
                for dot in np.linspace(*ends, int(np.ptp(along) / (4 + 2 * pen))):
                    draw.circle(tuple(dot), 0.7 + pen / 3, shade)
            else:
                draw.line(
                    ends.ravel().tolist(), shade, int(rng.integers(7, 16)) if is_thick else pen
                )
    for (row, column), (tall, wide) in spans.items():
        inside = x[column], y[row], x[column + wide], y[row + tall]
        draw.rectangle(np.add(inside, np.array([1, 1, -1, -1]) * (pen // 2 + 1)).tolist(), 255)

    by_hand = rng.random() < 0.5 and kind != "sixes and nines"
    for (row, column), text in np.ndenumerate(np.array(cells, object)):
        tall, wide = spans.get((row, column), (1, 1))
        middle = np.array([x[column] + x[column + wide], y[row] + y[row + tall]]) / 2
        if text[:1].isdigit() and by_hand and row not in dark:
            room = 0.8 * (x[column + 1] - x[column])
            hand.write(page, text, middle + rng.normal(0, 2, 2), 0.5 * pitch, rng, room)
        else:
            size = round(min(0.5 * pitch, 0.75 * heights[row]))
            draw.text(tuple(middle), text, 255 * (row in dark), font(size), "mm")
    return Table(page, cells, spans)


def unruled(paper, hand, rng, shape):
    """Numbers in rows and columns, written on the lines of the paper if it has any."""
    rows, columns = shape
    pitch, style = rng.uniform(48, 70), rng.integers(3)
    cells = [[_number(style, rng) for _ in range(columns)] for _ in range(rows)]
    for row in cells[1:-1] if columns > 2 else ():
        row[rng.integers(columns)] *= rng.random() > 0.3
    height = pitch * rng.uniform(0.48, 0.66)
    widths = [max(len(row[n]) for row in cells) * 0.85 * height for n in range(columns)]
    x = 190 + np.append(0, widths + height * rng.uniform(1.5, 4, columns)).cumsum()
    step = 1 + (rng.random() < 0.2)
    size = max(int(x[-1]) + 100, 800), int(max(pitch * (step * rows + 6), 800))
    draw = ImageDraw.Draw(page := Image.new("L", size, 255))
    tint, pen = int(rng.uniform(140, 215)), int(rng.integers(1, 3))
    for place in np.arange(0, max(size), pitch / (1 + (paper == "squared"))):
        if paper != "plain":
            draw.line([(0, place), (size[0], place)], tint, pen)
        if paper == "squared":
            draw.line([(place, 0), (place, size[1])], tint, pen)
    if paper == "lined":
        draw.line([(130, 0), (130, size[1])], tint - 30, 2)

    shade, alignment = int(rng.uniform(10, 80)), rng.choice([0, 0.5, 1])
    for (row, column), text in np.ndenumerate(np.array(cells, object)):
        width = 0.85 * height * len(text)
        middle = x[column] + alignment * (widths[column] - width) + width / 2
        place = np.array([middle, pitch * (4 + step * row) - 0.58 * height])
        if text:
            place += height * rng.normal(0, [0.25, 0.06])
            hand.write(page, text, place, height, rng, 1.1 * width, shade)
    return Table(page, cells, {})


def _number(style, rng):
    whole = str(int(10 ** rng.uniform(0.3, 4)))
    return [whole, measurement(rng), f"{rng.uniform(1, 200):.2f}"][style]
