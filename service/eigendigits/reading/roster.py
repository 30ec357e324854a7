"""Candidates from a file: a plain list, or a roster whose other columns say whose each one is."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import zip_longest
from pathlib import Path
from statistics import mode
from typing import NamedTuple, TypeAlias

from eigendigits.datasets.labels import MISSING
from eigendigits.datasets.spreadsheet import OPENING_LINES, Upload, as_typed, read_rows, unescaped
from eigendigits.datasets.workbook import SIGNIFICANT_DIGITS, DateText
from eigendigits.errors import DatasetError, LimitError, warn
from eigendigits.reading.fields import Field
from eigendigits.reading.recognise.format import MAX_CANDIDATES
from eigendigits.reading.recognise.notation import as_read
from eigendigits.reading.results import Reading

_Row: TypeAlias = tuple[int, list[str]]

_WHOLE = re.compile(r"([0-9]+)[.,]00?")  # a whole number, saved from a column of floats
_EXPONENT = re.compile(r"[0-9]([.,][0-9]+)?[eE][-+]?[0-9]{1,3}")
_MOST_COLUMNS, _MOST_CELLS, _MOST_SENT_BYTES = 1000, 2_000_000, 8 * 2**20
_LEAST_CLAIM = 0.05  # the confidence under which the nearest text is only a guess


class Member(NamedTuple):
    line: int
    cells: list[str]


class Roster(NamedTuple):
    members: dict[str, Member]
    """By each text that stands for one."""
    columns: list[str]
    """The names of a member's cells."""
    is_list: bool
    """Whether it has only texts, and no header. Many pages may then have the same one."""

    def match(self, reading: Reading) -> Member | None:
        """Return whose a reading is. Its text may have the spaces of a mask."""
        is_claim = reading.text and (reading.confidence or 0) >= _LEAST_CLAIM
        return self.members.get(str(reading.text).replace(" ", "")) if is_claim else None


def read_roster(path: Path | Upload, column: str | None, field: Field) -> Roster:
    """Read the texts in the named column, or else in the one that looks most like them."""
    rows = _rows(path)
    key = _named(rows, column, path) if column else _likeliest(rows, field.boxes)
    first = next((n for n, (_, cells) in enumerate(rows) if _is_number(cells[key])), None)
    if first is None:
        raise DatasetError(f"{path} has no column of numbers; a reader knows only 0-9 . , - /")
    start = _header_row(rows, first) + 1 if first else 0
    header = rows[start - 1][1] if start else [""] * len(rows[0][1])
    if len(header) > 1 and not any(header[1:]) and _are_mostly_numbers(rows[first:]):
        raise DatasetError(
            f"{path} has several numbers on a line and no header for each; add a header row, or "
            "give one number a line, in quotes if it has a comma"
        )
    others = [n for n in range(len(header)) if n != key and any(cells[n] for _, cells in rows)]

    numbers = [cells[key] for _, cells in rows if _is_number(cells[key])]
    are_floats = all(map(_WHOLE.fullmatch, numbers))
    # Where the boxes are yet to be found, most of the numbers say how many there are.
    length = mode(len(_whole(number)) for number in numbers) if field.layout else field.boxes or 0
    members: dict[str, Member] = {}
    padded: dict[str, Member] = {}
    for line, cells in rows[start:]:
        if line < rows[first][0] or MISSING.fullmatch(cells[key]):
            warn(f"{path}, line {line} has no number")
        elif cells != header:
            member = Member(line, [cells[n] for n in others])
            place = f"{path}, line {line}"
            text, *longer = _spellings(
                as_typed(cells[key], place), are_floats, length, field, place
            )
            if (earlier := members.setdefault(text, member)).cells != member.cells:
                raise DatasetError(f"{path} has {text} on lines {earlier.line} and {line}")
            padded |= dict.fromkeys(longer, earlier)
    columns = [header[n] or f"column {n + 1}" for n in others]
    return Roster(padded | members, columns, is_list=not (first or others))


def _rows(path: Path | Upload) -> list[_Row]:
    """Return the rows, trimmed and all of one length."""
    if isinstance(path, Upload) and len(path.content) > _MOST_SENT_BYTES:
        raise LimitError(f"{path} has more than {_MOST_SENT_BYTES:,} bytes, the limit for a roster")
    rows: list[_Row] = []
    width = 0
    for line, cells in read_rows(path):
        while not cells[-1].strip():
            cells.pop()
        rows.append((line, cells))
        if len(rows) > MAX_CANDIDATES + OPENING_LINES:
            raise LimitError(
                f"{path} has more than {MAX_CANDIDATES:,} candidates, which is the limit"
            )
        if len(rows) * (width := max(width, len(cells))) > _MOST_CELLS or width > _MOST_COLUMNS:
            raise LimitError(
                f"{path} is past the limit of {_MOST_COLUMNS:,} columns or {_MOST_CELLS:,} cells; "
                "delete the columns that you do not need"
            )
    if not rows:
        raise DatasetError(f"{path} is empty; give the texts that the number can be")
    return [
        (line, [_trimmed(cell or "") for cell, _ in zip_longest(cells, range(width))])
        for line, cells in rows
    ]


def _trimmed(cell: str) -> str:
    return cell if isinstance(cell, DateText) else unescaped(cell.strip())


def _named(rows: Sequence[_Row], column: str, path: Path | Upload) -> int:
    for _, cells in rows[:OPENING_LINES]:
        if column.lower() in (names := [cell.lower() for cell in cells]):
            return names.index(column.lower())
    raise DatasetError(f"{path} has no column named {column}")


def _likeliest(rows: Sequence[_Row], boxes: int | None) -> int:
    """Prefer numbers that tell the rows apart without counting them, and that fill the boxes.

    Of equally likely columns, the first wins.
    """

    def likeness(column: int) -> tuple[bool, ...]:
        numbers = [_whole(as_read(cells[column])) for _, cells in rows if _is_number(cells[column])]
        return (
            bool(numbers),
            len(set(numbers)) >= most_distinct / 2,
            numbers != [str(n + 1) for n in range(len(numbers))],
            sum(len(number) == boxes for number in numbers) > len(numbers) / 2,
            len(set(numbers)) == most_distinct,
        )

    rows = rows[: 4 * OPENING_LINES]
    columns = range(len(rows[0][1]))
    most_distinct = max(len({c[n] for _, c in rows if _is_number(c[n])}) for n in columns)
    return max(columns, key=likeness)


def _header_row(rows: Sequence[_Row], first: int) -> int:
    """Of the rows above the first number, choose the last that names the most columns in use.

    A title names fewer, and so does a member who has no number.
    """
    in_use = {n for _, cells in rows[first:] for n, cell in enumerate(cells) if cell}
    named = [sum(not MISSING.fullmatch(cells[n]) for n in in_use) for _, cells in rows[:first]]
    return max(reversed(range(first)), key=named.__getitem__)


def _is_number(cell: str) -> bool:
    """Say whether it is meant as one: "2.05E+07" is, and "Class of 2026" is not."""
    return sum(map(str.isdigit, cell)) > sum(map(str.isalpha, cell))


def _are_mostly_numbers(rows: Sequence[_Row]) -> bool:
    return sum(all(map(_is_number, cells)) for _, cells in rows) > len(rows) / 2


def _whole(text: str) -> str:
    return found[1] if (found := _WHOLE.fullmatch(text)) else text


def _spellings(cell: str, are_floats: bool, length: int, field: Field, place: str) -> list[str]:
    """Return the texts that a cell may stand for: spreadsheets drop leading zeros, and add ".0"."""
    if _EXPONENT.fullmatch(text := as_read(cell)):
        text = _written_out(text, place)
    # Among 1.5 and 2.5, 2.0 is written so.
    texts = [_whole(text), text] if are_floats or _fault(text, field) else [text]
    mask = field.format.mask.replace(" ", "")
    length = len(mask) if mask.isdigit() else length
    texts += [each.zfill(length) for each in texts if each.isdigit()]
    if not (fitting := [each for each in dict.fromkeys(texts) if not _fault(each, field)]):
        raise DatasetError(f"{place}: {cell[:50]!r} {_fault(texts[0], field)}")
    return fitting


def _written_out(text: str, place: str) -> str:
    """Return 2.047E+03 as 2047. One with fewer digits, such as 2.05E+03, has been rounded."""
    number = Decimal(text.replace(",", "."))
    if number.adjusted() < min(len(number.as_tuple().digits), SIGNIFICANT_DIGITS):
        return f"{number.normalize():f}"
    raise DatasetError(
        f"{place}: {text[:50]!r} has lost its digits, which a spreadsheet rounded; format the "
        "column as text, and save it again from the original"
    )


def _fault(text: str, field: Field) -> str | None:
    """Return why no reading could be this text, or None if one could."""
    if fault := field.format.fault(text):
        return fault
    if (boxes := field.boxes) and sum(map(str.isdigit, text)) > boxes:
        return f"is too long for {boxes} boxes"
    mask = re.sub("[0-9]", "9", text)
    if boxes and len(text) > boxes and field.format.mask.replace(" ", "") != mask:
        return (
            f"has marks that {boxes} boxes leave no room for; remove them, or give --format {mask}"
        )
    return None
