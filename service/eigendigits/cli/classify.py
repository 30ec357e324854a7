"""eigendigits classify"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from eigendigits.cli import flags
from eigendigits.cli.output import complain, print_json, print_table, progress_bars, say
from eigendigits.outputs import check_output

_COLUMNS = ["source", "label", "confidence", "status", "error"]


def classify(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Pictures, folders, datasets.")],
    model: flags.ModelName = None,
    labels: Annotated[str | None, Option(metavar="1,2,3", help="The only answers.")] = None,
    threshold: flags.Threshold = None,
    output: Annotated[Path | None, Option(metavar="FILE.xlsx|.csv", help="Write a table.")] = None,
    limit: flags.Limit = None,
    split: flags.SplitName = None,
    skip_unreadable: flags.SkipUnreadable = False,
    models: flags.Models = None,
    as_json: flags.AsJson = False,
) -> None:
    """Read pictures. One that cannot be read is reported, and makes the exit status 2."""
    from eigendigits.datasets import input_files
    from eigendigits.datasets.spreadsheet import write_rows
    from eigendigits.model.fitted import Model
    from eigendigits.model.registry import expect, load_any
    from eigendigits.training.batch import classify_paths

    if output:
        check_output(output, "table", input_files(*paths))
    classifier = expect(Model, load_any(model, models))
    results: list[dict[str, Any]] = []
    with progress_bars():
        for source, answer in classify_paths(classifier, paths, labels, limit, split, threshold):
            fields = (source, answer.label, answer.confidence, answer.status)
            results.append(dict(zip(_COLUMNS, fields, strict=False)))
            if answer.error:
                results[-1]["error"] = str(answer.error)
                complain("warning" if skip_unreadable else "error", answer.error)
    rows = [[result.get(column) for column in _COLUMNS] for result in results]
    if output:
        write_rows(output, _COLUMNS, rows)
    if as_json:
        print_json({"results": results, "model": asdict(classifier.identity)})
    elif output:
        say(f"Wrote {len(rows):,} rows to {output}.")
    else:
        shown = [(s, label, c and f"{c:.4f}", status) for s, label, c, status, _ in rows]
        print_table(_COLUMNS[:4], shown, left=4)
    failed = sum("error" in result for result in results)
    if failed == len(results) or (failed and not skip_unreadable):
        raise typer.Exit(2)
