"""Separates ink from the paper under it, whatever their colours and the light."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from eigendigits.arrays import Floats, Pixels
from eigendigits.intake.morphology import close, dilate, erode

_FAINTEST = 6  # grey levels between paper and ink


class Ink(NamedTuple):
    depth: Floats
    """How much darker than its paper each pixel is."""
    enclosed: Floats
    """The same, without what may be a shadow or a table that goes on beyond the border."""
    floor: float
    """The depth that the paper's grain does not reach."""


def dark_on_light(picture: Image.Image) -> Pixels:
    """Return the grey plane in which the strokes show best, inverted if they are light."""
    plane = np.asarray(picture.convert("L"))
    dark, light = _stroke_energy(plane), _stroke_energy(~plane)
    for channel in map(np.asarray, picture.split() if _is_coloured(picture) else ()):
        # Luma has the least noise, so a channel must do much better, as blue does for yellow ink.
        energies = _stroke_energy(channel) / 6, _stroke_energy(~channel) / 6
        if max(energies) > max(dark, light):
            plane, (dark, light) = channel, energies
    strokes = (dark - light) / (dark + light + 1e-9)
    return plane if strokes + 0.7 * _lightness(plane) >= 0 else ~plane


def _is_coloured(picture: Image.Image) -> bool:
    if picture.mode == "L":
        return False
    red, green, blue = (np.asarray(band, np.int16) for band in picture.split())
    return bool(max(np.ptp(red - green), np.ptp(blue - green)) > 24)


def _stroke_energy(plane: Pixels) -> float:
    """Sum the cubed depth of narrow dark things, the narrowest counting most. Edges have none."""
    reaches = {max(round(max(plane.shape) * share), 1) for share in (0.02, 0.06, 0.14)}
    energy = 0.0
    for reach in sorted(reaches):
        depth = (close(plane, reach, reach) - plane).astype(np.float32).ravel()
        energy += float((depth * depth) @ depth) / reach**2
    return energy


def _lightness(plane: Pixels) -> float:
    """Place the corners and the median, which are mostly paper, from −1 (darkest) to 1."""
    levels = np.sort(plane, axis=None, kind="stable")
    low, median, high = int(levels[0]), int(levels[len(levels) // 2]), int(levels[-1])
    corners = int(plane[[0, 0, -1, -1], [0, -1, 0, -1]].sum()) / 4
    return (corners + median - low - high) / max(high - low, 1)


def lift_ink(plane: Pixels) -> Ink:
    """Take the paper to be the picture with its narrow dark parts filled in."""
    reach = max(max(plane.shape) // 6, 4)
    paper = erode(dilate(plane, reach, reach), reach, reach)
    levels = np.sort(paper - plane, axis=None, kind="stable")
    low, high = int(levels[len(levels) // 10]), int(levels[len(levels) * 2 // 5])
    # For Gaussian grain these quantiles are σ apart. Filling rides on its peaks, hence the offset.
    grain, offset = high - low, np.float32(high + (high - low) / 4)
    depth, enclosed = paper - plane - offset, close(plane, reach, reach) - plane - offset
    return Ink(depth, enclosed, max(_FAINTEST, min(4.0 * grain, 100)))
