"""Decides whether a slanting stroke in a cell is a slash or a 1."""

from eigendigits.arrays import Floats
from eigendigits.reading.recognise.alphabet import SYMBOLS
from eigendigits.reading.recognise.decoding import Transcript, decode
from eigendigits.reading.recognise.format import Format

_ONE, _SLASH = SYMBOLS.index("1"), SYMBOLS.index("/")
_IS_ONE = 0.85  # not so sure that a plain slash could pass as an `ok` 1
_POSSIBLE, _PLAIN = 0.01, 0.9  # chances: of a slash worth a second look, and of a text that is sure


def as_ones(probabilities: Floats) -> Floats:
    """In a box, or among plain numbers, a slanting stroke is far likelier to be a 1."""
    moved = probabilities.copy()
    moved[:, _ONE] += _IS_ONE * moved[:, _SLASH]
    moved[:, _SLASH] *= 1 - _IS_ONE
    return moved


def settle_slashes(
    table: list[Transcript | None], format: Format, count: int
) -> list[Transcript | None]:
    """Keep a table's slashes only if they are asked for, or it has a plain date or fraction."""
    plain = [cell.best.text for cell in table if cell and cell.best.probability > _PLAIN]
    if format.is_listed or any("/" in text for text in [format.mask, *plain]):
        return table

    def settled(cell: Transcript) -> Transcript:
        probabilities, _ = frames = cell.frames
        if not (cell.has_digits and probabilities[:, _SLASH].max() > _POSSIBLE):
            return cell
        return decode(frames._replace(probabilities=as_ones(probabilities)), format, count)

    return [cell and settled(cell) for cell in table]
