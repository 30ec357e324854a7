"""eigendigits read"""

import sys
from collections.abc import Generator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from eigendigits.cli import flags
from eigendigits.cli.output import complain, escape_controls, print_json, print_table, say
from eigendigits.errors import BadValueError
from eigendigits.outputs import check_output, is_stream

if TYPE_CHECKING:
    from eigendigits.reading.results import Reading
    from eigendigits.reading.roster import Roster
    from eigendigits.sheets.entries import Entries
    from eigendigits.sheets.run import Run
    from eigendigits.sheets.sheet import Sheet
    from eigendigits.sheets.stack import Scan, Setup

_MOST_SHOWN = 60  # characters of a page's texts, as it is read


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
        Option(metavar="FILE", help="The texts that it can be: one a line, or a roster."),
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
    layout: Annotated[
        str | None, Option(metavar="auto", help="Choose a number, boxes or a table for each page.")
    ] = None,
    region: flags.Region = None,
    pages: Annotated[
        str | None, Option(metavar="1-3,7", help="Read only these of each document.")
    ] = None,
    every: Annotated[int, Option(metavar="N", help="Read only the first page of each N.")] = 1,
    top: Annotated[int | None, Option(metavar="N", help="With --json, the N likeliest.")] = None,
    threshold: flags.Threshold = None,
    expected: flags.Expected = None,
    output: Annotated[Path | None, Option(metavar="FILE.xlsx|.csv", help="Write a table.")] = None,
    review: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write a page on which to check the doubts.")
    ] = None,
    fresh: Annotated[bool, Option("--fresh", help="Reuse no page of an earlier run.")] = False,
    skip_unreadable: flags.SkipUnreadable = False,
    models: flags.Models = None,
    as_json: flags.AsJson = False,
) -> None:
    """Read whole numbers, rows of boxes, tables, lists and forms.

    A file or page that cannot be read is reported, and makes the exit status 2. With --output or
    --review, the same command goes on where it was stopped, and reads only what is new.
    """
    from eigendigits.datasets.spreadsheet import write_rows
    from eigendigits.model.registry import load_reader
    from eigendigits.options import declared, parse_options
    from eigendigits.reading.fields import ReadOptions
    from eigendigits.reading.forms.store import files_of, open_form
    from eigendigits.reading.ocr import has_ocr
    from eigendigits.reading.roster import read_roster
    from eigendigits.sheets.duplicates import flag_duplicates
    from eigendigits.sheets.review.file import ReviewFile
    from eigendigits.sheets.review.records import ALTERNATIVES, Records
    from eigendigits.sheets.run import Run
    from eigendigits.sheets.sheet import lay_out
    from eigendigits.sheets.stack import Setup, list_files
    from eigendigits.sheets.store import PageStore

    opened = open_form(form) if form else None
    inputs = [*paths, *filter(None, [candidates]), *(files_of(form) if form else ())]
    if output:
        check_output(output, "table", inputs)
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
    setup = Setup(options.among(roster.members) if roster else options, roster, opened)
    reader, files = load_reader(model, models), list_files(paths)
    written = [path for path in (output, review) if path and not is_stream(path)]
    store = PageStore.beside(written[0]) if written else None
    if store and fresh:
        store.clear()
    run = Run(reader, files, setup, store, needs_pictures=bool(review))
    records = Records(setup, run.digests)

    with ExitStack() as cleanup:
        if checks := review and cleanup.enter_context(closing(ReviewFile(review))):
            checks.add(records.start())
        scans = []
        for scan in cleanup.enter_context(closing(_with_progress(run, setup))):
            scans.append(scan)
            if checks:
                checks.add(records.scan(scan, run.pictures))
        flag_duplicates(scans, setup)
        sheet = lay_out(scans, setup)
        errors = [scan.reading.error for scan in scans if scan.reading.error]
        for error in errors:
            complain("warning" if skip_unreadable else "error", error)
        if len(errors) == len(scans) and not as_json:
            raise typer.Exit(2)
        if grid and (output or review) and not any(scan.reading.cells for scan in scans):
            raise BadValueError(f"{sheet.doubts[0].place}: {sheet.doubts[0].entry.reason}")
        if output:
            write_rows(output, sheet.header, sheet.rows, sheet.tinted)
        if checks:
            checks.add(records.sheet(sheet))
            checks.write(output.resolve() if output and output in written else None)

    if as_json:
        print_json({"results": [_result(scan, setup) for scan in scans], "model": reader.identity})
    else:
        _report(sheet, output, review)
    if ocr is None and not (form or has_ocr()) and any(map(_has_words, scans)):
        complain("note", "to read the words too, install: pip install 'eigendigits[ocr]'")
    if len(errors) == len(scans) or (errors and not skip_unreadable):
        raise typer.Exit(2)


def _with_progress(run: "Run", setup: "Setup") -> Generator["Scan", None, None]:
    """Say on standard error what each page has, as soon as it is read."""
    from eigendigits.sheets.entries import Entries

    total, stored, done = len(run.sources), set(run.stored), 0
    if stored:
        complain("note", f"{len(stored):,} of {total:,} pages were read before; --fresh rereads")
    try:
        for scan in run.scans():
            done += sum(map(bool, scan.pages))
            if total > 1 and scan.number not in stored:
                line = f"[{done}/{total}] {scan.place}: {_summary(Entries.of(scan, setup))}"
                print(escape_controls(line), file=sys.stderr)
            yield scan
    except (KeyboardInterrupt, GeneratorExit):
        if kept := len(run.stored):
            complain("note", f"{kept:,} of {total:,} pages are kept; the same command goes on")
        raise


def _summary(entries: "Entries") -> str:
    texts = " ".join(filter(None, (entry.reading.as_cell for entry in entries.all)))
    shown = texts if len(texts) <= _MOST_SHOWN else f"{texts[:_MOST_SHOWN]}…"
    return f"{shown} ({entries.scan.reading.status})".lstrip()


def _has_words(scan: "Scan") -> bool:
    return any(cell.status == "unfamiliar" for row in scan.reading.cells or () for cell in row)


def _result(scan: "Scan", setup: "Setup") -> dict[str, Any]:
    formats = setup.form.formats if setup.form else setup.options.field.format
    result: dict[str, Any] = {"source": scan.source} | scan.reading.as_json(formats)
    result |= _member(scan.reading, setup.roster)
    for name, field in (scan.reading.fields or {}).items():
        result["fields"][name] |= _member(field, setup.rosters.get(name))
    for page, own in zip(result.get("pages", ()), scan.pages, strict=False):
        page |= {"source": own.source} if own else {}
    return result


def _member(reading: "Reading", roster: "Roster | None") -> dict[str, Any]:
    if roster and roster.columns and (member := roster.match(reading)):
        return {"roster": dict(zip(roster.columns, member.cells, strict=True))}
    return {}


def _report(sheet: "Sheet", output: Path | None, review: Path | None) -> None:
    if output:
        say(f"Wrote {len(sheet.rows):,} row{'s' * (len(sheet.rows) != 1)} to {output}.")
    else:
        _print_sheet(sheet)
    if (doubts := sheet.doubts) and (output or sheet.is_table):
        say()
        say(f"{len(doubts):,} to check:")
        rows = [(place, entry.reading.as_cell, entry.reason) for entry, _, _, place in doubts]
        print_table(["where", "text", "why"], rows, left=3)
    if review:
        say(f"Open {review} to check the readings, and save a corrected copy from there.")
    if review and output:
        say(f"{output} itself stays uncorrected.")


def _print_sheet(sheet: "Sheet") -> None:
    """Leave out the named columns that are empty, unless they are a table's."""
    rows = [[f"{c:.4f}" if isinstance(c, float) else c or "" for c in row] for row in sheet.rows]
    if sheet.header and sheet.is_table:
        rows.insert(0, list(sheet.header))
    elif sheet.header:
        named = zip(sheet.header, *rows, strict=True)
        rows = list(map(list, zip(*(cells for cells in named if any(cells[1:])), strict=True)))
    print_table(list(map(str, rows[0])), rows[1:], left=0 if sheet.is_table else len(sheet.header))
