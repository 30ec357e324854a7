"""Pictures as text, for a reply or a page that holds its own."""

from base64 import b64encode
from io import BytesIO
from typing import Any, Literal

from PIL import Image


def data_url(image: Image.Image, format: Literal["PNG", "JPEG"], **options: Any) -> str:
    """The options are those of Pillow's encoder."""
    image.save(file := BytesIO(), format, **options)
    return f"data:image/{format.lower()};base64,{b64encode(file.getvalue()).decode()}"
