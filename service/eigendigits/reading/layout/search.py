"""What a caller says about where the writing is: `boxes`, `grid` and `region`."""

import re
from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from eigendigits.errors import BadValueError
from eigendigits.reading.grammar import MAX_CHARACTERS, Grammar

Shape: TypeAlias = tuple[int, int] | Literal["auto"]
Region: TypeAlias = tuple[float, float, float, float]

MAX_CELLS = 2500


def check_boxes(boxes: int | None, grammar: Grammar) -> int | None:
    if boxes is None:
        return None
    if not isinstance(boxes, int | np.integer) or not 1 <= boxes <= MAX_CHARACTERS:
        raise BadValueError(f"boxes is {boxes!r}; expected a number from 1 to {MAX_CHARACTERS}")
    if (digits := (grammar.format or "").count("9")) > boxes:
        raise BadValueError(f"format={grammar.format} has {digits} digits, but boxes is {boxes}")
    return int(boxes)


def check_grid(grid: str | Sequence[int] | None) -> Shape | None:
    if grid is None:
        return None
    text = "x".join(map(str, grid)) if isinstance(grid, tuple | list) else str(grid)
    if (text := text.strip().lower()) == "auto":
        return "auto"
    if match := re.fullmatch(r"([0-9]{1,4}) *[x×] *([0-9]{1,4})", text):
        rows, columns = int(match[1]), int(match[2])
        if 2 <= rows * columns <= MAX_CELLS:
            return rows, columns
    raise BadValueError(
        f"grid is {text[:40]!r}; expected auto, or rows and columns such as 9x9, "
        f"with 2 to {MAX_CELLS:,} cells"
    )


def check_region(region: str | Sequence[float] | None) -> Region | None:
    if region is None:
        return None
    try:
        left, top, right, bottom = map(
            float, region.split(",") if isinstance(region, str) else region
        )
        if 0 <= left < right <= 1 and 0 <= top < bottom <= 1:
            return left, top, right, bottom
    except (TypeError, ValueError):
        pass
    raise BadValueError(
        f"region is {str(region)[:60]!r}; expected left,top,right,bottom as shares of the "
        "picture from 0 to 1, such as 0.5,0,1,0.25"
    )
