"""Excel's workbooks, in which a cell says whether it is text or a number."""

import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from io import BytesIO
from itertools import chain
from typing import Any, Self
from zipfile import ZipFile

from eigendigits.errors import DatasetError, LimitError

SIGNIFICANT_DIGITS = 15
"""The most that a spreadsheet keeps of a number."""
MAX_UNPACKED_BYTES, MAX_ROWS, MAX_CELLS = 2**25, 2**20, 5_000_000

_TINT = "#FFE699"
_WIDEST = 60  # characters of a column
_CREATED = datetime(1980, 1, 1)  # so that the same table gives the same file
_PLAIN_FORMAT = re.compile(r"(0+)(?:\.(0+))?")


class Numeral(str):
    """A number as it was written. A CSV file gets that text, and a workbook the value."""

    value: Decimal

    @classmethod
    def of(cls, text: str, value: Decimal) -> Self:
        numeral = cls(text)
        numeral.value = value
        return numeral


class DateText(str):
    """Stands for a cell that holds a date or a time. What was typed there, such as 3/4, is lost."""


def workbook_bytes(
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    doubtful: Collection[tuple[int, int]] = (),
) -> bytes:
    """Return an .xlsx file. `doubtful` has the row and column of each cell to tint."""
    from xlsxwriter import Workbook

    book = Workbook(file := BytesIO(), {"in_memory": True})
    book.set_properties({"created": _CREATED})
    sheet, first, widths = book.add_worksheet(), int(bool(header)), dict[int, int]()

    @cache
    def style(pattern: str, row_is_header: bool, is_tinted: bool) -> Any:
        tint = {"bg_color": _TINT} if is_tinted else {}
        return book.add_format({"num_format": pattern, "bold": row_is_header} | tint)

    for row, cells in enumerate(chain([header] * first, rows)):
        if row == MAX_ROWS:
            raise LimitError(f"a workbook holds only {MAX_ROWS:,} rows; write a .csv file")
        for column, cell in enumerate(cells):
            look = row < first, (row - first, column) in doubtful
            if isinstance(cell, Numeral):
                decimals = -int(cell.value.as_tuple().exponent)
                sheet.write_number(row, column, cell.value, style(f"{0:.{decimals}f}", *look))
            elif isinstance(cell, int | float):
                sheet.write(row, column, cell, style("General", *look))
            elif cell:  # a file's name need not be valid Unicode
                text = str(cell).encode(errors="backslashreplace").decode()
                sheet.write_string(row, column, text, style("@", *look))
            else:  # so that 007, typed into it, stays 007
                sheet.write_blank(row, column, None, style("@", *look))
            widths[column] = max(widths.get(column, 4), len(str(cell)))
    for column, width in widths.items():
        sheet.set_column(column, column, min(width, _WIDEST) + 2)
    if header:
        sheet.freeze_panes(1, 0)
    book.close()
    return file.getvalue()


def workbook_rows(content: bytes, name: object) -> Iterator[list[str]]:
    """Yield the rows of the first sheet that is not hidden, each as wide as the widest so far."""
    from openpyxl import load_workbook

    try:
        if (
            sum(part.file_size for part in ZipFile(BytesIO(content)).infolist())
            > MAX_UNPACKED_BYTES
        ):
            raise LimitError(f"{name} unpacks to over {MAX_UNPACKED_BYTES:,} bytes; save it as CSV")
        with warnings.catch_warnings(action="ignore"):  # of styles that it would not save again
            book = load_workbook(BytesIO(content), read_only=True, data_only=True)
        sheet: Any = next(sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
        sheet.reset_dimensions()  # which some programs state wrongly
        count = width = 0
        for row in sheet.iter_rows():
            if (count := count + max(width := max(width, len(row)), 1)) > MAX_CELLS:
                raise LimitError(f"{name} has more than {MAX_CELLS:,} cells; save it as CSV")
            yield [*map(_as_shown, row), *[""] * (width - len(row))]
    except LimitError:
        raise
    except Exception:  # openpyxl passes on whatever its zip and XML readers raise
        raise DatasetError(
            f"{name} is damaged, has a password or is no workbook; save it again as .xlsx"
        ) from None


def _as_shown(cell: Any) -> str:
    """Give a number the zeros that its format shows, but never round it."""
    value = cell.value
    if isinstance(value, date | time | timedelta):
        return DateText(str(value).removesuffix(" 00:00:00"))
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    if abs(value) >= 10**SIGNIFICANT_DIGITS:
        return f"{value:.{SIGNIFICANT_DIGITS - 1}E}"
    number = Decimal(f"{value:.{SIGNIFICANT_DIGITS}g}")
    if cell.number_format.endswith("%"):
        return f"{(100 * number).normalize():f}%"
    if not (zeros := _PLAIN_FORMAT.fullmatch(cell.number_format)):
        return f"{number:f}"
    whole, _, decimals = f"{number:f}".partition(".")
    return f"{whole.zfill(len(zeros[1]))}.{decimals.ljust(len(zeros[2] or ''), '0')}".rstrip(".")
