"""Separates ink from the paper under it, whatever their colours and the light.

Strokes are what is narrow and has sharp edges: a table is not narrow, and a shadow is not sharp.
"""

from bisect import bisect_left
from math import ceil, log
from typing import NamedTuple

import numpy as np
from PIL import Image

from eigendigits.arrays import Pixels
from eigendigits.intake.morphology import black_hat, blur, close
from eigendigits.numerics.kernels import kernel

SMALL_VIEW = 64
"""Pixels across that are too few to show grain or shadows."""
_BLUR = 1 / 300  # σ, in picture sides; joins the grains of chalk and pencil, and fades dust
_REACHES = (1 / 64, 1 / 32, 1 / 16, 1 / 8)  # half the widths of stroke to try, in picture sides
_FILLED, _SNUGLY_FILLED = 0.95, 0.8  # of the most edge energy, which a wide enough window reaches
_TINY = 32  # pixels across; so small a picture has no room for shadows
_LEAST_REACH, _TINY_REACH = 1 / 20, 2 / 5  # in picture sides; a tiny one's strokes may be fat
_CLEAN_FLOOR, _GRAINY_FLOOR = 5, 10  # the least depth of ink, in grey levels
_GRAIN_PEAK = 3  # grain is seldom deeper than this many times its median
_VIGNETTE = 0.3  # of the deepest ink: a vignette darkens the border by less
_BETTER_CHANNEL = 8  # times luma's edge energy, as blue has for yellow ink; luma has least noise
_VIVID = 4 * 100**4  # edge energy a pixel of the side, which no channel betters by so much
_PAPER_PRIOR, _DARK_INK_PRIOR = 1.5, 0.3  # log odds of dark ink: on a light ground, and on any
_SAMPLE = 512  # pixels that are enough to tell the shade of the ground
_SURE = 1  # the log odds past which a polarity that explains every edge is not doubted

_RULE_BAND = 6  # the fraction of a cell, at each side, that its lines lie in
_RULE_DEPTH, _RULE_SPAN = 0.08, 0.75  # a line's least share of the contrast, and of the side


class Ink(NamedTuple):
    depth: Pixels
    """How much darker than its paper each pixel is."""
    enclosed: Pixels
    """The same, without what may be a shadow or a table that goes on beyond the border."""
    noise_floor: float
    """The depth that the paper's grain does not reach."""


class _Plane:
    """One grey channel of a picture, taken to be dark ink on light paper."""

    def __init__(self, levels: Pixels) -> None:
        self.levels, self.grain = levels, _median(close(levels, 2, 2) - levels)
        self.noise = 2 * self.grain + 3  # the steepest gradient that grain and rounding make
        self.energies: dict[int, float] = {}
        """By reach, the edge energy of the dark things that a window of that reach fills."""
        self.complete, whole = False, _edges(levels, self.noise)
        """Whether those have nearly all the edges that there are."""
        for reach in sorted({max(round(max(levels.shape) * share), 1) for share in _REACHES}):
            self.energies[reach] = _edges(close(levels, reach, reach) - levels, self.noise)
            if self.energies[reach] > _FILLED * whole:
                self.complete = True
                break
        self.strength = max(energy / reach**1.5 for reach, energy in self.energies.items())


def separate_ink(picture: Image.Image, factor: int = 1, snug: bool = False) -> Ink:
    """Take the paper to be the picture with its strokes filled in, by a window that surely can.

    The picture is shrunk by `factor`. A `snug` window only just can, and so leaves narrow shadows.
    """
    plane = _widened(_best_plane(picture, factor))
    levels, side = plane.levels, max(plane.levels.shape)
    enough = (_SNUGLY_FILLED if snug else _FILLED) * max(plane.energies.values())
    reach = min(reach for reach, energy in plane.energies.items() if energy >= enough) + 1
    if not snug:
        reach = max(2 * reach - 1, int(side * (_TINY_REACH if side <= _TINY else _LEAST_REACH)))
    enclosed = close(levels, reach, reach) - levels
    # Filling rides on the peaks of the grain, so bare paper has some depth too.
    offset = plane.grain and min(_median(enclosed), 2 * plane.grain)
    depth = enclosed = (enclosed - offset) * (enclosed > offset) if offset else enclosed
    if side <= _TINY or _nears_border(enclosed):
        bordering = black_hat(levels, reach)
        gained = (bordering - offset) * (bordering > offset) - enclosed
        least = 0 if side <= _TINY else ceil(_VIGNETTE * (int(bordering.max()) - offset))
        depth = enclosed + gained * (gained >= least)
    noise_floor = max(_GRAIN_PEAK * plane.grain, _GRAINY_FLOOR) if offset else _CLEAN_FLOOR
    return Ink(depth, enclosed, noise_floor)


def _nears_border(depth: Pixels) -> bool:
    """Say whether strong ink comes so near the border that strokes may lie along it."""
    strong, margin = depth > int(depth.max()) // 2, max(depth.shape) // 8
    inner = strong[margin:-margin, margin:-margin]
    return bool(np.count_nonzero(inner) < np.count_nonzero(strong))


def _median(levels: Pixels) -> int:
    """Bisect on the level, since counting vectorises and sorting does not."""
    if 2 * np.count_nonzero(levels) <= levels.size:
        return 0
    half = (levels.size + 1) // 2
    return bisect_left(range(256), half, key=lambda m: int(np.count_nonzero(levels <= m)))


def _best_plane(picture: Image.Image, factor: int) -> _Plane:
    """Choose the channel in which strokes show best. Green is left out: it is most of luma."""
    best = luma = _dark_on_light(_shrunk(picture.convert("L"), factor))
    energy, least = max(luma.energies.values()), _BETTER_CHANNEL * luma.strength
    for band in "RB" if picture.mode != "L" and energy < _VIVID * max(luma.levels.shape) else "":
        # Strokes have no more edge energy than their whole channel, which is quick to measure.
        levels = _shrunk(picture.getchannel(band), factor)
        promising = _edges(levels, luma.noise) > _BETTER_CHANNEL / 2 * energy
        if promising and (plane := _dark_on_light(levels)).strength > max(least, best.strength):
            best = plane
    return best


def _dark_on_light(levels: Pixels) -> _Plane:
    """Invert a channel if its strokes are the lighter part."""
    prior = _PAPER_PRIOR * _lightness(levels) + _DARK_INK_PRIOR
    if prior < _SURE and _is_ruled_round(levels):
        return _Plane(levels)
    likely = _Plane(levels if prior >= 0 else ~levels)
    if likely.complete and abs(prior) > _SURE:
        return likely
    other = _Plane(~likely.levels)
    return likely if log((likely.strength + 1) / (other.strength + 1)) >= -abs(prior) else other


def _is_ruled_round(levels: Pixels) -> bool:
    """Say whether dark lines run along two sides that meet, as they do in a cell of a grid.

    The paper between them and a digit is as narrow as a stroke, and has more edges.
    """
    least = _RULE_DEPTH * (int(levels.max()) - int(levels.min()))

    def is_ruled(side: Pixels) -> bool:
        band = side[: len(side) // _RULE_BAND + 1]
        return bool(
            np.count_nonzero(band[-1] - band.min(axis=0) > least) > _RULE_SPAN * len(side.T)
        )

    return all(is_ruled(view) or is_ruled(view[::-1]) for view in (levels, levels.T))


def _lightness(levels: Pixels) -> float:
    """Place the corners and the median, which are mostly paper, from −1 (darkest) to 1."""
    low, high = int(levels.min()), int(levels.max())
    corners = sum(levels.item(y, x) for y in (0, -1) for x in (0, -1)) / 4
    sample = np.sort(levels.ravel()[:: levels.size // _SAMPLE | 1], kind="stable")
    return (corners + sample.item(len(sample) // 2) - low - high) / max(high - low, 1)


def _widened(plane: _Plane) -> _Plane:
    """Put paper beside a narrow picture: the stem of a tightly cropped 1 may be its whole side."""
    height, width = plane.levels.shape
    if not height / 8 < width < height / 2:
        return plane
    paper = np.quantile(plane.levels, 0.9)
    return _Plane(np.pad(plane.levels, ((0, 0), (width, width)), constant_values=paper))


def _shrunk(band: Image.Image, factor: int) -> Pixels:
    """Unless shrinking has done so, blur it."""
    levels = np.array(band.reduce(factor) if factor > 1 else band)
    if factor > 2 or max(levels.shape) <= SMALL_VIEW:
        return levels
    return blur(levels, _BLUR * max(levels.shape))


@kernel
def _edges(depth: Pixels, least: int) -> float:
    """Return Σ max(|∇depth|² − least², 0)²: one sharp edge outweighs much grain and shading."""
    energy = np.float32(0)
    for y in range(depth.shape[0] - 1):
        for x in range(depth.shape[1] - 1):
            down = np.float32(depth[y + 1, x]) - np.float32(depth[y, x])
            across = np.float32(depth[y, x + 1]) - np.float32(depth[y, x])
            square = down * down + across * across - np.float32(least * least)
            energy += square * square if square > 0 else np.float32(0)
    return float(energy)
