"""A stack as a spreadsheet: a row for each page or copy of a form, or the cells of its tables."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from eigendigits.reading.fields import Field
from eigendigits.reading.forms.form import Form
from eigendigits.sheets.entries import Entries, Entry
from eigendigits.sheets.numerals import Notation, with_value
from eigendigits.sheets.stack import Scan, Setup

_ORIGIN = ["source", "page"]
_OF_PAGE, _OF_COPY = ["text", "confidence", "status", "detail", "error"], ["status", "detail"]


class Placed(NamedTuple):
    entry: Entry
    row: int
    column: int | None
    """None for a note."""
    place: str


@dataclass
class Sheet:
    header: list[str]
    """Empty for a lone table, which keeps its own shape."""
    roles: dict[str, int] = field(default_factory=dict)
    """Where `status` and the like are. A table may have such names for columns of its own."""
    members: dict[int, int] = field(default_factory=dict)
    """For a column of a roster's numbers, the first of those that say whose each is."""
    rows: list[list[object]] = field(default_factory=list)
    entries: list[list[Placed]] = field(default_factory=list)
    """Those of each scan."""
    notations: dict[int, Notation] = field(default_factory=dict)
    """Of the columns that may hold numbers."""

    @property
    def is_table(self) -> bool:
        return not self.roles

    @property
    def doubts(self) -> list[Placed]:
        return [placed for placed in chain(*self.entries) if placed.entry.is_doubtful]

    @property
    def tinted(self) -> set[tuple[int, int]]:
        return {(placed.row, placed.column or 0) for placed in self.doubts}

    def add(self, entries: Entries, rows: list[list[object]], cells: list[tuple[int, int]]) -> None:
        """Add a scan's rows, with the row and column among them of each of its readings."""
        first = len(self.rows)
        places = [*cells, *([(0, None)] if entries.note else [])]
        self.entries.append(
            [
                Placed(entry, first + row, column, entries.place(entry))
                for entry, (row, column) in zip(entries.all, places, strict=True)
            ]
        )
        self.rows += rows


def lay_out(scans: Sequence[Scan], setup: Setup) -> Sheet:
    """Where the layout was left open, what most pages have decides."""
    stack = [Entries.of(scan, setup) for scan in scans]
    tables = sum(bool(scan.reading.cells) for scan in scans)
    if setup.form:
        sheet = _form_sheet(stack, setup.form)
    elif setup.options.field.grid or tables > sum(bool(scan.reading.text) for scan in scans):
        sheet = _table_sheet(stack)
    else:
        sheet = _page_sheet(stack, setup)
    columns = defaultdict(list)
    for placed in chain(*sheet.entries):
        columns[placed.column].append(placed)
    for column, own in columns.items():
        if column is not None:
            _fill(sheet, column, own, setup)
    return sheet


def _page_sheet(stack: Sequence[Entries], setup: Setup) -> Sheet:
    """A page with several numbers has a row for each."""
    has_units = any(entry.reading.unit for entries in stack for entry in entries.all)
    own, last = (
        _ORIGIN + _OF_PAGE,
        ["unit"] * has_units + ["verdict"] * bool(setup.options.expected),
    )
    names = setup.roster.columns if setup.roster else []
    theirs = [f"roster {name}" if name.lower() in own + last else name for name in names]
    text = own.index("text")
    header = [*own, *theirs, *last]
    roles = {name: header.index(name) for name in own + last}
    sheet = Sheet(header, roles, {text: len(own)} if names else {})
    for entries in stack:
        rows, note = [], entries.note and entries.note.reason
        for entry in chain(*entries.rows):
            one = entry.reading
            status = "uncertain" if note and not one.needs_checking else one.status
            detail = "; ".join(filter(None, [one.detail, note])) or None
            answer = one.confidence, status, detail, one.error and str(one.error)
            rest = [None] * len(names) + [getattr(one, name) for name in last]
            rows.append([*_origin(entries.scan), None, *answer, *rest])
        sheet.add(entries, rows, [(row, text) for row in range(len(rows))])
    return sheet


def _table_sheet(stack: Sequence[Entries]) -> Sheet:
    """Several tables go one under another, and each row then begins with where it is from."""
    width = max(len(t[0]) if (t := entries.scan.reading.cells) else 1 for entries in stack)
    leading = _ORIGIN if len(stack) > 1 else []
    names = next(filter(None, (entries.scan.reading.header for entries in stack)), [])
    numbered = [str(n + 1) for n in range(len(names), width)] if leading else []
    sheet = Sheet([*leading, *names, *numbered])
    for entries in stack:
        start, shape = len(leading), list(map(len, entries.rows))
        rows = [[*_origin(entries.scan)[:start], *[None] * width] for _ in shape]
        cells = [
            (row, start + column) for row, count in enumerate(shape) for column in range(count)
        ]
        sheet.add(entries.under(names) if rows else entries._replace(note=None), rows, cells)
    return sheet


def _form_sheet(stack: Sequence[Entries], form: Form) -> Sheet:
    """A roster's other columns follow its field."""
    sheet, places = Sheet(list(_ORIGIN)), []
    header, reserved = sheet.header, _ORIGIN + _OF_COPY
    taken = {*reserved, *(own.lower() for each in form.columns.values() for own in each)}
    for name, columns in form.columns.items():
        places += [(0, len(header) + n) for n in range(len(columns))]
        header += [f"field {own}" if own.lower() in reserved else own for own in columns]
        if len(columns) == 1 and (roster := form.rosters.get(name)):
            sheet.members[len(header) - 1] = len(header)
            header += [f"{name} {own}" if own.lower() in taken else own for own in roster.columns]
            taken.update(map(str.lower, roster.columns))
    sheet.roles = {name: len(header) + n for n, name in enumerate(_OF_COPY)}
    cells = [None] * (len(header) - len(_ORIGIN))
    header += _OF_COPY
    for entries in stack:
        row = [*_origin(entries.scan), *cells, entries.scan.reading.status, _detail(entries)]
        sheet.add(entries, [row], places)
    return sheet


def _origin(scan: Scan) -> list[object]:
    return [scan.source, scan.reading.page]


def _detail(entries: Entries) -> str | None:
    """Name the columns to check, with each reason once."""
    columns = defaultdict(list)
    for entry in sorted(entries.all, key=lambda entry: bool(entry.name)):
        if entry.is_doubtful:
            columns[entry.reason].append(entry.name)
    reasons = (f"{', '.join(own)}: {why}".removeprefix(": ") for why, own in columns.items())
    return "; ".join(reasons) or None


def _fill(sheet: Sheet, column: int, own: Sequence[Placed], setup: Setup) -> None:
    """Write a column's readings, and whose they are."""
    readings, name = [placed.entry.reading for placed in own], own[0].entry.field
    # Without their units, 500 g and 2 kg in one column would mislead.
    needs_units = "unit" not in sheet.roles and len({r.unit for r in readings if r.unit}) > 1
    texts = [f"{r.text} {r.unit}" if r.unit and needs_units else r.as_cell for r in readings]
    asked = setup.fields[name]
    if counts := [reading.boxes for reading in readings if reading.boxes]:
        asked = replace(asked, layout=None, boxes=max(counts))
    notation = sheet.notations[column] = Notation.of(list(filter(None, texts)), asked)
    for placed, reading, text in zip(own, readings, texts, strict=True):
        has_value = asked.format.has_value and text == reading.text and not reading.kind
        sheet.rows[placed.row][column] = text and (with_value if has_value else notation.typed)(
            text
        )
    if (start := sheet.members.get(column)) is not None:
        roster = setup.rosters[name]
        members = [(placed.row, m) for placed in own if (m := roster.match(placed.entry.reading))]
        for n in range(len(roster.columns)):
            cells = [member.cells[n] for member in roster.members.values()]
            notation = sheet.notations[start + n] = Notation.of(cells, Field())
            for row, member in members:
                sheet.rows[row][start + n] = notation.typed(member.cells[n])
