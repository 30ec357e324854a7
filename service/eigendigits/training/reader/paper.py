"""What lies under and round writing, and what a camera or scanner does to it all."""

from io import BytesIO

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

from eigendigits.arrays import Floats, Pixels, Size, to_pixels
from eigendigits.encoding import to_file
from eigendigits.training.reader.strokes import dashed, polyline

_FAR = 60  # digit heights: beyond any picture


def printed_lines(outline: Floats, boxes: Floats, rng: Generator) -> list[Floats]:
    """Return the strokes of a form or notebook round writing, whose characters have these boxes."""
    left, right, lines = outline[0], outline[2], []
    radius, darkness = min(rng.lognormal(np.log(0.024), 0.6), 0.1), rng.uniform(0.2, 1.3)

    def across(y: float, start: float = -_FAR, stop: float = _FAR, strength: float = 1) -> None:
        lines.append(polyline(np.array([(start, y), (stop, y)]), radius, darkness * strength))

    def down(x: float, start: float = -_FAR, stop: float = _FAR, strength: float = 1) -> None:
        lines.append(polyline(np.array([(x, start), (x, stop)]), radius, darkness * strength))

    chance = rng.random(5)
    if chance[0] < 0.25:  # the line to write on
        across(rng.normal(0.6, 0.14), *(left - rng.exponential(3), right + rng.exponential(3)))
        if rng.random() < 0.15:
            lines[-1] = dashed(lines[-1], rng.uniform(0.12, 0.35), max(rng.uniform(-0.6, 0.7), 0))
    if chance[1] < 0.1:  # lined or squared paper
        pitch, squared, radius = rng.uniform(0.45, 2.5), rng.random() < 0.5, min(radius, 0.025)
        for place in (np.arange(-8, 16) + rng.random()) * pitch:
            across(place, strength=0.5)
            if squared:
                down(place + left, strength=0.5)
    elif chance[1] < 0.26:  # a box or cell, whole or cut, or a row of them
        top, bottom = -0.5 - rng.uniform(0, 0.7), 0.45 + rng.uniform(0, 0.7)
        start, stop = left - rng.uniform(0.02, 1.2), right + rng.uniform(0.02, 1.2)
        beyond = _FAR * (rng.random() < 0.5)
        for y in top, bottom:
            across(y, start - beyond, stop + beyond)
        for x in start, stop:
            down(x, top - beyond, bottom + beyond)
        gaps = boxes[1:, 0] - boxes[:-1, 2]
        if len(gaps) and gaps.min() > 0.12:
            for x in boxes[1:, 0] - gaps * rng.uniform(0.3, 0.7, len(gaps)):
                down(x, top if chance[2] < 0.7 else bottom - 0.4, bottom)
    if chance[3] < 0.1:  # a margin, or a column's side
        for x in left - 0.1 - rng.exponential(1), right + 0.1 + rng.exponential(1):
            down(x, strength=rng.random())
    if chance[4] < 0.06:
        across(-rng.uniform(0.55, 1.2))
    return lines


def specks(size: Size, height: float, rng: Generator) -> Floats:
    """Return dust and small blots, as strokes in pixels."""
    count = int(rng.exponential(size[0] * size[1] / height**2 / 2)) + 1
    places = rng.random((count, 2)) * size[::-1]
    ends = places + rng.normal(0, 0.015 * height, (count, 2))
    radii, darkness = rng.uniform(0.005, 0.028, count) * height, rng.uniform(0.2, 0.9, count)
    return np.column_stack([places, ends, radii, darkness])


def pattern(size: Size, height: float, rng: Generator) -> Floats:
    """Return a security print, 0..1: families of wavy lines, which two together make a mesh."""
    y, x = np.arange(size[0], dtype=np.float32)[:, None], np.arange(size[1], dtype=np.float32)
    total = np.zeros(size, np.float32)
    for _ in range(rng.integers(1, 3)):
        period = max(rng.lognormal(np.log(0.19), 0.45) * height, 2.3)
        angle = rng.normal(0, 0.15) if rng.random() < 0.5 else rng.uniform(0, np.pi)
        rates = (rng.lognormal(0, 0.9, 2) * 1.5 / height).tolist()
        sways = [rng.uniform(0, 0.6) / rate for rate in rates]
        along = float(np.sin(angle)) * x + sways[0] * np.sin(rates[0] * x + rng.uniform(0, 7))
        down = float(np.cos(angle)) * y + sways[1] / 3 * np.sin(rates[1] * y + rng.uniform(0, 7))
        wave = (1 + np.sin((along + down) * float(2 * np.pi / period))) / 2
        total += wave if period < 4 else wave * wave * wave
    return total


def cloud(size: Size, scale: float, rng: Generator) -> Floats:
    """Return smooth noise of about unit strength, whose blotches are `scale` pixels across."""
    coarse = rng.standard_normal([int(side / scale) + 2 for side in size], np.float32)
    return np.asarray(Image.fromarray(coarse).resize(size[::-1], Image.Resampling.BILINEAR))


def surroundings(size: Size, box: Floats, height: float, rng: Generator) -> Floats:
    """Return 0 on the paper round a box, and 1 beyond: past one edge or four, or outside a disc."""
    turn, margin = rng.normal(0, 0.09), rng.lognormal(-0.2, 0.8) * height
    shape, past = rng.random(), np.full(size, -np.inf, np.float32)
    if shape < 0.12:
        radii = (box[2:] - box[:2]) * 0.71 + margin / 2
        y, x = np.ogrid[: size[0], : size[1]]
        across, down = x - (box[0] + box[2]) / 2, y - (box[1] + box[3]) / 2
        past = (np.hypot(across / radii[0], down / radii[1]) - 1) * radii.min()
    for side in range(4) if shape > 0.5 else [rng.integers(4)] * (shape >= 0.12):
        cos, sin = float(np.cos(side * np.pi / 2 + turn)), float(np.sin(side * np.pi / 2 + turn))
        start = max(cos * box[0], cos * box[2]) + max(sin * box[1], sin * box[3])
        edge = float(start + margin * rng.uniform(0.3, 1.7))
        past = np.maximum(past, _distance(size, cos, sin) - edge)
    band = rng.uniform(0.1, 1.5) * height if rng.random() < 0.25 else np.inf
    beyond: Floats = np.minimum(past, band - past).clip(0, 1)
    return beyond


def page_edge(rng: Generator) -> Pixels:
    """Return a few pixels of a page, with the dark beyond its edge, its gutter and its margin."""
    rows, columns, zoom = int(rng.integers(7, 40)), int(rng.integers(7, 40)), 6
    white, profile = rng.uniform(150, 255), np.ones(zoom * columns, np.float32)
    edge = int(len(profile) * rng.uniform(0.08, 0.6))
    profile[:edge] = rng.uniform(0, 0.35)
    for _ in range(rng.integers(5)):
        near = (
            edge + rng.exponential(1.5 * zoom)
            if rng.random() < 0.6
            else rng.uniform(0, len(profile))
        )
        profile[int(near) : int(near + 1 + rng.exponential(0.5 * zoom))] *= rng.uniform(0.2, 0.95)
    shifts = (np.arange(zoom * rows) * rng.normal(0, 0.02)).astype(int)[:, None]
    levels = profile[(np.arange(len(profile)) + shifts).clip(0, len(profile) - 1)]
    for row in rng.integers(len(levels), size=rng.integers(4)):
        levels[row : row + rng.integers(1, 4)] *= rng.uniform(0.3, 0.95)
    levels *= 1 + rng.uniform(0, 0.03) * cloud(levels.shape, 2 * zoom, rng)
    small = white * levels.reshape(rows, zoom, columns, zoom).mean(axis=(1, 3))
    return to_pixels(small[:, :: rng.choice([1, -1])])


def intruder(box: Floats, height: float, rng: Generator) -> Floats:
    """Return a finger or a pen that reaches in from far off, as a stroke in pixels."""
    angle, radius = rng.uniform(0, 2 * np.pi), rng.uniform(0.1, 0.5) * height
    direction, halves = np.array([np.cos(angle), np.sin(angle)]), (box[2:] - box[:2]) / 2
    reach = (halves / (abs(direction) + 1e-9)).min() + radius + rng.uniform(0.4, 2) * height
    tip = box[:2] + halves + reach * direction
    return polyline(np.array([tip, tip + 30 * height * direction]), radius, rng.uniform(0.3, 1.2))


def spotlight(size: Size, rng: Generator) -> Floats:
    """Return the share of the light that a lens's vignette or a lamp's pool leaves."""
    y, x = (np.linspace(-1, 1, side, dtype=np.float32) + rng.normal(0, 0.4) for side in size)
    light: Floats = 1 / (1 + rng.uniform(0.05, 0.4) * (y[:, None] ** 2 + x**2))
    return light


def shadow(size: Size, height: float, rng: Generator) -> Floats:
    """Return the share of the light that an edge's or a finger's shadow leaves."""
    angle = rng.uniform(0, 2 * np.pi)
    distance = _distance(size, float(np.cos(angle)), float(np.sin(angle)))
    distance = distance - distance.flat[rng.integers(distance.size)]
    if rng.random() < 0.3:
        distance = rng.uniform(0.3, 1.5) * height - abs(distance)
    light: Floats = 1 - rng.uniform(0.05, 0.28) * (
        1 + np.tanh(distance / (rng.uniform(0.03, 0.5) * height))
    )
    return light


def photograph(
    levels: Floats, height: float, contrast: float, defocus: float, rng: Generator
) -> Pixels:
    """Blur, add noise, and sometimes compress. `defocus` is more blur, in digit heights."""
    if (chance := rng.random()) < 0.8 or defocus:
        blur = rng.uniform(0.035, 0.07) if chance < 0.14 else rng.uniform(0.01, 0.035)
        down, across = height * max(blur, defocus) * rng.lognormal(0, 0.2, 2)
        contrast *= min(0.06 / max(defocus, 0.01), 1)
        levels = np.asarray(cv2.GaussianBlur(levels, (0, 0), across, sigmaY=down))
    if rng.random() < 0.8:
        grain = rng.random(levels.shape, np.float32) - np.float32(0.5)
        levels = levels + grain * min(rng.exponential(0.07), 0.3) * contrast
    pixels = to_pixels(levels)
    if rng.random() < 0.15:
        quality = int(rng.integers(max(15, int(60 - 2 * height)), 85))
        pixels = np.asarray(Image.open(BytesIO(to_file(pixels, quality))))
    return pixels


def _distance(size: Size, cos: float, sin: float) -> Floats:
    y, x = np.arange(size[0], dtype=np.float32)[:, None], np.arange(size[1], dtype=np.float32)
    return cos * x + sin * y
