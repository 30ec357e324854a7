"""Grey images as PNG files."""

from base64 import b64encode
from io import BytesIO

from PIL import Image

from eigendigits.arrays import Pixels


def to_png(image: Pixels) -> bytes:
    buffer = BytesIO()
    Image.fromarray(image).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def to_data_url(image: Pixels) -> str:
    return "data:image/png;base64," + b64encode(to_png(image)).decode()
