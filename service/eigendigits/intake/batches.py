"""Makes each page of a document a picture of its batch."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

from eigendigits.errors import BadValueError, EigenDigitsError, LimitError, UnknownFormatError
from eigendigits.intake.pages import Page, list_pages
from eigendigits.intake.pictures import Picture, Pictures

_RANGE = re.compile(r" *([1-9][0-9]{0,8}) *(?:([-–]) *([1-9][0-9]{0,8})? *)?")
_MOST_RANGES = 1000


class PageRanges(tuple[tuple[int, int | None], ...]):
    """The first and last page of each, from 1. None stands for the document's last."""

    @classmethod
    def parse(cls, given: object) -> Self:
        """Take a text such as "1-3,7,10-", a number, or numbers."""
        listed = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        text = ",".join(map(str, listed))
        parts = [_RANGE.fullmatch(part) for part in text.split(",")]
        ranges = [
            (int(m[1]), int(m[3]) if m[3] else None if m[2] else int(m[1])) for m in parts if m
        ]
        if len(ranges) < len(parts) or any(last and last < first for first, last in ranges):
            raise BadValueError(
                f"pages is {text[:40]!r}; expected pages from 1, such as 1-3,7 or 5- for the rest"
            )
        if len(ranges) > _MOST_RANGES:
            raise LimitError(f"pages has more than {_MOST_RANGES:,} parts, which is the limit")
        return cls(ranges)

    def choose(self, pages: Sequence[Picture], every: int) -> list[Picture]:
        """A range may run past the last page, but one that begins there adds an error."""
        numbers = {n for first, last in self for n in range(len(pages))[first - 1 : last]}
        chosen = [pages[n] for n in sorted(numbers)[::every]]
        if beyond := [first for first, _ in self if first > len(pages)]:
            count = f"{len(pages):,} page{'s' * (len(pages) > 1)}"
            chosen.append(BadValueError(f"has {count}, so it has no page {min(beyond)}"))
        return chosen


def paginate(
    pictures: Pictures, every: int = 1, most: int | None = None, wanted: PageRanges | None = None
) -> tuple[Pictures, list[int]]:
    """Put the first of each `every` wanted pages in place of a document.

    Stop once past `most`. Also return which of the given pictures each came from.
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
            item, is_document = error.anew(), not isinstance(error, UnknownFormatError)
        if is_document and pictures.names is None and isinstance(pictures.items[index], bytes):
            name = "the document" if pictures.single else f"the document at index {index}"
        own: Sequence[Picture] = pages or [item]
        is_faulty = isinstance(item, EigenDigitsError)
        for page in wanted.choose(own, every) if wanted and not is_faulty else own[::every]:
            items.append(page)
            names.append(f"page {page.number} of {name}" if isinstance(page, Page) else name)
            origins.append(index)
        if most and len(items) > most:
            break
    is_single = pictures.single and len(items) == 1 and not isinstance(items[0], Page)
    return Pictures(items, is_single, names), origins
