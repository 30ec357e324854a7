"""The shape of a picture and of its pixels once it is upright, by its metadata."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from PIL import ExifTags, Image
from PIL.TiffImagePlugin import IMAGEWIDTH, TiffImageFile

_SIDEWAYS = 5, 6, 7, 8  # the EXIF orientations that exchange width and height
# The ratio of a pixel's sides. Nearer to 1 it is rounding, and past any fax's it is a mistake.
_LEAST_OBLONG, _MOST_OBLONG = 1.02, 5


def upright(size: tuple[int, int], image: Image.Image) -> tuple[int, int]:
    """Return the size that an image was opened with, as it is once the image is turned."""
    is_turned = not isinstance(image, TiffImageFile) and _is_sideways(image)  # Pillow turns those
    return (size[1], size[0]) if is_turned else size


def pixel_aspect(image: Image.Image) -> float:
    """Return an upright pixel's height over its width: about 2 for a fax of 204×98 dpi."""
    exif = _exif(image)
    stated: list[Any] = [(exif.get(ExifTags.Base.XResolution), exif.get(ExifTags.Base.YResolution))]
    if not isinstance(image, TiffImageFile):  # where `info` may be left over from another page
        stated += (image.info.get(key) for key in ("dpi", "jfif_density", "aspect"))
    # Writers fill the fields that they do not know with 72×72 or 1:1, so equal ones say nothing.
    for pair in filter(None, stated):
        with suppress(TypeError, ValueError):
            across, down = map(float, pair)
            coarser, finer = sorted((across, down))
            if _LEAST_OBLONG * coarser < finer <= _MOST_OBLONG * coarser:
                return down / across if _is_sideways(image) else across / down
    return 1


def square_size(image: Image.Image) -> tuple[int, int] | None:
    """Return the upright size at which its pixels would be square, or None if they are."""
    if (aspect := pixel_aspect(image)) == 1:
        return None
    width, height = upright(image.size, image)
    return round(width * max(1 / aspect, 1)), round(height * max(aspect, 1))


def _is_sideways(image: Image.Image) -> bool:
    if isinstance(image, TiffImageFile) and image.tag_v2[IMAGEWIDTH] != image.width:
        return True  # once it is loaded, it has lost its orientation
    return _exif(image).get(ExifTags.Base.Orientation) in _SIDEWAYS


def _exif(image: Image.Image) -> Mapping[int, Any]:
    with suppress(Exception):  # damaged EXIF does not spoil a picture
        return image.getexif()
    return {}
