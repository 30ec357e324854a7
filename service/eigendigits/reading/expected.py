"""The text that a caller expects, and its probability against all others."""

from decimal import Decimal
from numbers import Integral, Real
from typing import NamedTuple, Self

import numpy as np

from eigendigits.errors import BadValueError
from eigendigits.reading.recognise.decoding import Hypothesis, Transcript, decode
from eigendigits.reading.recognise.format import ANY_FORMAT, Format
from eigendigits.reading.recognise.notation import as_number, as_read, is_ambiguous

_SEARCHED = 12  # texts; one that ranks lower has next to no chance
_DECIMALS = 10  # of a float, so that 0.1 + 0.2 is 0.3


class Expected(NamedTuple):
    typed: str
    is_value: bool = False
    """Whether it came as a number, whose point cannot part thousands."""

    @classmethod
    def parse(cls, given: object) -> Self:
        if isinstance(given, Real) and not isinstance(given, Integral):
            return cls(np.format_float_positional(float(given), _DECIMALS, trim="-"), True)
        has_power = any(c.isdigit() and not c.isdecimal() for c in str(given))
        if has_power or not (text := as_read(str(given))):
            raise BadValueError(f"expected is {str(given)[:40]!r}; give a number such as 42")
        return cls(text)

    def text(self, format: Format) -> str:
        """Return it as a reading in this format would give it, or refuse it."""
        text, about = self.typed, f"expected is {self.typed[:50]!r}, which"
        if format.has_value and not (self.is_value or ANY_FORMAT.fault(text)):
            meaning = as_number(text, "", format.decimal)
            if is_ambiguous(text) and not format.decimal:
                raise BadValueError(f"{about} {str(meaning.doubt).removeprefix('it ')}")
            text = meaning.text if meaning.is_usual else text
        if fault := format.fault(text):
            raise BadValueError(f"{about} {fault}")
        return text


def probability_of(text: str, read: Transcript, format: Format, has_candidates: bool) -> float:
    """Candidates do not count, since they draw any writing towards themselves."""

    def among(hypotheses: list[Hypothesis]) -> list[float]:
        return [one.probability for one in hypotheses if are_same(text, one.text, format)]

    found = [] if has_candidates else among(read.hypotheses)
    return min(sum(found or among(decode(read.frames, format, _SEARCHED).hypotheses)), 1)


def are_same(text: str, other: str, format: Format) -> bool:
    """Where texts have a value, 3.50 is 3,5."""
    ours, theirs = format.key(text), format.key(other)
    return Decimal(ours) == Decimal(theirs) if format.has_value else ours == theirs
