"""Lays the copies of a form out as a spreadsheet: a row for each, and a column for each field."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from eigendigits.reading.forms.form import Form
from eigendigits.reading.roster import Roster
from eigendigits.sheets.sheet import Flag, Sheet, cell_text, column_units, once_checked
from eigendigits.sheets.stack import Scan

_BEFORE, _AFTER = ["source", "page"], ["status", "detail"]


def form_sheet(scans: Sequence[Scan], form: Form) -> Sheet:
    """A roster's other columns follow its field."""
    header, places, rosters = list(_BEFORE), {}, dict[int, tuple[Roster, int]]()
    taken = {*_BEFORE, *_AFTER, *(own.lower() for each in form.columns.values() for own in each)}
    for name, columns in form.columns.items():
        for column in columns:
            places[column] = len(header)
            header.append(f"field {column}" if column.lower() in _BEFORE + _AFTER else column)
        if len(columns) == 1 and (roster := form.rosters.get(name)):
            rosters[len(header) - 1] = roster, len(header)
            header += [f"{name} {own}" if own.lower() in taken else own for own in roster.columns]
            taken.update(map(str.lower, roster.columns))
    checked = {len(header) + n: cell for n, cell in once_checked(_AFTER).items()}
    sheet = Sheet([*header, *_AFTER], [], [], checked, rosters)
    units = column_units([scan.reading.parts for scan in scans])
    for scan in scans:
        row: list[object] = [str(scan.source), scan.reading.page, *[None] * (len(header) - 2)]
        for place, cell, own in zip(places.values(), scan.reading.parts, units, strict=False):
            row[place] = cell_text(cell, own)
        for place, (roster, start) in rosters.items():
            if member := roster.member(str(row[place] or "")):
                row[start : start + len(member.cells)] = member.cells
        flags = dict(_flags(scan, form, places, len(sheet.rows)))
        sheet.flags.extend(flags.values())
        sheet.rows.append([*row, scan.reading.status, _detail(flags)])
    return sheet


def _flags(scan: Scan, form: Form, places: dict[str, int], row: int) -> Iterator[tuple[str, Flag]]:
    """Yield each with its column's name, or with none if it is about a whole page."""
    copy = scan.reading
    if not copy.fields or None in scan.pages:
        yield (
            "",
            Flag(
                row, _BEFORE.index("page"), scan, replace(copy, corners=None, box=None), scan.place
            ),
        )
    for name, field in (copy.fields or {}).items():
        if page := scan.pages[form.zones[name].options.page - 1]:
            for column, cell in zip(form.columns[name], field.parts or [field], strict=True):
                if cell.needs_checking:
                    yield column, Flag(row, places[column], page, cell, f"{page.place}, {column}")


def _detail(flags: dict[str, Flag]) -> str | None:
    """Name the columns to check, with each reason once."""
    columns = defaultdict(list)
    for column, flag in flags.items():
        columns[flag.reason].append(column)
    reasons = (f"{', '.join(own)}: {why}".removeprefix(": ") for why, own in columns.items())
    return "; ".join(reasons) or None
