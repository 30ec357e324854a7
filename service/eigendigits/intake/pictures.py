"""Pictures as callers give them, before any is decoded."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from PIL.Image import Image

from eigendigits.arrays import Array, Pixels, Size, objects_as_list
from eigendigits.errors import BadValueError, EigenDigitsError
from eigendigits.intake.arrays import as_batch, grey_levels
from eigendigits.intake.pages import Page

Picture: TypeAlias = Pixels | bytes | Path | Image | Page | EigenDigitsError
"""Pixels, an image file, a document's page, or what is already known to be wrong with one."""

_FILES = (str, os.PathLike, bytes, bytearray, Image)


class Pictures(NamedTuple):
    items: Pixels | Sequence[Picture]
    single: bool = False
    """Whether the caller gave one image, and so expects one answer."""
    names: Sequence[str] | None = None
    first: int = 0
    """Where its items begin in the whole batch, if it is a slice. Errors count from there."""

    def blame(self, index: int, error: EigenDigitsError) -> EigenDigitsError:
        """Complete an error with the name of the picture that it is about."""
        return error.about(self.name(index), None if self.single else self.first + index)

    def name(self, index: int) -> str:
        if self.names is not None:
            return self.names[self.first + index]
        if isinstance(item := self.items[index], Path):
            return str(item)
        return "image" if self.single else f"images[{self.first + index}]"


def gather(source: Any, size: Size) -> Pictures:
    """Accept an array, a path, a file's bytes or a Pillow image; or a list or column of them."""
    if not isinstance(source := objects_as_list(source), np.ndarray):
        if isinstance(source, _FILES):
            return Pictures([one_picture(source, size)], single=True)
        if isinstance(source, list | tuple) and any(map(_is_picture, source)):
            return Pictures([one_picture(item, size) for item in source])
    try:
        return from_array(_as_array(source), size)
    except EigenDigitsError as error:
        raise error.about("the array") from None


def from_array(array: Array, size: Size) -> Pictures:
    batch, single = as_batch(array, size)
    levels, faults = grey_levels(batch)
    if faults:
        return Pictures([faults.get(n, image) for n, image in enumerate(levels)], single)
    return Pictures(levels, single)


def one_picture(source: Any, size: Size) -> Picture:
    """Accept what must be a single image. A fault is returned, since the rest may still be read."""
    if isinstance(source, str | os.PathLike):
        return Path(source)
    if isinstance(source, bytes | bytearray):
        return bytes(source)
    if isinstance(source, Image):
        return source
    try:
        array = _as_array(source)
        pictures = from_array(array, size)
    except EigenDigitsError as error:
        return error
    if not pictures.single:
        return BadValueError(f"has shape {array.shape}, which is a batch; expected one image")
    picture: Picture = pictures.items[0]
    return picture


def _is_picture(item: Any) -> bool:
    return isinstance(item, _FILES) or (isinstance(item, np.ndarray) and item.ndim > 1)


def _as_array(source: Any) -> Array:
    try:
        return np.asarray(source)
    except ValueError:
        raise BadValueError("has rows of different lengths") from None
