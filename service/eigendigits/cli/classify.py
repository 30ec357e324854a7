"""eigendigits classify"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from eigendigits.cli.options import AsJson, Limit, ModelName, Models, SplitName
from eigendigits.cli.output import complain, print_json, print_table, progress_bars, say
from eigendigits.errors import BadValueError

_COLUMNS = ["source", "label", "confidence", "status", "error"]


def classify(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Pictures, folders, datasets.")],
    model: ModelName = None,
    labels: Annotated[str | None, Option(metavar="1,2,3", help="The only answers.")] = None,
    output: Annotated[Path | None, Option(metavar="FILE.csv", help="Write a table.")] = None,
    limit: Limit = None,
    split: SplitName = None,
    models: Models = None,
    as_json: AsJson = False,
) -> None:
    """Read pictures. One that cannot be read is reported, and makes the exit status 2."""
    from eigendigits.datasets.spreadsheet import write_rows
    from eigendigits.model.registry import load
    from eigendigits.training.batch import classify_paths

    if output and output.resolve() in [path.resolve() for path in paths]:
        raise BadValueError(f"--output would overwrite the input {output}; name another file")
    reader = load(model, models)
    results: list[dict[str, Any]] = []
    with progress_bars():
        for source, answer in classify_paths(reader, paths, labels, limit, split):
            fields = (source, answer.label, answer.confidence, answer.status)
            results.append(dict(zip(_COLUMNS, fields, strict=False)))
            if answer.error:
                results[-1]["error"] = str(answer.error)
                complain("error", answer.error)
    rows = [[result.get(column) for column in _COLUMNS] for result in results]
    if output:
        write_rows(output, _COLUMNS, rows)
    if as_json:
        print_json({"results": results, "model": asdict(reader.identity)})
    elif output:
        say(f"Wrote {len(rows):,} rows to {output}.")
    else:
        shown = [(s, label, c and f"{c:.4f}", status) for s, label, c, status, _ in rows]
        print_table(_COLUMNS[:4], shown, left=4)
    if any("error" in result for result in results):
        raise typer.Exit(2)
