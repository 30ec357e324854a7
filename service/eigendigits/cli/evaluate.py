"""eigendigits evaluate"""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from eigendigits.cli import flags
from eigendigits.cli.output import percent, print_json, print_table, progress_bars, say
from eigendigits.cli.results import (
    check_results,
    print_acceptance,
    print_comparison,
    say_written,
    written,
)
from eigendigits.errors import BadValueError

_WIDEST_MATRIX, _MOST_CONFUSIONS = 26, 20


def evaluate(
    context: Context,
    data: flags.Data,
    model: flags.ModelName = None,
    against: Annotated[
        str | None,
        Option(
            metavar="NAME[@VERSION]", help="List what the model mends and breaks of this one's."
        ),
    ] = None,
    output: Annotated[
        Path | None, Option(metavar="FILE.xlsx|.csv", help="Write every answer beside its label.")
    ] = None,
    form: flags.Form = None,
    format: flags.Format = None,
    decimal: flags.Decimal = None,
    boxes: flags.Boxes = None,
    grid: flags.Grid = None,
    region: flags.Region = None,
    threshold: flags.Threshold = None,
    target_error: Annotated[
        float | None,
        Option(metavar="E", help="Find the threshold at which this share of the ok are wrong."),
    ] = None,
    limit: flags.Limit = None,
    split: flags.SplitName = None,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Also write a page of charts and pictures.")
    ] = None,
    pixel: Annotated[
        str | None,
        Option(metavar="ROW,COLUMN", help="Whose covariance the page shows. [default: middle]"),
    ] = None,
    skip_unreadable: flags.SkipUnreadable = False,
    models: flags.Models = None,
    as_json: flags.AsJson = False,
) -> None:
    """Measure a model on labelled data."""
    from eigendigits.model.fitted import Model
    from eigendigits.model.registry import expect
    from eigendigits.training.evaluate import evaluate as measure
    from eigendigits.training.outcomes import write_answers
    from eigendigits.training.reader.form_labels import load_for
    from eigendigits.training.reports.evaluation import write_report
    from eigendigits.training.reports.page import require_matplotlib

    reader = load_for(form, model, models)
    if pixel and not report:
        raise BadValueError("--pixel chooses what a report shows; add --report FILE.html")
    chosen = _parse_pixel(pixel, *expect(Model, reader).size) if pixel else None
    if report:
        require_matplotlib()
    check_results(data, output, report)
    with progress_bars():
        evaluation = measure(
            model=reader, **flags.given(context, "model", "output", "report", "pixel")
        )
        if report:
            write_report(evaluation, report, chosen)
    if output:
        write_answers(output, evaluation.outcomes, evaluation.comparison)
    if as_json:
        print_json(evaluation.summary() | written(output, report))
        return
    _print(evaluation.summary())
    if evaluation.comparison:
        print_comparison(evaluation.comparison)
    say_written(output, report)


def _parse_pixel(pixel: str, height: int, width: int) -> tuple[int, int]:
    found = re.fullmatch(r" *([0-9]{1,4}) *, *([0-9]{1,4}) *", pixel)
    if not found or int(found[1]) >= height or int(found[2]) >= width:
        raise BadValueError(
            f"--pixel is {pixel!r}; expected ROW,COLUMN from 0,0 to {height - 1},{width - 1}"
        )
    return int(found[1]), int(found[2])


def _print_target(target: dict[str, Any], total: int) -> None:
    wanted = f"at most {percent(target['error_rate'])} wrong among the ok"
    if target["threshold"] is None:
        return say(f"No threshold gives {wanted} on this data.")
    say(
        f"For {wanted}, use threshold {target['threshold']:g}. Here it keeps {target['kept']:,} "
        f"({percent(target['kept'] / total)}), with {target['wrong']:,} wrong."
    )
    say(f"On more data like this, expect under {percent(target['upper_bound'])} (95% confidence).")
    if target["assured_threshold"] is None:
        return say(
            "This sample cannot show that the target holds: that takes at least "
            f"{target['fewest_needed']:,} kept with none wrong, or more with some."
        )
    return say(
        f"To be 95% sure of the target, use {target['assured_threshold']:g}, which keeps "
        f"{target['assured_kept']:,} ({percent(target['assured_kept'] / total)})."
    )


def _print_reading(summary: dict[str, Any]) -> None:
    from eigendigits.model.record import in_words

    say(f"measured with {in_words(summary['options'])}")
    for name, options in summary["options"].get("fields", {}).items():
        say(f"  {name}: {in_words(options)}")
    counts = dict(summary["characters"])
    say(
        f"character error {percent(summary['character_error_rate'])} of {counts.pop('total'):,}: "
        + ", ".join(f"{count:,} {kind}" for kind, count in counts.items())
    )


def _print_confusions(confusions: list[dict[str, Any]]) -> None:
    if confusions:
        say()
        rows = [(c["true"] or "(added)", c["read"] or "(dropped)", c["count"]) for c in confusions]
        print_table(["true", "read", "times"], rows[:_MOST_CONFUSIONS], left=2)


def _print(summary: dict[str, Any]) -> None:
    model, total = summary["model"], summary["total"]
    on = f" on the {summary['split']} split" if summary["split"] else ""
    tables = summary.get("tables")
    unit, each = ("cells", "a cell") if tables else ("images", "an image")
    if copies := summary.get("copies"):
        unit, each = "fields", "a field"
    say(
        f"{model['name']}@{model['version']}{on}: {summary['correct']:,} of {total:,} correct, "
        f"error {percent(summary['error_rate'])}, calibration error "
        f"{percent(summary['calibration_error'])}, "
        f"{summary['seconds'] / total * 1e6:.1f} µs {each}"
    )
    is_reader = "classes" not in summary
    if is_reader:
        _print_reading(summary)
    if tables:
        say(f"{tables['correct']:,} of {tables['total']:,} tables have every cell right")
    if copies:
        say(f"{copies['correct']:,} of {copies['total']:,} copies have every field right")
    for title in (title for title in ("class", "field", "status") if f"by_{title}" in summary):
        say()
        print_table(
            [title, unit, "errors", "error"],
            [
                (name, t["total"], t["total"] - t["correct"], percent(t["error_rate"]))
                for name, t in summary[f"by_{title}"].items()
            ],
        )
    say()
    print_acceptance(summary["acceptance"], total)
    if "target" in summary:
        say()
        _print_target(summary["target"], total)
    if is_reader:
        return _print_confusions(summary["character_confusions"])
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
        ["true", "read", "times"], sorted(mistakes, key=lambda m: -m[2])[:_MOST_CONFUSIONS], left=2
    )
