"""eigendigits read"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from eigendigits.cli import flags
from eigendigits.cli.output import complain, print_json, print_table, progress_bars, say
from eigendigits.errors import BadValueError
from eigendigits.outputs import check_output

if TYPE_CHECKING:
    from eigendigits.reading.fields import ReadOptions
    from eigendigits.reading.forms.form import Form
    from eigendigits.reading.roster import Roster
    from eigendigits.sheets.sheet import Sheet
    from eigendigits.sheets.stack import Scan


def read(
    context: typer.Context,
    paths: Annotated[
        list[Path], Argument(metavar="PATH...", help="Pictures, PDFs, or folders of them.")
    ],
    model: Annotated[
        str | None,
        Option("--model", metavar="NAME[@VERSION]", help="[default: EIGENDIGITS_READER, numbers]"),
    ] = None,
    form: flags.Form = None,
    format: flags.Format = None,
    decimal: flags.Decimal = None,
    candidates: Annotated[
        Path | None,
        Option(metavar="FILE", help="The texts that it can be: one a line, or a roster's CSV."),
    ] = None,
    column: Annotated[
        str | None, Option(metavar="NAME", help="The roster's column that has those texts.")
    ] = None,
    boxes: flags.Boxes = None,
    grid: flags.Grid = None,
    header: Annotated[
        str | None,
        Option(metavar="[A,B,C]", help="The first row names the columns; or give their names."),
    ] = None,
    ocr: Annotated[
        bool | None, Option("--ocr/--no-ocr", help="Read a table's words. [default: if installed]")
    ] = None,
    all: Annotated[bool, Option("--all", help="Read every number on a page.")] = False,
    region: flags.Region = None,
    every: Annotated[int, Option(metavar="N", help="Read only the first page of each N.")] = 1,
    top: Annotated[int | None, Option(metavar="N", help="With --json, the N likeliest.")] = None,
    threshold: flags.Threshold = None,
    output: Annotated[Path | None, Option(metavar="FILE.csv", help="Write a table.")] = None,
    review: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write a page on which to check the doubts.")
    ] = None,
    skip_unreadable: flags.SkipUnreadable = False,
    models: flags.Models = None,
    as_json: flags.AsJson = False,
) -> None:
    """Read whole numbers, rows of boxes, tables, lists and forms.

    A file or page that cannot be read is reported, and makes the exit status 2.
    """
    from eigendigits.datasets.spreadsheet import write_rows
    from eigendigits.model.registry import load_reader
    from eigendigits.options import declared, parse_options
    from eigendigits.reading.fields import ReadOptions
    from eigendigits.reading.forms.store import files_of, open_form
    from eigendigits.reading.ocr import has_ocr
    from eigendigits.reading.roster import read_roster
    from eigendigits.sheets.checking import ALTERNATIVES, write_checks
    from eigendigits.sheets.form_sheet import form_sheet
    from eigendigits.sheets.sheet import page_sheet, table_sheet
    from eigendigits.sheets.stack import (
        flag_duplicate_fields,
        flag_duplicates,
        list_files,
        read_stack,
    )

    opened = open_form(form) if form else None
    inputs = [*paths, *filter(None, [candidates]), *(files_of(form) if form else ())]
    if output:
        check_output(output, "csv", inputs)
    if review:
        check_output(review, "html", inputs)
    if output and review and output.resolve() == review.resolve():
        raise BadValueError(f"--output and --review are both {output}; name two files")
    if column and not candidates:
        raise BadValueError("--column names a column of --candidates, which is not given")
    asked = {name: flag for name, flag in context.params.items() if name in declared(ReadOptions)}
    asked["top"] = ALTERNATIVES if review and top is None else top
    asked["ocr"] = has_ocr() if ocr is None else ocr
    options = parse_options(ReadOptions, asked | {"candidates": None})  # that flag names a file
    if form and candidates:
        raise BadValueError("with a form, candidates is a key of its fields; put it in its file")
    roster = read_roster(candidates, column, options.field) if candidates else None
    options = options.among(roster.members) if roster else options
    reader = load_reader(model, models)

    with progress_bars():
        scans = read_stack(reader, list_files(paths), options, opened)
        if roster and not (roster.is_list or grid or all):
            flag_duplicates(scans, roster)
        if opened:
            flag_duplicate_fields(scans, opened)
            sheet = form_sheet(scans, opened)
        else:
            sheet = table_sheet(scans) if grid else page_sheet(scans, roster)
        errors = [scan.reading.error for scan in scans if scan.reading.error]
        for error in errors:
            complain("warning" if skip_unreadable else "error", error)
        if len(errors) == len(scans) and not as_json:
            raise typer.Exit(2)
        if grid and (output or review) and not any(scan.reading.cells for scan in scans):
            raise BadValueError(f"{sheet.flags[0].place}: {sheet.flags[0].reason}")
        if output:
            write_rows(output, sheet.header, sheet.rows)
        if review:
            saves_as = (output or review.with_suffix(".csv")).name
            write_checks(review, sheet, options.field.region, saves_as)

    if as_json:
        results = [_result(scan, roster, opened, options) for scan in scans]
        print_json({"results": results, "model": reader.identity})
    else:
        _report(sheet, output, review, is_grid=bool(grid))
    if grid and ocr is None and not has_ocr() and any(map(_has_words, scans)):
        complain("note", "to read the words too, install: pip install 'eigendigits[ocr]'")
    if len(errors) == len(scans) or (errors and not skip_unreadable):
        raise typer.Exit(2)


def _has_words(scan: "Scan") -> bool:
    return any(cell.status == "unfamiliar" for cell in scan.reading.parts)


def _result(
    scan: "Scan", roster: "Roster | None", form: "Form | None", options: "ReadOptions"
) -> dict[str, Any]:
    formats = form.formats if form else options.field.format
    result: dict[str, Any] = {"source": str(scan.source)} | scan.reading.as_json(formats)
    _add_member(result, roster)
    for name, field in result.get("fields", {}).items():
        _add_member(field, form.rosters.get(name) if form else None)
    for page, own in zip(result.get("pages", ()), scan.pages, strict=False):
        page |= {"source": str(own.source)} if own else {}
    return result


def _add_member(result: dict[str, Any], roster: "Roster | None") -> None:
    if roster and roster.columns and (member := roster.member(result.get("text"))):
        result["roster"] = dict(zip(roster.columns, member.cells, strict=True))


def _report(sheet: "Sheet", output: Path | None, review: Path | None, is_grid: bool) -> None:
    if output:
        say(f"Wrote {len(sheet.rows):,} row{'s' * (len(sheet.rows) != 1)} to {output}.")
    else:
        _print_sheet(sheet, is_grid)
    if sheet.flags and (output or is_grid):
        say()
        say(f"{len(sheet.flags):,} to check:")
        doubts = [(flag.place, flag.reading.as_cell, flag.reason) for flag in sheet.flags]
        print_table(["where", "text", "why"], doubts, left=3)
    if review:
        say(f"Open {review} to check the doubts and save the corrected table.")


def _print_sheet(sheet: "Sheet", is_grid: bool) -> None:
    """Leave out the named columns that are empty, unless they are a table's."""
    rows = [[f"{c:.4f}" if isinstance(c, float) else c or "" for c in row] for row in sheet.rows]
    if sheet.header and is_grid:
        rows.insert(0, list(sheet.header))
    elif sheet.header:
        named = zip(sheet.header, *rows, strict=True)
        rows = list(map(list, zip(*(cells for cells in named if any(cells[1:])), strict=True)))
    print_table(list(map(str, rows[0])), rows[1:], left=0 if is_grid else len(sheet.header))
