"""Puts the readings of cells together: as a table with its headings, or as a page's numbers."""

import math
from collections.abc import Sequence

from eigendigits.reading.fields import Header
from eigendigits.reading.layouts import Cells
from eigendigits.reading.recognise.columns import has_headings
from eigendigits.reading.recognise.decoding import Transcript
from eigendigits.reading.results import DOUBTED, Reading


def as_table(
    cells: list[Reading], reads: Sequence[Transcript | None], layout: Cells, header: Header | None
) -> Reading:
    """Names that the caller gives replace a first row of headings, but never one of data."""
    columns = layout.shape[1]
    if header and (header.names is None or has_headings(reads, columns)):
        for cell in cells[:columns]:
            cell.heading = True
    table = whole_of([cell for cell in cells if not cell.heading], cells[0], "cells")
    table.cells = [cells[start : start + columns] for start in range(0, len(cells), columns)]
    doubts = [layout.doubt]
    if header:
        names = header.names or _names(cells[:columns])
        padded = [*names, *[""] * columns][:columns]
        table.header = [name or str(number) for number, name in enumerate(padded, 1)]
        if len(names) != columns:
            doubts.append(f"header has {len(names)} names, but the table has {columns} columns")
    for doubt in filter(None, doubts):
        table.doubt(doubt)
        table.confidence, table.warning = min(table.confidence or 0, DOUBTED), doubt
    return table


def as_numbers(words: list[Reading], reads: Sequence[Transcript | None]) -> Reading:
    """Keep whatever may hold a digit, so that no number is left out without a word."""
    kept = [word for word, read in zip(words, reads, strict=True) if read and read.may_have_digits]
    page = whole_of(kept, words[0], "numbers")
    page.numbers = kept
    if not kept:
        page.confidence, page.status = None, "unfamiliar" if any(reads) else "blank"
        page.detail = "there is ink, but no digit" if any(reads) else None
    return page


def whole_of(parts: list[Reading], any_part: Reading, noun: str) -> Reading:
    doubtful = sum(part.needs_checking for part in parts)
    return Reading(
        confidence=math.prod(part.confidence for part in parts if part.confidence is not None),
        status="uncertain" if doubtful else "ok",
        detail=f"{doubtful} of {len(parts)} {noun} need checking" if doubtful else None,
        model=any_part.model,
    )


def _names(row: list[Reading]) -> list[str]:
    """A merged heading names each of its columns."""
    names: list[str] = []
    while len(names) < len(row):
        cell = row[len(names)]
        names += [cell.text or ""] * (cell.span[1] if cell.span else 1)
    return names
