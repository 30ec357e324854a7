"""eigendigits classify"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from eigendigits.cli import flags
from eigendigits.cli.output import complain, print_json, print_table, progress_bars, say
from eigendigits.outputs import check_output


def classify(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Pictures, folders, datasets.")],
    model: flags.ModelName = None,
    labels: Annotated[str | None, Option(metavar="1,2,3", help="The only answers.")] = None,
    threshold: flags.Threshold = None,
    expected: flags.Expected = None,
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
    fields = ["label", "confidence", "status", *["verdict"] * (expected is not None)]
    columns = ["source", *fields, "error"]
    with progress_bars():
        answers = classify_paths(classifier, paths, labels, limit, split, threshold, expected)
        for source, answer in answers:
            results.append({"source": source} | {name: getattr(answer, name) for name in fields})
            if answer.error:
                results[-1]["error"] = str(answer.error)
                complain("warning" if skip_unreadable else "error", answer.error)
    rows = [[result.get(column) for column in columns] for result in results]
    if output:
        write_rows(output, columns, rows)
    if as_json:
        print_json({"results": results, "model": asdict(classifier.identity)})
    elif output:
        say(f"Wrote {len(rows):,} rows to {output}.")
    else:
        shown = [(s, label, c and f"{c:.4f}", *rest) for s, label, c, *rest, _ in rows]
        print_table(columns[:-1], shown, left=len(columns))
    failed = sum("error" in result for result in results)
    if failed == len(results) or (failed and not skip_unreadable):
        raise typer.Exit(2)
