"""eigendigits evaluate"""

from typing import Any

from eigendigits.cli.options import AsJson, Data, Limit, ModelName, Models, SplitName
from eigendigits.cli.output import percent, print_json, print_table, progress_bars, say

_WIDEST_MATRIX = 26


def evaluate(
    data: Data,
    model: ModelName = None,
    limit: Limit = None,
    split: SplitName = None,
    models: Models = None,
    as_json: AsJson = False,
) -> None:
    """Measure a model on labelled data."""
    from eigendigits.training.evaluate import evaluate as measure

    with progress_bars():
        evaluation = measure(data, model=model, models=models, limit=limit, split=split)
    if as_json:
        print_json(evaluation.summary())
    else:
        _print(evaluation.summary())


def _print(summary: dict[str, Any]) -> None:
    model, total = summary["model"], summary["total"]
    say(
        f"{model['name']}@{model['version']}: {summary['correct']:,} of {total:,} correct, "
        f"error {percent(summary['error_rate'])}, calibration error "
        f"{percent(summary['calibration_error'])}, {summary['seconds'] / total * 1e6:.1f} µs an image"
    )
    for title in ("class", "status"):
        say()
        print_table(
            [title, "images", "errors", "error"],
            [
                (name, t["total"], t["total"] - t["correct"], percent(t["error_rate"]))
                for name, t in summary[f"by_{title}"].items()
            ],
        )
    say()
    print_table(
        ["most confident", "errors", "error"],
        [
            (f"{c['coverage']:.0%}", c["errors"], percent(c["error_rate"]))
            for c in summary["coverage"]
        ],
    )
    say()
    classes, confusion = summary["classes"], summary["confusion"]
    if len(classes) <= _WIDEST_MATRIX:
        rows = [(name, *row) for name, row in zip(classes, confusion, strict=True)]
        return print_table(["true \\ read", *classes], rows)
    mistakes = [
        (true, read, count)
        for true, row in zip(classes, confusion, strict=True)
        for read, count in zip(classes, row, strict=True)
        if count and read != true
    ]
    return print_table(
        ["true", "read", "times"], sorted(mistakes, key=lambda m: -m[2])[:20], left=2
    )
