"""Grey images as PNG files."""

from io import BytesIO

from PIL import Image

from eigendigits.arrays import Pixels
from eigendigits.data_urls import data_url


def to_png(image: Pixels) -> bytes:
    buffer = BytesIO()
    Image.fromarray(image).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def to_data_url(image: Pixels) -> str:
    return data_url(Image.fromarray(image), "PNG", compress_level=1)
