"""CSV files as spreadsheets save them, and as they can safely open them."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from eigendigits.errors import DatasetError

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")


def read_rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield each row that is not blank, with its line number. Tabs, ; or , part the cells."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            opening: list[str] = []
            for line in file:
                opening.append("\n" if line.lower().startswith("sep=") else line)
                if opening[-1].strip():
                    break
            # A comma comes last because it is also the decimal point of those who use semicolons.
            delimiter = next((mark for mark in "\t;" if mark in "".join(opening[-1:])), ",")
            reader = csv.reader(chain(opening, file), delimiter=delimiter, skipinitialspace=True)
            yield from ((reader.line_num, row) for row in reader if any(map(str.strip, row)))
    except UnicodeDecodeError:
        raise DatasetError(f'{path} is not UTF-8 text; save it as "CSV UTF-8"') from None
    except csv.Error as error:
        raise DatasetError(f"{path} is not a CSV file: {error}") from None


def write_rows(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a table whole or not at all. Text that would run as a formula gets a leading '."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            # Quotes keep a semicolon inside its cell where spreadsheets would split on it.
            plain, quoted = csv.writer(file), csv.writer(file, quoting=csv.QUOTE_ALL)
            for row in chain([header], rows):
                cells = [_as_text(cell) if isinstance(cell, str) else cell for cell in row]
                (quoted if re.search("[;\t]", str(cells)) else plain).writerow(cells)
        partial.replace(path)
    except OSError as error:
        raise DatasetError(f"cannot write {path}: {error.strerror}") from None
    finally:
        partial.unlink(missing_ok=True)


def _as_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell
