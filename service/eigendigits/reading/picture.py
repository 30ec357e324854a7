"""A picture as the reader takes it: one grey plane, and how that maps to the picture as sent."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from eigendigits.arrays import Floats, Ints, Pixels
from eigendigits.encoding import data_url
from eigendigits.errors import LimitError
from eigendigits.intake.files import decode_image, opaque
from eigendigits.intake.pages import Page
from eigendigits.intake.pictures import Picture
from eigendigits.intake.preprocess import MAX_PIXELS, open_picture
from eigendigits.intake.resolution import upright
from eigendigits.intake.strokes import Strokes
from eigendigits.numerics.kernels import kernel
from eigendigits.reading.fields import Region
from eigendigits.reading.layouts import cell_sizes, rectify
from eigendigits.reading.results import Box, Corners

MAX_ASPECT = 100
PREVIEW_SIDE = 1000
FLAT_SIZE = (28, 28)
"""That of a picture whose pixels are given as one row."""

_LONGEST = 1600  # pixels; a picture twice as large is decoded at half its size
_THUMBNAIL = 128  # pixels along the shorter side, at which channels are compared
_CHANNEL_LEAD = 2.5  # luma has the least noise, so a channel must have edges so much stronger
_LUMA = 0.299, 0.587, 0.114  # of red, green and blue, as in ITU-R 601
_MARGIN = 0.25  # of a cell's shorter side: writing may cross its rules
_RULE = 4  # pixels by which a table's outer rules may lie beyond its box
_QUALITY = 60  # of a preview's JPEG
_BLOCK, _BLOCKS_SIDE = 12, 500  # pixels: the patches in which ink is told from paper, and the view
_INK_RANK, _INK_LEAD = 4, 8  # so many pixels of a patch are ink, by more grey levels than grain has


class Frame(NamedTuple):
    """How the pixels that are read map to those of the picture as it was given."""

    size: tuple[int, int]
    scale: tuple[float, float]
    origin: tuple[float, float]
    columns: Ints | None = None

    def box(self, bounds: Floats) -> Box:
        """Return bounds as a box of at least one pixel, in the picture as given."""
        if self.columns is not None:
            bounds = np.array(bounds, float)
            bounds[::2] = np.interp(bounds[::2], range(len(self.columns)), self.columns)
        (width, height), (across, down) = self.size, self.scale
        left, top, right, bottom = map(round, (bounds * (self.scale * 2)).tolist())
        left, top = min(max(left, 0), width - 1), min(max(top, 0), height - 1)
        right, bottom = min(max(right, left + 1), width), min(max(bottom, top + 1), height)
        x, y = int(self.origin[0] * across), int(self.origin[1] * down)
        return left + x, top + y, right + x, bottom + y

    def points(self, points: Floats) -> list[tuple[int, int]]:
        """Return points in the picture as given."""
        return [(round(x), round(y)) for x, y in ((points + self.origin) * self.scale).tolist()]


class Grey(NamedTuple):
    image: Image.Image
    scale: tuple[float, float] = (1, 1)
    """How many pixels of the picture as it was given make one of this, across and down."""
    origin: tuple[float, float] = (0, 0)
    """Where it starts, in its own pixels, if it is a part of the picture or drawn from strokes."""
    is_drawn: bool = False
    """Whether it is pen input."""
    columns: Ints | None = None
    """If its line has been spaced out, the column that each was before."""

    @property
    def size(self) -> tuple[int, int]:
        """In pixels of the picture as given."""
        width, height = self.image.width * self.scale[0], self.image.height * self.scale[1]
        return max(round(width), 1), max(round(height), 1)

    @property
    def frame(self) -> Frame:
        return Frame(self.size, self.scale, self.origin, self.columns)

    def within(self, region: Region | None) -> "Grey":
        if not region:
            return self
        sides = np.multiply(region, self.image.size * 2)
        (left, top), (right, bottom) = map(int, sides[:2]), map(math.ceil, sides[2:])
        origin = self.origin[0] + left, self.origin[1] + top
        return self._replace(image=self.image.crop((left, top, right, bottom)), origin=origin)

    def without(self, box: Box) -> "Grey":
        """Paint over a box, in the picture as given, with the usual grey of what is in it."""
        bounds = (
            np.divide(box, self.scale * 2) - self.origin * 2 + np.multiply(_RULE, [-1, -1, 1, 1])
        )
        left, top, right, bottom = bounds.clip(0, self.image.size * 2).astype(int).tolist()
        pixels = np.array(self.image)
        pixels[top:bottom, left:right] = np.median(pixels[top:bottom, left:right])
        return self._replace(image=Image.fromarray(pixels))

    def cut_out(self, corners: Corners) -> Image.Image:
        """Return a cell or a row of boxes the right way up, for a person to see."""
        quad = np.divide(corners, self.scale)
        width, height = (round(side) + 1 for side in cell_sizes(quad).tolist())
        return rectify(self.image, quad, (width, height), round(_MARGIN * min(width, height)))

    def preview(self) -> str:
        """Return a small JPEG, as a data URL. It has the shape of `size`, so boxes fit on it."""
        zoom = min(PREVIEW_SIDE / max(self.size), 1)
        width, height = (max(round(side * zoom), 1) for side in self.size)
        return data_url(self.image.resize((width, height), reducing_gap=2), quality=_QUALITY)


def load_grey(picture: Picture, max_pixels: int = MAX_PIXELS) -> Grey:
    opened = open_picture(picture, max_pixels)
    if isinstance(picture, Strokes):
        return Grey(opened, (picture.scale, picture.scale), picture.origin, is_drawn=True)
    if max(size := opened.size) > MAX_ASPECT * max(min(size), 1):
        raise LimitError(f"is too long and thin to read; the limit is {MAX_ASPECT} to 1")
    image = decode_image(opened, _LONGEST, own=opened is not picture, square=True)
    width, height = (
        picture.check(max_pixels) if isinstance(picture, Page) else upright(size, opened)
    )
    return Grey(grey_plane(opaque(image)), (width / image.width, height / image.height))


def grey_plane(picture: Image.Image) -> Image.Image:
    """Return the luma, or a colour channel in which the strokes show far better, as yellow does."""
    if picture.mode == "L":
        return picture
    small = picture.reduce(max(min(picture.size) // _THUMBNAIL, 1))
    luma, *channels = _edge_strengths(np.asarray(small))
    if (best := max(channels)) > _CHANNEL_LEAD * luma:
        return picture.getchannel(channels.index(best))
    return picture.convert("L")


def has_light_ink(picture: Image.Image) -> bool:
    """Say whether a picture's fine detail is lighter than what surrounds it, as chalk is."""
    small = picture.reduce(max(max(picture.size) // _BLOCKS_SIDE, 1))
    rows, columns = small.height // _BLOCK, small.width // _BLOCK
    whole = np.asarray(small)[: rows * _BLOCK, : columns * _BLOCK]
    blocks = whole.reshape(rows, _BLOCK, columns, _BLOCK).swapaxes(1, 2).reshape(-1, _BLOCK**2)
    ranks = [_INK_RANK, _BLOCK**2 // 2, -1 - _INK_RANK]
    darker, lighter = np.diff(np.sort(blocks, kind="stable")[:, ranks].astype(int)).T
    return bool(
        (lighter > 2 * darker + _INK_LEAD).sum() > 2 * (darker > 2 * lighter + _INK_LEAD).sum()
    )


@kernel
def _edge_strengths(pixels: Pixels) -> tuple[float, float, float, float]:
    """Return for luma, red, green and blue the 4-norm of the differences along the rows.

    In it a few sharp edges outweigh much grain.
    """
    luma = red = green = blue = 0.0
    for y in range(pixels.shape[0]):
        for x in range(2, pixels.shape[1]):
            r = float(pixels[y, x, 0]) - pixels[y, x - 2, 0]
            g = float(pixels[y, x, 1]) - pixels[y, x - 2, 1]
            b = float(pixels[y, x, 2]) - pixels[y, x - 2, 2]
            luma += (_LUMA[0] * r + _LUMA[1] * g + _LUMA[2] * b) ** 4
            red, green, blue = red + r**4, green + g**4, blue + b**4
    return luma ** (1 / 4), red ** (1 / 4), green ** (1 / 4), blue ** (1 / 4)
