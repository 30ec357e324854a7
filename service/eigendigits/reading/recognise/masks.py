"""Masks, such as 999 99 or dd/mm/yyyy: what may be written for one, and the text that it gives."""

import re
from collections.abc import Sequence
from datetime import date
from typing import TypeAlias

from eigendigits.errors import BadValueError
from eigendigits.reading.recognise.alphabet import DIGITS, MARKS

MAX_CHARACTERS = 40

State: TypeAlias = dict[Sequence[str], int]
"""The symbols that it takes, and the states to which they lead."""

_DATE_PARTS = re.compile("dd|mm|yyyy|yy")
_SEPARATORS = "./-"  # any of which people write in a date, or for a space
_LEAP_YEAR, _YEARS = 2000, range(1800, 2200)


def as_mask(format: str) -> str:
    """Return a mask or a date's format with a 9 for each digit, or refuse it."""
    mask = _DATE_PARTS.sub(lambda part: "9" * len(part[0]), format)
    parts = "".join(sorted(part[0] for part in _DATE_PARTS.findall(format)))
    is_plain = mask.endswith("9") and not mask.strip("9 " + MARKS) and mask == mask.strip()
    if not is_plain or len(mask) > MAX_CHARACTERS or parts not in ("", "dm", "my", "dmy"):
        raise BadValueError(
            f"format is {format[:50]!r}; expected digits, number, a date such as dd/mm/yyyy, or a "
            f"mask such as 999-99: up to {MAX_CHARACTERS} of 9 (any digit), spaces and "
            f"{' '.join(MARKS)}, ending in 9"
        )
    return mask


def text_states(format: str) -> list[State]:
    """Return the automaton of its texts, without their spaces. A text ends in the last state."""
    mask = as_mask(format).replace(" ", "")
    states: list[State] = [{DIGITS if c == "9" else c: n + 1} for n, c in enumerate(mask)]
    return [*states, {}]


def written_states(format: str, needs_marks: bool) -> list[State]:
    """Return that of what may be written. In a date, 3.7.2026 will do for 03/07/2026."""
    mask, is_date = as_mask(format), bool(_DATE_PARTS.search(format))
    states: list[State] = [{} for _ in range(len(mask) + 1)]
    for n, character in reversed(list(enumerate(mask))):
        if character == "9":
            states[n] = {DIGITS: n + 1}
            if _may_be_short(format, n - 1):
                states[n][_SEPARATORS] = n + 2
        elif is_date or character == " ":
            states[n] = states[n + 1] | {_SEPARATORS + character.strip(): n + 1}
        else:
            states[n] = ({} if needs_marks else states[n + 1]) | {character: n + 1}
    return states


def filled(format: str, symbols: Sequence[str]) -> tuple[str, list[int]]:
    """Return the text for what is written, and which symbol each of its characters is at."""
    text, sources, n = "", list[int](), 0
    for place, character in enumerate(as_mask(format)):
        is_digit = symbols[n] in DIGITS
        if character != "9":
            is_written, shown = not is_digit, character
        else:
            is_written = not (_may_be_short(format, place) and symbols[n + 1] not in DIGITS)
            shown = symbols[n] if is_written else "0"
        text, sources, n = text + shown, [*sources, n], n + is_written
    return text, sources


def date_fault(format: str, text: str) -> str | None:
    """Return why a text is no likely date, if the format is that of a date."""
    parts = {p[0][0]: text[p.start() : p.end()] for p in _DATE_PARTS.finditer(format)}
    year = int(parts.get("y", 0)) + _LEAP_YEAR * (len(parts.get("y", "")) <= len("yy"))
    if year not in _YEARS:
        return f"its year is not between {_YEARS[0]} and {_YEARS[-1]}"
    try:
        date(year, int(parts.get("m", 1)), int(parts.get("d", 1)))
    except ValueError:
        return "there is no such date"
    return None


def _may_be_short(format: str, place: int) -> bool:
    """Say whether a day or a month begins there, and has a mark after it."""
    return place >= 0 and bool(re.match(r"(dd|mm)[^dmy9]", format[place:]))
