"""The text that a caller expects, and its probability against all others."""

from decimal import Decimal
from typing import Self

from eigendigits.errors import BadValueError
from eigendigits.reading.recognise.decoding import Hypothesis, Transcript, decode
from eigendigits.reading.recognise.format import Format
from eigendigits.reading.recognise.notation import as_read

_SEARCHED = 12  # texts; one that ranks lower has next to no chance


class Expected(str):
    @classmethod
    def parse(cls, given: object) -> Self:
        if not (text := as_read(str(given))):
            raise BadValueError(f"expected is {str(given)[:40]!r}; give a number such as 42")
        return cls(text)

    def probability(self, read: Transcript, format: Format, has_candidates: bool) -> float:
        """Candidates do not count, since they draw any writing towards themselves."""
        ranked = [] if has_candidates else self._among(read.hypotheses, format)
        ranked = ranked or self._among(decode(read.frames, format, _SEARCHED).hypotheses, format)
        return min(sum(one.probability for one in ranked), 1)

    def is_same(self, text: str, format: Format) -> bool:
        """Where the text has a value, 3.50 is 3,5."""
        ours, theirs = format.key(self), format.key(text)
        return Decimal(ours) == Decimal(theirs) if format.has_value else ours == theirs

    def _among(self, hypotheses: list[Hypothesis], format: Format) -> list[Hypothesis]:
        return [one for one in hypotheses if self.is_same(one.text, format)]
