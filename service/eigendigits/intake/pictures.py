"""Pictures as callers give them, before any is decoded."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from PIL.Image import Image

from eigendigits.arrays import Array, Pixels, Size, objects_as_list
from eigendigits.errors import BadValueError, EigenDigitsError
from eigendigits.intake.arrays import as_batch, grey_levels
from eigendigits.intake.pages import Page
from eigendigits.intake.strokes import Strokes

Picture: TypeAlias = Pixels | bytes | Path | Image | Page | Strokes | EigenDigitsError
"""Pixels, an image file, a document's page, pen input, or what is known to be wrong with one."""

_NOT_ARRAYS = (str, os.PathLike, bytes, bytearray, Image, Mapping)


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


def picture_or_strokes(pictures: Any, strokes: Any) -> Any:
    """The keyword `strokes` stands for the picture {"strokes": …}."""
    if pictures is not None and strokes is not None:
        raise BadValueError("give either pictures or strokes")
    return pictures if strokes is None else {"strokes": strokes}


def gather(source: Any, size: Size) -> Pictures:
    """Accept an array, a path, a file's bytes, a Pillow image or strokes; or a list of them."""
    if not isinstance(source := objects_as_list(source), np.ndarray):
        if isinstance(source, _NOT_ARRAYS):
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
        if isinstance(source, Mapping):
            return Strokes.parse(source)
        array = _as_array(source)
        pictures = from_array(array, size)
    except EigenDigitsError as error:
        return error
    if not pictures.single:
        return BadValueError(f"has shape {array.shape}, which is a batch; expected one image")
    picture: Picture = pictures.items[0]
    return picture


def _is_picture(item: Any) -> bool:
    return isinstance(item, _NOT_ARRAYS) or (isinstance(item, np.ndarray) and item.ndim > 1)


def _as_array(source: Any) -> Array:
    try:
        return np.asarray(source)
    except ValueError:
        raise BadValueError("has rows of different lengths") from None
