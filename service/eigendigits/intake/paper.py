"""Separates ink from the paper under it, whatever their colours and the light.

Strokes are what is narrow and has sharp edges: a table is not narrow, and a shadow is not sharp.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image

from eigendigits.arrays import Pixels
from eigendigits.intake.morphology import close, dilate, erode
from eigendigits.numerics.kernels import kernel

_REACHES = (1 / 64, 1 / 32, 1 / 16, 1 / 8)  # half the widths of stroke to try, in picture sides
_TINY = 32  # pixels across; so small a picture has no room for shadows


class Ink(NamedTuple):
    depth: Pixels
    """How much darker than its paper each pixel is."""
    enclosed: Pixels
    """The same, without what may be a shadow or a table that goes on beyond the border."""
    floor: float
    """The depth that the paper's grain does not reach."""


class _Reading(NamedTuple):
    """One grey plane of a picture, taken to be dark ink on light paper."""

    plane: Pixels
    grain: int
    edges: dict[int, float]
    """By reach, the edge energy of the dark things that a window of that reach fills."""

    @property
    def strength(self) -> float:
        return float(max(energy / reach**1.5 for reach, energy in self.edges.items()))


def lift_ink(picture: Image.Image, snug: bool = False) -> Ink:
    """Take the paper to be the picture with its strokes filled in, by a window that surely can.

    A `snug` window only just can, so it leaves narrow shadows to the paper too.
    """
    plane, grain, edges = _widened(_best_reading(picture))
    side, enough = max(plane.shape), (0.8 if snug else 0.95) * max(edges.values())
    reach = min(reach for reach, energy in edges.items() if energy >= enough) + 1
    if not snug:
        reach = max(2 * reach - 1, side * 2 // 5 if side <= _TINY else side // 20)
    enclosed = close(plane, reach, reach) - plane
    # Filling rides on the peaks of the grain, so bare paper has some depth too.
    offset = min(_median(enclosed), 2 * grain)
    depth = enclosed = np.maximum(enclosed, offset) - offset
    if side <= _TINY or _nears_border(enclosed):
        bordering = erode(dilate(plane, reach, reach), reach, reach) - plane
        bordering = np.maximum(bordering, offset) - offset
        # A vignette darkens the border too, but less than strokes along it do.
        gained = bordering - np.minimum(enclosed, bordering)
        least = 0 if side <= _TINY else 0.3 * int(bordering.max())
        depth = np.where(gained >= least, bordering, enclosed)
    return Ink(depth, enclosed, max(3 * grain, 10) if offset else 5)


def _median(levels: Pixels) -> int:
    return int(np.bincount(levels.ravel()).cumsum().searchsorted(levels.size / 2))


def _nears_border(depth: Pixels) -> bool:
    """Say whether strong ink comes so near the border that strokes may lie along it."""
    margin = max(depth.shape) // 8
    outer = depth.copy()
    outer[margin:-margin, margin:-margin] = 0
    return bool(outer.max() > 0.5 * depth.max())


def _best_reading(picture: Image.Image) -> _Reading:
    """Choose the channel and the polarity in which strokes show best."""
    luma = np.asarray(picture.convert("L"))
    dark, light = _read(luma), _read(~luma)
    # Luma has the least noise, so a channel must do much better, as blue does for yellow ink.
    best = 8 * max(dark.strength, light.strength)
    for channel in map(np.asarray, picture.split() if picture.mode == "RGB" else ()):
        if np.ptp(channel.astype(np.int16) - luma) > 16:
            both = _read(channel), _read(~channel)
            if (strength := max(reading.strength for reading in both)) > best:
                best, (dark, light) = strength, both
    if _is_cropped_tight(dark.plane) != _is_cropped_tight(light.plane):
        return dark if _is_cropped_tight(dark.plane) else light
    odds = np.log((dark.strength + 1) / (light.strength + 1))
    return dark if odds + 1.5 * _lightness(dark.plane) >= -0.3 else light


def _is_cropped_tight(plane: Pixels) -> bool:
    """Say whether, in a tiny picture, dark ink meets the top and the bottom but no corner.

    Such a character may have more ink than paper, and its holes are as narrow as strokes.
    """
    if max(plane.shape) > _TINY:
        return False
    ends = plane[[0, -1]] < (int(plane.min()) + int(plane.max())) / 2
    return bool(ends.any(axis=1).all() and ends.mean() < 0.7 and not ends[:, [0, -1]].any())


def _widened(reading: _Reading) -> _Reading:
    """Put paper beside a narrow picture: the stem of a tightly cropped 1 may be its whole side."""
    height, width = reading.plane.shape
    if not height < 8 * width < 4 * height:
        return reading
    paper = np.quantile(reading.plane, 0.9)
    return _read(np.pad(reading.plane, ((0, 0), (width, width)), constant_values=paper))


def _read(plane: Pixels) -> _Reading:
    reaches = {max(round(max(plane.shape) * share), 1) for share in _REACHES}
    grain = _median(close(plane, 2, 2) - plane)
    return _Reading(
        plane, grain, {r: _edges(close(plane, r, r) - plane, 2 * grain + 3) for r in reaches}
    )


@kernel
def _edges(depth: Pixels, least: int) -> float:
    """Return Σ max(|∇depth|² − least², 0)²: one sharp edge outweighs much grain and shading."""
    energy = np.float32(0)
    for y in range(len(depth) - 1):
        row, below = depth[y], depth[y + 1]
        for x in range(len(row) - 1):
            down = np.float32(below[x]) - np.float32(row[x])
            across = np.float32(row[x + 1]) - np.float32(row[x])
            square = max(down * down + across * across - np.float32(least * least), np.float32(0))
            energy += square * square
    return float(energy)


def _lightness(plane: Pixels) -> float:
    """Place the corners and the median, which are mostly paper, from −1 (darkest) to 1."""
    levels = np.sort(plane, axis=None, kind="stable")
    low, median, high = int(levels[0]), int(levels[len(levels) // 2]), int(levels[-1])
    corners = sum(int(plane[y, x]) for y in (0, -1) for x in (0, -1)) / 4
    return (corners + median - low - high) / max(high - low, 1)
