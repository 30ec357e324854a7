"""What the review screen is given, as lines of JSON: its rules, each scan, and then the sheet.

The review file holds these lines, and the page at / gets them from the service as they are made.
"""

import json
from collections import Counter
from collections.abc import MutableMapping, Sequence
from typing import Any

import numpy as np

from eigendigits.arrays import Floats
from eigendigits.datasets.workbook import Numeral
from eigendigits.reading import crops
from eigendigits.reading.layouts import box_corners
from eigendigits.reading.results import Reading
from eigendigits.sheets.entries import Entries, Entry
from eigendigits.sheets.review.pictures import PagePicture
from eigendigits.sheets.review.rules import rules_of
from eigendigits.sheets.sheet import Sheet
from eigendigits.sheets.stack import Scan, Setup
from eigendigits.sheets.store import digest

ALTERNATIVES = 3

_LEAST_OFFERED = 0.01  # the confidence of an alternative


class Records:
    def __init__(self, setup: Setup, digests: Sequence[str | None]) -> None:
        """`digests` has that of each page's file."""
        self._setup, self._digests = setup, digests
        self._seen: Counter[str] = Counter()
        self._header: list[str] = []

    def start(self) -> str:
        form = self._setup.form
        columns = [own for each in form.columns.values() for own in each] if form else None
        rules = rules_of(self._setup)
        return _line(kind="start", pages=len(self._digests), rules=rules, columns=columns)

    def scan(self, scan: Scan, pictures: MutableMapping[int, PagePicture]) -> str:
        """Call this before duplicates are flagged: the screen finds those as answers change."""
        self._header = self._header or scan.reading.header or []
        entries = Entries.of(scan, self._setup).under(self._header)
        own = list(filter(None, scan.pages))
        shown = {page.number: pictures.pop(page.number, None) for page in own}
        words = _cells_of_words(scan.reading)

        def described(entry: Entry) -> dict[str, Any]:
            reading, page = entry.reading, entry.page or scan
            picture = shown[page.number] if entry.page else None
            others = [o.text for o in reading.top or () if o.confidence > _LEAST_OFFERED]
            return {
                "id": self._id(entry, page, is_note=entry is entries.note),
                "name": entry.name,
                "place": entries.place(entry),
                "page": list(shown).index(page.number) if picture else None,
                "field": entry.field,
                "text": reading.as_cell or "",
                "unit": reading.unit,
                "status": reading.status,
                "isDoubtful": entry.is_doubtful,
                "reason": "" if reading.kind == "tick" and not reading.detail else entry.reason,
                "mayBeWords": id(reading) in words,
                "alternatives": ["true", "false"] if reading.kind == "tick" else others,
            } | (_places(reading, picture) if picture else {})

        return _line(
            kind="scan",
            source=scan.source,
            page=scan.reading.page,
            place=scan.place,
            pictures=[p and {"size": p.size, "layers": p.layers} for p in shown.values()],
            header=scan.reading.header,
            rows=[list(map(described, row)) for row in entries.rows],
            note=entries.note and described(entries.note),
        )

    def sheet(self, sheet: Sheet) -> str:
        def cell(value: object) -> object:
            """A number comes with its text."""
            if isinstance(value, Numeral):
                return {"text": str(value), "value": f"{value.value:f}"}
            if isinstance(value, int | float):
                return {"text": str(value), "value": value}
            return value or ""

        return _line(
            kind="sheet",
            header=sheet.header,
            rows=[list(map(cell, row)) for row in sheet.rows],
            roles=sheet.roles,
            members=sheet.members,
            notations=sheet.notations,
            cells=[[(placed.row, placed.column) for placed in own] for own in sheet.entries],
        )

    def _id(self, entry: Entry, page: Scan, is_note: bool) -> str:
        """It is the same for the same writing in another run, whatever else that run reads."""
        file = self._digests[page.number] or page.source
        where = entry.reading.corners or self._setup.options.field.region
        is_unplaced = self._setup.form and not entry.reading.corners
        name = entry.reason if is_note else entry.name if is_unplaced else None
        self._seen[own := digest([file, page.reading.page, where, name])] += 1
        return f"{own[:20]}-{self._seen[own]}"  # a file may be in the stack twice


def _places(reading: Reading, picture: PagePicture) -> dict[str, Any]:
    def listed(corners: Floats | None) -> Any:
        return None if corners is None else np.rint(corners).astype(int).tolist()

    # Among several lines of writing, the number may be another one.
    box = None if reading.status == "unfamiliar" and not reading.corners else reading.box
    return {
        "box": box,
        "corners": reading.corners,
        "outline": reading.corners or (box and listed(box_corners(np.array(box, float)))),
        "view": listed(crops.view(picture.size, box, reading.corners)),
        "sample": listed(crops.sample(picture.size, box, reading.corners)),
    }


def _cells_of_words(table: Reading) -> set[int]:
    """Return the ids of the cells that need not be numbers: headings, and columns of words."""
    rows, words = table.cells or [], {id(cell) for cell in table.parts if cell.kind == "text"}
    for line in *rows[:1], *zip(*rows, strict=True):
        written = [cell for cell in line if cell.status != "blank"]
        if 2 * sum(bool(cell.kind or not cell.text) for cell in written) >= len(written):
            words.update(map(id, line))
    return words


def _line(**record: object) -> str:
    """No text in it can end the <script> that holds it."""
    return json.dumps(record, separators=(",", ":")).replace("<", r"\u003c") + "\n"
