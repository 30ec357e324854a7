"""Makes each page of a document a picture of its batch."""

from pathlib import Path

import numpy as np

from eigendigits.errors import BadValueError, EigenDigitsError
from eigendigits.intake.pages import list_pages
from eigendigits.intake.pictures import Picture, Pictures


class Paged(Pictures):
    origins: list[tuple[int, int | None]]
    """For each picture, which of the given ones it came from, and its page there, from 1."""


def paginate(pictures: Pictures, every: int = 1, most: int | None = None) -> Paged:
    """Put the first of each `every` pages in place of a document. Stop once past `most`."""
    if not isinstance(every, int | np.integer) or every < 1:
        raise BadValueError(f"every is {every!r}; expected a whole number from 1")
    items: list[Picture] = []
    names: list[str] = []
    origins: list[tuple[int, int | None]] = []
    for index, item in enumerate(pictures.items):
        name, pages = pictures.name(index), None
        try:
            if isinstance(item, Path) and item.is_fifo():  # which can be read only once
                item = item.read_bytes()
            pages = list_pages(item) if isinstance(item, bytes | Path) else None
            is_document = pages is not None
        except EigenDigitsError as error:
            item, is_document = error.anew(), True
        if is_document and pictures.names is None and isinstance(pictures.items[index], bytes):
            name = "the document" if pictures.single else f"the document at index {index}"
        numbered = [(None, item)] if pages is None else list(enumerate(pages, 1))[::every]
        for number, picture in numbered:
            items.append(picture)
            names.append(f"page {number} of {name}" if number else name)
            origins.append((index, number))
        if most and len(items) > most:
            break
    paged = Paged(items, pictures.single and origins[0][1] is None, names)
    paged.origins = origins
    return paged
