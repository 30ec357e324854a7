"""Lays readings out as a spreadsheet: a row for each page, or the cells of the tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from typing import NamedTuple

from eigendigits.reading.results import Reading
from eigendigits.reading.roster import Roster
from eigendigits.sheets.stack import Scan

COLUMNS = ["source", "page", "text", "confidence", "status", "detail", "error"]

_ONCE_CHECKED = {"confidence": "", "status": "checked", "detail": "", "error": ""}


class Flag(NamedTuple):
    """A cell of a sheet that a person should check."""

    row: int
    column: int
    scan: Scan
    reading: Reading
    place: str

    @property
    def reason(self) -> str:
        reading = self.reading
        if reason := reading.error or reading.detail:
            return str(reason)
        if reading.confidence is None:
            return "nothing is written"
        return f"{int(100 * reading.confidence)}% sure"


class Sheet(NamedTuple):
    header: list[str]
    """Empty for a lone table, which keeps its own shape."""
    rows: list[list[object]]
    flags: list[Flag]
    once_checked: Mapping[int, str] = {}
    """What a row's cells become, by column, when a person has checked all its doubts."""
    rosters: Mapping[int, tuple[Roster, int]] = {}
    """By the column that has its numbers, with the first column of its members' cells."""


def once_checked(header: Sequence[str]) -> dict[int, str]:
    return {n: _ONCE_CHECKED[name] for n, name in enumerate(header) if name in _ONCE_CHECKED}


def page_sheet(scans: Sequence[Scan], roster: Roster | None) -> Sheet:
    """A page with `numbers` has a row for each."""
    scans = [each for scan in scans for each in _each_number(scan)]
    names = roster.columns if roster else []
    has_units = any(scan.reading.unit for scan in scans)
    own = COLUMNS + ["unit"] * has_units
    theirs = [f"roster {name}" if name.lower() in own else name for name in names]
    header = [*COLUMNS, *theirs, *own[len(COLUMNS) :]]
    rosters = {COLUMNS.index("text"): (roster, len(COLUMNS))} if roster else {}
    sheet = Sheet(header, [], [], once_checked(COLUMNS), rosters)
    for scan in scans:
        reading = scan.reading
        if reading.status != "ok":
            sheet.flags.append(
                Flag(len(sheet.rows), COLUMNS.index("text"), scan, reading, scan.place)
            )
        member = roster.member(reading.text) if roster else None
        answer = reading.text, reading.confidence, reading.status, reading.detail
        row = [str(scan.source), reading.page, *answer, reading.error and str(reading.error)]
        row += member.cells if member else [None] * len(names)
        sheet.rows.append([*row, *[reading.unit] * has_units])
    return sheet


def _each_number(scan: Scan) -> list[Scan]:
    numbers = [replace(number, page=scan.reading.page) for number in scan.reading.numbers or ()]
    return [scan._replace(reading=number) for number in numbers] or [scan]


def table_sheet(scans: Sequence[Scan]) -> Sheet:
    """Several tables go one under another, and each row then begins with where it is from."""
    width = max(len(scan.reading.cells[0]) if scan.reading.cells else 1 for scan in scans)
    leading = COLUMNS[:2] if len(scans) > 1 else []
    names = next((scan.reading.header for scan in scans if scan.reading.header), [])
    numbered = [str(n + 1) for n in range(len(names), width)] if leading else []
    sheet = Sheet([*leading, *names, *numbered], [], [])
    rows = [row for scan in scans for row in scan.reading.cells or ()]
    units = column_units(rows)
    for scan in scans:
        origin = [str(scan.source), scan.reading.page][: len(leading)]
        first = len(sheet.rows)
        for row, cells in enumerate(scan.reading.cells or [[scan.reading]], 1):
            if cells[0].heading:
                continue
            for column, cell in enumerate(cells):
                if cell.needs_checking:
                    where = f", row {row}, column {column + 1}" if scan.reading.cells else ""
                    at = len(sheet.rows), len(leading) + column
                    sheet.flags.append(Flag(*at, scan, cell, scan.place + where))
            texts = list(map(cell_text, cells, chain(units, [set()])))
            sheet.rows.append([*origin, *texts, *[None] * (width - len(cells))])
        if (warning := _warning(scan.reading, names)) and len(sheet.rows) > first:
            table = replace(scan.reading, detail=warning)
            sheet.flags.append(Flag(first, len(leading), scan, table, scan.place))
    return sheet


def column_units(rows: Sequence[Sequence[Reading]]) -> list[set[str]]:
    return [{cell.unit for cell in column if cell and cell.unit} for column in zip_longest(*rows)]


def cell_text(cell: Reading, units: set[str]) -> str | None:
    """Without their units, 500 g and 2 kg in one column would mislead."""
    return f"{cell.text} {cell.unit}" if cell.unit and len(units) > 1 else cell.as_cell


def _warning(table: Reading, names: list[str]) -> str | None:
    if table.warning or table.header in (None, names):
        return table.warning
    return f"its headings differ from the first table's: {', '.join(table.header or ())}"
