"""eigendigits audit"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from eigendigits.cli import flags
from eigendigits.cli.output import percent, print_json, print_table, progress_bars, say
from eigendigits.cli.results import MOST_PRINTED, check_results, say_rest, say_written, written

if TYPE_CHECKING:
    from eigendigits.training.audit import Audit


def audit(
    data: flags.Data,
    output: Annotated[
        Path | None, Option(metavar="FILE.xlsx|.csv", help="Write all that is found as a table.")
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write a page that shows the pictures.")
    ] = None,
    recipe: flags.RecipeName = "quick",
    limit: flags.Limit = None,
    split: flags.SplitName = None,
    seed: flags.Seed = 0,
    skip_unreadable: flags.SkipUnreadable = False,
    models: flags.Models = None,
    as_json: flags.AsJson = False,
) -> None:
    """Find likely wrong labels and duplicates, in and across both splits."""
    from eigendigits.training.audit import audit as examine
    from eigendigits.training.reports.audit import write_audit

    check_results(data, output, report)
    with progress_bars():
        found = examine(data, recipe, split, limit, seed, skip_unreadable)
    if output:
        found.write_table(output)
    if report:
        write_audit(found, report)
    if as_json:
        return print_json(found.summary() | written(output, report))
    _print(found)
    if not report and (found.suspects or found.duplicates):
        say()
        say("To see the pictures, add --report audit.html.")
    return say_written(output, report)


def _print(found: "Audit") -> None:
    say(
        f"Pictures: {len(found.images):,}. Labels to check: {len(found.suspects):,}. "
        f"Groups of duplicates: {len(found.duplicates):,}."
    )
    if found.suspects:
        say()
        rows = [
            (item.source, item.label, suggested, percent(confidence))
            for item, suggested, confidence in found.suspects[:MOST_PRINTED]
        ]
        print_table(["worst first", "label", "suggested", "confidence"], rows, left=3)
        say_rest(len(found.suspects))
    if found.duplicates:
        say()
        copies = [
            (item.source, item.label, number, group.kind)
            for number, group in enumerate(found.duplicates, 1)
            for item in group.items
        ]
        print_table(["duplicate", "label", "group", "kind"], copies[:MOST_PRINTED], left=4)
        say_rest(len(copies))
