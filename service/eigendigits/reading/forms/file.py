"""Reads a form file. A mistake is reported with its field, and with what was probably meant."""

import tomllib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from graphlib import CycleError, TopologicalSorter
from math import prod
from pathlib import Path
from typing import Any, TypeAlias

from msgspec.structs import replace

from eigendigits.datasets.spreadsheet import Upload
from eigendigits.errors import EigenDigitsError, FormError, LimitError, MissingExtraError
from eigendigits.intake.batches import paginate
from eigendigits.intake.files import MAX_PIXELS
from eigendigits.intake.pictures import Pictures
from eigendigits.options import parse_options
from eigendigits.reading.fields import MAX_CELLS, Candidates
from eigendigits.reading.forms.fields import KEYS, FormField
from eigendigits.reading.forms.form import Form
from eigendigits.reading.forms.geometry import find_cells
from eigendigits.reading.forms.template import Template
from eigendigits.reading.forms.zone import Zone
from eigendigits.reading.picture import load_grey
from eigendigits.reading.recognise.format import MAX_CANDIDATES
from eigendigits.reading.roster import Roster, read_roster

MAX_BYTES, MAX_PAGES, MAX_FIELDS, MAX_NAME = 256 * 1024, 20, 200, 100
MAX_TERMS, MAX_FIELD_PIXELS = 2 * MAX_CELLS, 24_000_000
MAX_AREA = 2
"""Of the regions on a page together, in pages."""

Files: TypeAlias = Callable[[str], Path | Upload]
"""Gives a file by the name that the form has for it."""

# What people may try in place of a key, and no likeness of spelling would find.
_MEANT = {"type": "kind", "image": "picture", "roster": "candidates", "mask": "format"}
_MEANT |= {"minimum": "min", "maximum": "max", "sum": "sum_of", "box": "region", "table": "grid"}


def parse_form(
    source: Path | Upload, files: Files, picture: Upload | None = None, max_pixels: int = MAX_PIXELS
) -> Form:
    """`picture` stands for the one that the form names."""
    with _about(str(source)):
        table, fields = _parsed(source)
        rosters, listed = {}, 0
        for name, keys in table["fields"].items():
            with _about(f"field {name}"):
                if isinstance(file := keys.get("candidates"), str):
                    rosters[name] = read_roster(
                        files(file), fields[name].column, fields[name].field
                    )
                    fields[name] = _among(fields[name], rosters[name])
            if (listed := listed + len(fields[name].field.candidates or ())) > MAX_CANDIDATES:
                raise LimitError(f"its fields have over {MAX_CANDIDATES:,} candidates, the limit")
        if not (picture or isinstance(table.get("picture"), str)):
            raise FormError('picture is missing; begin the file with picture = "blank.pdf"')
        templates = read_templates(picture or files(table["picture"]), max_pixels)
        zones = {name: _zone(name, options, templates) for name, options in fields.items()}
        return _checked(Form(templates, zones, rosters))


def read_fields(source: Path) -> dict[str, FormField]:
    """Return what the file itself says, without opening those that it names."""
    with _about(str(source)):
        return _parsed(source)[1]


def _parsed(source: Path | Upload) -> tuple[dict[str, Any], dict[str, FormField]]:
    table = _table(_content(source))
    fields = {name: _options(name, keys) for name, keys in table["fields"].items()}
    _check_together(fields)
    terms = {term for options in fields.values() for term in options.sum_of or ()}
    for name, own in fields.items():
        is_counted = name in terms or own.sum_of or (own.min, own.max) != (None, None)
        if is_counted and not own.field.format.name:
            fields[name] = _options(name, table["fields"][name] | {"format": "number"})
    return table, fields


def read_templates(file: Path | Upload, max_pixels: int = MAX_PIXELS) -> list[Template]:
    pages = paginate(Pictures([_content(file)], names=[str(file)]), most=MAX_PAGES)[0]
    if len(pages.items) > MAX_PAGES:
        raise LimitError(f"{file} has more than {MAX_PAGES} pages, the limit for a form")
    templates = []
    for n, page in enumerate(pages.items):
        try:
            templates.append(Template(load_grey(page, max_pixels).image))
        except EigenDigitsError as error:
            raise error.about(pages.name(n)) from None
    return templates


@contextmanager
def _about(subject: str) -> Iterator[None]:
    try:
        yield
    except EigenDigitsError as error:
        kind = type(error) if isinstance(error, LimitError | MissingExtraError) else FormError
        message = str(error)
        raise kind(message if message.startswith(subject) else f"{subject}: {message}") from None


def _content(file: Path | Upload) -> bytes:
    try:
        return file.read_bytes()
    except (OSError, ValueError) as error:
        raise FormError(f"{file} cannot be read: {getattr(error, 'strerror', error)}") from None


def _table(content: bytes) -> dict[str, Any]:
    if len(content) > MAX_BYTES:
        raise LimitError(f"it is past the limit of {MAX_BYTES:,} bytes for a form file")
    try:
        table = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise FormError(
            "it is not UTF-8 text; a form file is TOML, and names its picture"
        ) from None
    except (ValueError, RecursionError) as error:
        raise FormError(f"it is not valid TOML: {error}") from None
    _check_keys(table, ["picture", "fields"])
    if not (isinstance(fields := table.get("fields"), dict) and fields):
        raise FormError("it has no fields; begin each with a line such as [fields.total]")
    if len(fields) > MAX_FIELDS:
        raise LimitError(f"it has {len(fields):,} fields; the limit is {MAX_FIELDS}")
    return table


def _options(name: str, keys: Any) -> FormField:
    with _about(f"field {name[:MAX_NAME]}"):
        if not (name.strip() and name.isprintable() and len(name) <= MAX_NAME):
            raise FormError(f"a name must have 1 to {MAX_NAME} printable characters")
        if not isinstance(keys, dict):
            raise FormError(f"expected its keys under a line [fields.{name}]")
        _check_keys(keys, KEYS["number"])
        is_file = isinstance(keys.get("candidates"), str)
        options = parse_options(FormField, keys | ({"candidates": None} if is_file else {}))
        if unfit := [key for key in keys if key not in KEYS[options.kind]]:
            raise FormError(f'{unfit[0]} is for numbers, and its kind is "{options.kind}"')
        if options.column and not is_file:
            raise FormError("column names a column of a roster, but candidates names no file")
        return options


def _among(options: FormField, roster: Roster) -> FormField:
    return replace(options, field=replace(options.field, candidates=Candidates(roster.members)))


def _check_keys(given: Collection[str], known: Collection[str]) -> None:
    for key in given:
        if key not in known:
            raise FormError(f"unknown key {key[:40]!r}; {_suggestion(key, known)}")


def _suggestion(word: str, known: Collection[str]) -> str:
    close = get_close_matches(_MEANT.get(word.lower(), word.lower())[:MAX_NAME], known, 1)
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(list(known)[:20])}"


def _check_together(fields: Mapping[str, FormField]) -> None:
    _check_size(
        sum(
            prod((o.field.grid and o.field.grid.shape) or [o.field.boxes or 1])
            for o in fields.values()
        )
    )
    for name, options in fields.items():
        terms = options.sum_of or ()
        with _about(f"field {name}"):
            for term in terms:
                if term not in fields:
                    raise FormError(
                        f"sum_of has no field {term[:40]!r}; {_suggestion(term, fields)}"
                    )
                if fields[term].kind != "number":
                    raise FormError(f"sum_of names {term}, which is no number")
                if terms.count(term) > 1:
                    raise FormError(f"sum_of names {term} twice")
    try:
        TopologicalSorter({name: one.sum_of or () for name, one in fields.items()}).prepare()
    except CycleError as error:
        raise FormError(f"field {error.args[1][0]}: sum_of leads back to itself") from None
    for page in {options.page for options in fields.values()}:
        regions = [one.field.region for one in fields.values() if one.page == page]
        if sum((r.right - r.left) * (r.bottom - r.top) for r in regions if r) > MAX_AREA:
            raise LimitError(
                f"the regions on page {page} cover it over {MAX_AREA} times, the limit"
            )


def _check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        raise LimitError(f"it has {cells:,} boxes and cells; the limit is {MAX_CELLS:,}")


def _zone(name: str, options: FormField, templates: list[Template]) -> Zone:
    with _about(f"field {name}"):
        if options.page > len(templates):
            raise FormError(f"page is {options.page}, but the picture has {len(templates)}")
        template = templates[options.page - 1]
        return Zone(options, template, find_cells(template, options))


def _checked(form: Form) -> Form:
    _check_size(sum(prod(zone.cells.shape) for zone in form.zones.values()))
    if form.pixels > MAX_FIELD_PIXELS:
        raise LimitError(f"its fields take over {MAX_FIELD_PIXELS:,} pixels to read, the limit")
    terms = (term for zone in form.zones.values() for term in zone.options.sum_of or ())
    if sum(len(form.columns[term]) for term in terms) > MAX_TERMS:
        raise LimitError(f"its sums have more than {MAX_TERMS:,} terms, the limit")
    columns = [column for own in form.columns.values() for column in own]
    if twice := [name for name in form.zones if columns.count(name) > 1]:
        raise FormError(f"field {twice[0]}: a cell of a grid has that name too; rename one")
    return form
