"""What the commands that judge labelled data print and write alike."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eigendigits.cli.output import percent, print_table, say
from eigendigits.errors import BadValueError
from eigendigits.outputs import check_output

if TYPE_CHECKING:
    from eigendigits.training.outcomes import Comparison

MOST_PRINTED = 50


def check_results(data: Path, output: Path | None, report: Path | None) -> None:
    """Refuse, before the work, a table or page that could not be written."""
    from eigendigits.datasets import input_files

    if output:
        check_output(output, "table", input_files(data), parents=True)
    if report:
        check_output(report, "html", input_files(data), parents=True)
    if output and report and output.resolve() == report.resolve():
        raise BadValueError(f"--output and --report both name {output}; name two files")


def written(output: Path | None, report: Path | None) -> dict[str, str]:
    return {key: str(path) for key, path in {"output": output, "report": report}.items() if path}


def say_written(output: Path | None, report: Path | None) -> None:
    if paths := written(output, report).values():
        say()
        say(f"Wrote {' and '.join(paths)}.")


def say_rest(count: int) -> None:
    """End a list that was cut to MOST_PRINTED."""
    if count > MOST_PRINTED:
        say(f"and {count - MOST_PRINTED:,} more; --output FILE.csv lists them all")


def print_acceptance(rows: Iterable[Mapping[str, Any]], total: int) -> None:
    """Print the fields of each `scores.Acceptance`."""
    print_table(
        ["accept from confidence", "keeps", "share", "wrong", "error"],
        [
            (
                f"{row['confidence']:g}" + " (the model's cut-off for ok)" * row["is_cut_off"],
                f"{row['kept']:,}",
                percent(row["kept"] / total),
                f"{row['wrong']:,}",
                percent(row["wrong"] / row["kept"] if row["kept"] else None),
            )
            for row in rows
        ],
    )


def print_comparison(comparison: "Comparison") -> None:
    ours, theirs = comparison.ours, comparison.theirs
    for title, places in {"mended": comparison.mended, "broken": comparison.broken}.items():
        if len(places):
            say()
            rows = [
                (ours.sources[n], ours.truths[n], theirs.answers[n], ours.answers[n])
                for n in places[:MOST_PRINTED]
            ]
            print_table([title, "label", str(theirs.model), str(ours.model)], rows, left=4)
            say_rest(len(places))
    say()
    say(comparison.verdict)
