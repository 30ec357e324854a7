"""Cuts the sudoku photos into cells as a user's script would: outline, warp, nine by nine."""

import csv

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage

from tests.support.samples import Sample

EMPTY = "."
_SIDE = 64  # pixels a cell, in a straightened grid


def straightened(data, chosen=slice(None), kind=""):
    """Return the grids in name order, each with its 81 labels. Only [0::2] may be tuned on."""
    with (data / "sudoku" / "labels.csv").open() as table:
        rows = sorted(csv.DictReader(table), key=lambda row: row["file"])[chosen]
    rows = [row for row in rows if row["file"].startswith(kind)]
    grids = []
    for row in rows:
        with Image.open(data / "sudoku" / row["file"]) as photo:
            photo.info.clear()  # the pixels are upright, whatever an EXIF tag says
            tried = [_square(photo.convert("RGB"), corners) for corners in _outlines(photo)]
        grids.append((max(tried, key=_ruledness), list(row["text"].replace("/", ""))))
    return grids


def cells(grids, side, trim=0.0):
    """Cut each grid evenly, take the share `trim` off each cell's four sides, and resize it."""
    corners = _SIDE * np.array([trim, trim, 1 - trim, 1 - trim])
    boxes = [tuple(corners + _SIDE * np.array([x, y, x, y])) for y in range(9) for x in range(9)]
    cut = [
        grid.resize((side, side), Image.Resampling.BILINEAR, box)
        for grid, _ in grids
        for box in boxes
    ]
    return Sample(cut, np.concatenate([labels for _, labels in grids]))


def boxes(grids, margin, is_thresholded=False):
    """Cut each digit along the bounding box of the largest blob in the middle of its cell."""
    cut, labels, inner = [], [], slice(_SIDE // 9, -(_SIDE // 9))
    for cell, label in zip(*cells(grids, _SIDE), strict=True):
        grey = np.asarray(cell.convert("L"))
        level, inked = cv2.threshold(
            grey[inner, inner], 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU
        )
        _, _, blobs, centres = cv2.connectedComponentsWithStats(inked)
        is_central = abs(centres - len(inked) / 2).max(axis=1) < _SIDE / 5
        blobs = blobs[1:][(is_central & (blobs[:, 2:4].max(axis=1) < 0.9 * len(inked)))[1:]]
        if label != EMPTY and len(blobs):
            left, top, width, height, _ = blobs[blobs[:, 4].argmax()]
            x, y = left + inner.start - margin, top + inner.start - margin
            box = grey[y : y + height + 2 * margin, x : x + width + 2 * margin]
            cut.append(np.uint8(255) * (box > level) if is_thresholded else box)
            labels.append(label)
    return Sample(cut, np.array(labels))


def _outlines(photo):
    """Yield the corners of the largest connected ink, at a gentle threshold and at a firm one."""
    factor = max(photo.size) // 700 + 1
    grey = np.asarray(photo.convert("L").reduce(factor), np.float32)
    levels = ndimage.gaussian_filter(grey + 1, 1) / ndimage.uniform_filter(grey + 1, 15)
    for threshold in 0.97, 0.9:
        regions, _ = ndimage.label(levels < threshold, np.ones((3, 3)))
        y, x = np.nonzero(regions == np.bincount(regions.ravel())[1:].argmax() + 1)
        places = [along.argmin() for along in (x + y, y - x, -x - y, x - y)]
        yield (np.stack([x[places], y[places]], axis=1) + 0.5) * factor


def _square(photo, corners):
    equations, side = [], 9 * _SIDE
    for (u, v), (x, y) in zip([(0, 0), (side, 0), (side, side), (0, side)], corners, strict=True):
        equations += [[u, v, 1, 0, 0, 0, -u * x, -v * x], [0, 0, 0, u, v, 1, -u * y, -v * y]]
    warp = np.linalg.lstsq(equations, corners.ravel())[0]
    return photo.transform((side, side), Image.Transform.PERSPECTIVE, warp, Image.BILINEAR)


def _ruledness(grid):
    """Return how much darker it is where lines should be than just beside them."""
    levels, lines = np.asarray(grid.convert("L")), np.arange(1, 9) * _SIDE
    profile = levels.mean(axis=0) + levels.mean(axis=1)
    return np.sum(profile[lines - 10] + profile[lines + 10] - 2 * profile[lines])
