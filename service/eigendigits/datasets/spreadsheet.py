"""Tables as spreadsheets save them, and as they can safely open them: CSV and XLSX."""

import csv
import re
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from io import BytesIO, StringIO, TextIOWrapper
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TypeAlias

from eigendigits.datasets.workbook import DateText, workbook_bytes, workbook_rows
from eigendigits.errors import DatasetError
from eigendigits.outputs import is_stream, write_output


class Upload(NamedTuple):
    """A file that came with a request, and is nowhere on the disk."""

    name: str
    content: bytes

    def __str__(self) -> str:
        return self.name

    def open(self, encoding: str, newline: str) -> TextIOWrapper:
        return TextIOWrapper(BytesIO(self.content), encoding, newline=newline)

    def read_bytes(self) -> bytes:
        return self.content


TextFile: TypeAlias = Path | zipfile.Path

TABLE_SUFFIXES = ".csv", ".tsv", ".xlsx"

OPENING_LINES = 50
"""How far into a file its delimiter and the end of its title are looked for."""

_BYTE_ORDER_MARK = "\ufeff"  # without it, Excel does not take a CSV file for UTF-8
# Of equally likely delimiters the first wins: a comma may also be a decimal point.
_DELIMITERS = "\t;|,"
_QUOTED = re.compile(r'(?<![^\r\n\t;|,]) *"(?:[^"]|"")*+(?:"|\Z)')  # a cell, of any number of lines
_NUMBER_WITH_COMMAS = re.compile(r"[^\w,]*(\d{1,3}(,\d{3})+|\d[\d. ]*,\d)[^,]*")
_FORMULA = re.compile(r"(?!-[0-9.,]*[0-9]\Z)(\s*[=+\-@＝＋－＠]|[\t\r\n])")


def read_rows(path: TextFile | Upload, keep_empty: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with its line number. Those of only empty cells are usually left out."""
    try:
        is_book = is_workbook(path.name)
        rows = enumerate(workbook_rows(path.read_bytes(), path), 1) if is_book else _csv_rows(path)
        for line, row in rows:
            if any(map(str.strip, row)) or (keep_empty and row):
                yield line, row
    except UnicodeDecodeError:
        raise DatasetError(f'{path} is not UTF-8 text; save it as "CSV UTF-8"') from None
    except csv.Error as error:
        raise DatasetError(f"{path} is not a CSV file: {error}") from None
    except OSError as error:
        raise DatasetError(f"{path} cannot be read: {error.strerror}") from None


def read_columns(path: TextFile, names: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield each row's place ("FILE, line N") and its cells in the named columns.

    `names` are in lower case. The header may stand under a title, in any case and order, among
    other columns. Cells are trimmed and stay text, so leading zeros are kept.
    """
    rows = read_rows(path)
    headers = ([unescaped(cell.strip()).lower() for cell in cells] for _, cells in rows)
    if not (header := next((cells for cells in headers if set(names) <= set(cells)), None)):
        raise DatasetError(f"{path} has no header row with the columns {', '.join(names)}")
    if repeated := [name for name in names if header.count(name) > 1]:
        raise DatasetError(f"{path} has two columns named {repeated[0]}; rename or delete one")
    for line, cells in rows:
        place = f"{path}, line {line}"
        if any(map(str.strip, cells[len(header) :])):
            raise DatasetError(f"{place}: more cells than the header; put quotes around a comma")
        cells += [""] * (len(header) - len(cells))
        wanted = [as_typed(cells[header.index(name)], place) for name in names]
        if any(wanted) and [cell.lower() for cell in wanted] != list(names):
            yield place, wanted


def write_rows(
    path: Path,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    doubtful: Collection[tuple[int, int]] = (),
) -> None:
    """Write a table whole or not at all, in the format that its name promises, or else as CSV."""
    if is_workbook(path.name):
        write_output(path, workbook_bytes(header, rows, doubtful))
        return
    text = table_text(header, rows, "\t" if path.suffix.lower() == ".tsv" else ",")
    write_output(path, text.removeprefix(_BYTE_ORDER_MARK) if is_stream(path) else text)


def first_existing(paths: Sequence[Path]) -> Path:
    """Choose among the names that a table may have. If none is there, an error names the first."""
    return next(filter(Path.exists, paths), paths[0])


def is_workbook(name: str) -> bool:
    return name.lower().endswith(".xlsx")


def table_text(
    header: Sequence[str], rows: Iterable[Sequence[object]], delimiter: str = ","
) -> str:
    """Return CSV. Text that would run as a formula gets a leading '; a negative number does not."""
    (text := StringIO()).write(_BYTE_ORDER_MARK)
    plain = csv.writer(text, delimiter=delimiter)
    # Quotes keep a semicolon inside its cell where spreadsheets would split on it.
    quoted = csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_ALL)
    for row in chain([header] if header else [], rows):
        cells = [_escaped(cell) if isinstance(cell, str) else cell for cell in row]
        (quoted if re.search("[;\t]", "".join(map(str, cells))) else plain).writerow(cells)
    return text.getvalue()


def _csv_rows(path: TextFile | Upload) -> Iterator[tuple[int, list[str]]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        opening = list(islice(file, OPENING_LINES))
        if opening and re.match('"?sep=', opening[0].lower()):  # Excel's hint
            opening[0] = "\n"
        lines = chain(opening, file)
        reader = csv.reader(lines, delimiter=_delimiter(opening), skipinitialspace=True)
        for row in reader:
            yield reader.line_num, row


def _delimiter(lines: Sequence[str]) -> str:
    """Return the character that, outside quotes, divides the most lines into as many cells."""
    unquoted = [line for line in _QUOTED.sub('""', "".join(lines)).splitlines() if line.strip()]

    def agreement(mark: str) -> int:
        counts = Counter(line.count(mark) for line in unquoted if mark in line)
        return max(counts.values(), default=0)

    best = max(_DELIMITERS, key=agreement)
    divided = [line for line in unquoted if "," in line]
    # A heading such as "price" over 1,5 and 2,75 shows that there is only one column.
    if (
        best == ","
        and len(divided) < len(unquoted)
        and all(map(_NUMBER_WITH_COMMAS.fullmatch, divided))
    ):
        return ";"
    return best if agreement(best) else ","


def _escaped(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def as_typed(cell: str, place: str) -> str:
    """Return the text that a person gave a cell, or refuse one that a spreadsheet has changed."""
    if isinstance(cell, DateText):
        raise DatasetError(
            f"{place}: the spreadsheet has made a date or time of a cell ({cell}); format the "
            "column as text, and type it again"
        )
    return unescaped(cell.strip())


def unescaped(cell: str) -> str:
    """Drop the ' that marks a formula or a number as text."""
    return cell[1:] if re.match(r"'[-=+@＝＋－＠0-9]", cell) else cell
