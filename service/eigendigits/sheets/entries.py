"""What a scan gives to a spreadsheet: its readings in rows, and any note on it as a whole."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from eigendigits.reading.forms.form import Form
from eigendigits.reading.results import Reading
from eigendigits.sheets.stack import Scan, Setup


class Entry(NamedTuple):
    """A reading that a person can check."""

    reading: Reading
    page: Scan | None
    """None if that page of a form is missing."""
    name: str = ""
    """Which of the page's it is, such as "marks.2" or "row 3, column 1"."""
    field: str = ""

    @property
    def is_doubtful(self) -> bool:
        """An empty cell is usual, but a page without its number is not."""
        return self.reading.needs_checking if self.name else self.reading.status != "ok"

    @property
    def reason(self) -> str:
        reading = self.reading
        if reason := reading.error or reading.detail:
            return str(reason)
        if reading.confidence is None:
            return "nothing is written"
        return f"{int(100 * reading.confidence)}% sure"


class Entries(NamedTuple):
    scan: Scan
    rows: list[list[Entry]]
    note: Entry | None = None
    """A doubt that is about no one cell, such as a missing page."""

    @classmethod
    def of(cls, scan: Scan, setup: Setup) -> "Entries":
        entries = _of_copy(scan, setup.form) if setup.form else _of_page(scan)
        rows = [[_without_guess(entry, setup) for entry in row] for row in entries.rows]
        return entries._replace(rows=rows)

    @property
    def all(self) -> list[Entry]:
        return [*chain(*self.rows), *filter(None, [self.note])]

    def under(self, header: list[str]) -> "Entries":
        """Note it if a table's own headings are not those of the sheet."""
        if self.note or (own := self.scan.reading.header) in (None, header):
            return self
        warning = f"its headings differ from the first table's: {', '.join(own or ())}"
        return self._replace(note=_note(self.scan, warning))

    def place(self, entry: Entry) -> str:
        return ", ".join(filter(None, [(entry.page or self.scan).place, entry.name]))


def _of_page(scan: Scan) -> Entries:
    page = scan.reading
    if page.numbers:
        numbers = enumerate(page.numbers, 1)
        return Entries(scan, [[Entry(number, scan, f"number {n}")] for n, number in numbers])
    if not page.cells:
        return Entries(scan, [[Entry(page, scan)]])
    rows = [
        [Entry(cell, scan, f"row {r}, column {c}") for c, cell in enumerate(cells, 1)]
        for r, cells in enumerate(page.cells, 1)
        if not cells[0].heading
    ]
    return Entries(scan, rows, _note(scan, page.warning) if page.warning else None)


def _of_copy(scan: Scan, form: Form) -> Entries:
    """A copy that could not be read has empty fields, which a person can still fill in."""
    copy, empty = scan.reading, Reading(status="blank", model=scan.reading.model)

    def of_field(name: str, columns: list[str]) -> Iterator[Entry]:
        field = (copy.fields or {}).get(name)
        page = scan.pages[form.zones[name].options.page - 1] if field else scan
        cells = (field.parts or [field]) if field and page else [empty] * len(columns)
        return (Entry(cell, page, own, name) for cell, own in zip(cells, columns, strict=True))

    row = [entry for name, columns in form.columns.items() for entry in of_field(name, columns)]
    is_whole = copy.fields and None not in scan.pages
    return Entries(scan, [row], None if is_whole else _note(scan, copy.detail))


def _note(scan: Scan, detail: str | None) -> Entry:
    status = "uncertain" if scan.reading.status == "ok" else scan.reading.status
    return Entry(replace(scan.reading, status=status, detail=detail, box=None, corners=None), scan)


def _without_guess(entry: Entry, setup: Setup) -> Entry:
    """The nearest of a roster's numbers may be nowhere near, and must not pass for a reading."""
    reading, roster = entry.reading, setup.rosters.get(entry.field)
    if not (roster and reading.text and not reading.kind) or roster.match(reading):
        return entry
    nobody = "none of the candidates" if roster.is_list else "nobody in the roster"
    reading = replace(reading, text=None, value=None, confidence=None)
    reading.doubt(f"it matches {nobody}")
    return entry._replace(reading=reading)
