"""What a caller can ask of a reader. The query, its schema and the protocol all come from here."""

import csv
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace as replace_fields
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, Self

from msgspec import Meta, Struct
from msgspec.structs import replace

from eigendigits.errors import BadValueError, LimitError, require_extra
from eigendigits.intake.batches import PageRanges
from eigendigits.options import Count, Threshold, declared
from eigendigits.reading.expected import Expected
from eigendigits.reading.recognise.format import ANY_FORMAT, MAX_CANDIDATES, Format
from eigendigits.reading.recognise.masks import MAX_CHARACTERS
from eigendigits.reading.recognise.notation import DecimalMark
from eigendigits.verdicts import EXPECTED

MAX_CELLS, MAX_TOP = 2500, 100
BoxCount = Annotated[int, Meta(ge=1, le=MAX_CHARACTERS)]
TopCount = Annotated[int, Meta(ge=1, le=MAX_TOP)]

READING_ONLY = "all", "layout", "header", "ocr"
"""The options that suit neither a form's field nor labelled pictures."""
_LAYOUTS = "boxes", "grid", "all", "layout"


class Candidates(tuple[str, ...]):
    @classmethod
    def parse(cls, given: str | Iterable[str]) -> Self:
        if not isinstance(given, Iterable):
            raise BadValueError("candidates must be strings, so that leading zeros stay")
        return cls(given.split(maxsplit=MAX_CANDIDATES) if isinstance(given, str) else given)


class Grid(NamedTuple):
    shape: tuple[int, int] | None
    """Rows and columns; None for whatever the table has."""

    @classmethod
    def parse(cls, given: str | Sequence[int]) -> Self:
        text = "x".join(map(str, given)) if isinstance(given, tuple | list) else str(given)
        if (text := text.strip().lower()) == "auto":
            return cls(None)
        sides = re.fullmatch(r"([0-9]{1,4}) *[x×] *([0-9]{1,4})", text)
        if sides and 1 < int(sides[1]) * int(sides[2]) <= MAX_CELLS:
            return cls((int(sides[1]), int(sides[2])))
        raise BadValueError(
            f"grid is {text[:40]!r}; expected auto, or rows and columns such as 9x9, "
            f"with 2 to {MAX_CELLS:,} cells"
        )


def check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        raise LimitError(f"has a grid of {cells:,} cells; the limit is {MAX_CELLS:,}")


class Header(NamedTuple):
    names: tuple[str, ...] | None
    """None if the table's first row has them."""

    @classmethod
    def parse(cls, given: Any) -> Self | None:
        """Take true or false, a line of CSV, or a list of names."""
        if (word := str(given).strip().lower()) in ("true", "false"):
            return cls(None) if word == "true" else None
        with suppress(TypeError, AttributeError, csv.Error):
            lines = (
                csv.reader([given], skipinitialspace=True) if isinstance(given, str) else [given]
            )
            if any(names := tuple(name.strip() for line in lines for name in line)):
                return cls(names)
        raise BadValueError(
            f"header is {str(given)[:40]!r}; expected true, or the columns' names such as a,b,c"
        )


class Region(NamedTuple):
    """Shares of a picture's sides."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def parse(cls, given: str | Sequence[float]) -> Self:
        with suppress(TypeError, ValueError):
            region = cls(*map(float, given.split(",") if isinstance(given, str) else given))
            if 0 <= region.left < region.right <= 1 and 0 <= region.top < region.bottom <= 1:
                return region
        raise BadValueError(
            f"region is {str(given)[:60]!r}; expected left,top,right,bottom as shares of the "
            "picture from 0 to 1, such as 0.5,0,1,0.25"
        )


class FormName(str):
    """In the service a name, and elsewhere the path of a form file."""

    @classmethod
    def parse(cls, given: object) -> Self:
        if not (isinstance(given, str | os.PathLike) and str(given)):
            raise BadValueError(f"form is {given!r:.42}; expected the name of a form")
        return cls(os.fspath(given))


class Field(Struct, frozen=True, dict=True):
    """Where to look, and what may be written there."""

    format: Annotated[Format, "`digits`, `number`, `dd/mm/yyyy`, or a mask: `99-99`."] = ANY_FORMAT
    candidates: Annotated[Candidates | None, "The texts that it can be, one a line."] = None
    decimal: Annotated[DecimalMark | None, "The decimal mark; the other parts thousands."] = None
    boxes: Annotated[BoxCount | None, "Read a row of N boxes."] = None
    grid: Annotated[Grid | None, "Read a table or a list: `auto`, or such as `9x9`."] = None
    all: Annotated[bool, "Read every number on the page."] = False
    layout: Annotated[Literal["auto"] | None, "`auto` chooses a number, boxes or a table."] = None
    header: Annotated[Header | None, "`true` if the first row names the columns, or `a,b,c`."] = (
        None
    )
    ocr: Annotated[bool, "Read a table's words too, by the extra `ocr`."] = False
    region: Annotated[Region | None, "Look only in `left,top,right,bottom`, each 0 to 1."] = None

    def __post_init__(self) -> None:
        if len(given := [name for name in _LAYOUTS if getattr(self, name)]) > 1:
            raise BadValueError(f"{given[0]} and {given[1]} are both given; choose one")
        if self.header and not self.grid:
            raise BadValueError("header names the columns of a table; give grid too")
        if self.ocr:
            require_extra("rapidocr", "ocr", "reading words needs an OCR engine")
        if (digits := self.allowed.digit_count) > (self.boxes or MAX_CHARACTERS):
            raise BadValueError(
                f"format={self.format.name} has {digits} digits, but boxes is {self.boxes}"
            )

    @property
    def has_layout(self) -> bool:
        """Whether it is anything but one free line."""
        return any(getattr(self, name) for name in _LAYOUTS)

    @cached_property
    def notation(self) -> Format:
        """The format, with its decimal mark."""
        return replace_fields(self.format, decimal=self.decimal)

    @cached_property
    def allowed(self) -> Format:
        """The texts that fit both the format and the candidates."""
        return self.notation if self.candidates is None else self.notation.among(self.candidates)


class ReadOptions(Struct, frozen=True):
    """A field, and the rest of a request."""

    field: Field = Field()
    form: Annotated[FormName | None, "Read the fields of this form."] = None
    top: Annotated[TopCount | None, "Also give the N likeliest texts."] = None
    threshold: Annotated[Threshold | None, "The confidence from which it is `ok`."] = None
    expected: Annotated[Expected | None, EXPECTED] = None
    pages: Annotated[PageRanges | None, "Read only these of each document: `1-3,7`."] = None
    every: Annotated[Count, "Read only the first page of each N."] = 1
    preview: Annotated[bool, "Also give a small copy of the picture."] = False

    def __post_init__(self) -> None:
        if self.form:
            self.refuse_field_options()
        if self.expected:
            if many := [name for name in ("grid", "all", "layout") if getattr(self.field, name)]:
                raise BadValueError(f"expected is for one number, so it cannot go with {many[0]}")
            self.expected.text(self.field.notation)  # refuses one that does not fit

    def refuse_field_options(self) -> None:
        """A form says these for each of its fields."""
        if self.expected:
            raise BadValueError("expected is for one number, so it cannot go with form")
        for name, option in declared(Field).items():
            if name != "ocr" and getattr(self.field, name) != option.default:
                raise BadValueError(
                    f"with a form, {name} is a key of its fields; put it in its file"
                )

    def among(self, candidates: Iterable[str]) -> Self:
        """Return these options with more candidates, such as those of a roster or a body."""
        texts = Candidates([*candidates, *(self.field.candidates or ())])
        return replace(self, field=replace(self.field, candidates=texts))
