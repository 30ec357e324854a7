"""Pictures as files and as text, for a reply or a page that holds its own."""

from base64 import b64encode
from io import BytesIO

from PIL import Image

from eigendigits.arrays import Pixels


def to_file(picture: Pixels | Image.Image, quality: int | None = None) -> bytes:
    """Return a PNG or, given a quality, a JPEG."""
    image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
    image.save(file := BytesIO(), "JPEG" if quality else "PNG", quality=quality, compress_level=1)
    return file.getvalue()


def data_url(picture: Pixels | Image.Image, quality: int | None = None) -> str:
    content = b64encode(to_file(picture, quality)).decode()
    return f"data:image/{'jpeg' if quality else 'png'};base64,{content}"
