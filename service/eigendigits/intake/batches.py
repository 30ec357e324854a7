"""Makes each page of a document a picture of its batch."""

from pathlib import Path

from eigendigits.errors import EigenDigitsError
from eigendigits.intake.pages import Page, list_pages
from eigendigits.intake.pictures import Picture, Pictures


def paginate(
    pictures: Pictures, every: int = 1, most: int | None = None
) -> tuple[Pictures, list[int]]:
    """Put the first of each `every` pages in place of a document. Stop once past `most`.

    Also return which of the given pictures each came from.
    """
    items: list[Picture] = []
    names, origins = [], []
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
        for page in pages[::every] if pages else [item]:
            items.append(page)
            names.append(f"page {page.number} of {name}" if isinstance(page, Page) else name)
            origins.append(index)
        if most and len(items) > most:
            break
    return Pictures(items, pictures.single and not isinstance(items[0], Page), names), origins
