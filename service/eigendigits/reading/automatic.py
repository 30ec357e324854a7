"""`layout=auto`: reads a page as a number, as boxes and as a table, and keeps what says most."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple, TypeAlias

from msgspec.structs import replace

from eigendigits.errors import LimitError
from eigendigits.reading.fields import Field, Grid
from eigendigits.reading.locate.boxes import row_lengths
from eigendigits.reading.picture import Grey
from eigendigits.reading.recognise.masks import MAX_CHARACTERS
from eigendigits.reading.results import Reading

Read: TypeAlias = Callable[[Grey, Field], Reading]

_FEWEST_BOXES, _MOST_ROWS = 3, 5
_TEMPER = 0.25  # the power of a confidence: one doubtful digit must not rule out the other seven
_UNFAMILIAR_WEIGHT = 0.3
# Read as one line, rules turn into digits and cells run together. So a tie goes to the rules.
_TABLE_WEIGHT, _BOXES_WEIGHT = 1.1, 1.2
# The texts that a table must be expected to hold; and if it is to overrule a clear number.
_LEAST_FILLED, _WELL_FILLED, _CLEAR = 1.5, 3, 0.8
_POSSIBLE = 0.1  # the confidence of a line that is more than print read as digits
_NO_MATCH = 0.01  # confidences under it count alike: the number may not be among the candidates
_RIVAL, _PLAUSIBLE = 0.5, 0.4  # the least share of the best one's evidence; the least confidence


class _Candidate(NamedTuple):
    reading: Reading
    evidence: float
    """About how many digits it accounts for."""

    def overlaps(self, other: "_Candidate") -> bool:
        if not ((one := self.reading.box) and (two := other.reading.box)):
            return False
        return all(one[n] < two[n + 2] and two[n] < one[n + 2] for n in (0, 1))


def read_any_layout(read: Read, grey: Grey, field: Field) -> Reading:
    """If numbers in another place are nearly as likely to be meant, the reading is not `ok`."""
    field = replace(field, layout=None)
    as_line = _Candidate(line := read(grey, field), _digits(line))
    tables = list(_table(read, grey, field, line))
    has_rows = [table for table in tables if len(table.reading.cells or ()) > 1]
    is_in_table = any(not line.text or as_line.overlaps(table) for table in has_rows)
    found = tables if is_in_table else [as_line, *tables]
    fewest = max(_FEWEST_BOXES, field.allowed.digit_count, _RIVAL * found[-1].evidence)
    for row in _rows_of_boxes(read, grey, field, fewest):
        # A printed pattern behind a number passes for boxes, but not for boxes without a fault.
        is_pattern = row.reading.detail and line.status != "unfamiliar" and row.overlaps(as_line)
        found = found if is_pattern else [*found, row]
    best, *others = sorted(found, key=lambda one: -one.evidence)
    if best.reading.box and any(map(best.overlaps, tables)):  # a search finds only one table
        others += _table(read, grey.without(best.reading.box), field, line)
    if best.reading.cells and not best.evidence:
        _doubt(best.reading, "the table has no number besides its headings")
    if best.reading.boxes and as_line.overlaps(best) and _goes_beyond(line, best.reading):
        _doubt(best.reading, f"writing goes on beyond the boxes, and may be {line.text}")
    named = [best]
    for other in others:
        is_rival = other.evidence > _RIVAL * best.evidence and not any(map(other.overlaps, named))
        if is_rival and (other.reading.cells or (other.reading.confidence or 0) > _PLAUSIBLE):
            _doubt(best.reading, f"the page also has {_described(other.reading)}")
            named.append(other)
    return best.reading


def _table(read: Read, grey: Grey, field: Field, line: Reading) -> Iterator[_Candidate]:
    if field.candidates is None:  # which are for one number
        with suppress(LimitError):
            table = read(grey, replace(field, grid=Grid(None)))
            if sum(map(_plainness, table.parts)) >= _least_filled(table, line):
                yield _Candidate(table, _TABLE_WEIGHT * sum(map(_digits, _body(table))))


def _rows_of_boxes(read: Read, grey: Grey, field: Field, fewest: float) -> Iterator[_Candidate]:
    if fewest > MAX_CHARACTERS:
        return
    counts = (n for n in row_lengths(grey.image, _FEWEST_BOXES) if fewest <= n <= MAX_CHARACTERS)
    for count in islice(counts, _MOST_ROWS):
        (row := read(grey, replace(field, boxes=count))).boxes = count
        filled = min(len(row.characters) / count, 1)
        if row.text and row.status != "unfamiliar":
            yield _Candidate(row, _BOXES_WEIGHT * filled * _digits(row))


def _digits(reading: Reading) -> float:
    count = 0 if reading.kind else sum(map(str.isdigit, reading.text or ""))
    weight = _UNFAMILIAR_WEIGHT if reading.status == "unfamiliar" else 1
    return float(count * weight * max(reading.confidence or 0, _NO_MATCH) ** _TEMPER)


def _goes_beyond(line: Reading, row: Reading) -> bool:
    """Say whether a line that crosses a row of boxes has a digit outside it."""
    left, _, right, _ = row.box or (0, 0, 0, 0)
    middles = [(one.box[0] + one.box[2]) / 2 for one in line.characters if one.label.isdigit()]
    return (line.confidence or 0) > _POSSIBLE and not all(left < x < right for x in middles)


def _least_filled(table: Reading, line: Reading) -> float:
    """Scraps of other lines, above and below a number that was cut out, line up like a list."""
    is_clear = line.status != "unfamiliar" and (line.confidence or 0) > _CLEAR
    return _WELL_FILLED if is_clear and len(table.cells or ()) > 1 else _LEAST_FILLED


def _plainness(cell: Reading) -> float:
    """Any stray stroke reads as a 1."""
    is_plain = cell.status != "unfamiliar" and (cell.text or "").strip("1-./")
    return cell.confidence or 0 if is_plain else 0


def _body(table: Reading) -> list[Reading]:
    """Leave out the cells that only number the rows or the columns, as on an empty marks grid."""
    rows = table.cells or []
    numbering = set()
    for edge in (rows[0], [row[0] for row in rows]) if len(rows) > 1 else ():
        for start in 0, 1:
            own = [cell for n, cell in enumerate(edge, start) if cell.text == str(n)]
            if 2 * len(own) >= len(edge) and len(rows[0]) > 1:
                numbering |= set(map(id, own))
    return [cell for cell in table.parts if id(cell) not in numbering]


def _described(reading: Reading) -> str:
    if reading.cells:
        return f"a table of {len(reading.cells)}x{len(reading.cells[0])}"
    return f"{reading.text} in {reading.boxes} boxes" if reading.boxes else str(reading.text)


def _doubt(reading: Reading, reason: str) -> None:
    reading.doubt(reason)
    reading.cap_confidence()
    if reading.cells:
        reading.warning = "; ".join(filter(None, [reading.warning, reason]))
