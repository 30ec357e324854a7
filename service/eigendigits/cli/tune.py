"""eigendigits tune"""

import shlex
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from eigendigits.cli import flags
from eigendigits.cli.output import percent, print_json, print_table, progress_bars, say
from eigendigits.errors import BadValueError
from eigendigits.outputs import check_output, write_output

if TYPE_CHECKING:
    from eigendigits.training.tuning.tune import TrialResult, Tuning


def tune(
    context: Context,
    data: flags.Data,
    grid: Annotated[Path, Option(metavar="FILE", help="A recipe with lists of values.")],
    output: Annotated[
        Path | None,
        Option(metavar="FILE.toml", help="A new file for the best. [default: GRID-best.toml]"),
    ] = None,
    jobs: Annotated[
        int | None, Option(min=1, metavar="N", help="Local processes. [default: one a core]")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster instead.")
    ] = None,
    fresh: Annotated[bool, Option("--fresh", help="Reuse no score of an earlier run.")] = False,
    per_class: flags.PerClass = None,
    limit: flags.Limit = None,
    split: flags.SplitName = None,
    seed: flags.Seed = 0,
    skip_unreadable: flags.SkipUnreadable = False,
    models: flags.Models = None,
    as_json: flags.AsJson = False,
) -> None:
    """Cross-validate a grid of recipes on training data, and write out the best."""
    from eigendigits.training.tuning.tune import tune as search

    if output and output.exists():
        raise BadValueError(f"--output {output} exists; remove it or name another file")
    wanted = output or grid.with_name(f"{grid.stem}-best.toml")
    check_output(
        next(path for path in _numbered(wanted) if not path.exists()), "toml", parents=True
    )
    with progress_bars():
        tuning = search(**flags.given(context, "output"))
    best = tuning.ranking[0]
    written = _write(best.recipe.toml(), wanted)
    if as_json:
        return print_json(
            {
                "best": _facts(best) | {"file": str(written)},
                "candidates": [_facts(result) for result in tuning.ranking],
                "failed": [{"candidate": label, "error": why} for label, why in tuning.failures],
                "resumed": tuning.resumed,
            }
        )
    _print(tuning)
    say(f"Wrote the best to {written}. Train it with:")
    return say("  " + shlex.join(["eigendigits", "train", str(data), "--recipe", str(written)]))


def _write(recipe: str, wanted: Path) -> Path:
    """Write under the first name that holds nothing else."""
    content, names = recipe.encode(), _numbered(wanted)
    path = next(p for p in names if not p.exists() or (p.is_file() and p.read_bytes() == content))
    write_output(path, content)
    return path


def _numbered(path: Path) -> Iterator[Path]:
    """Yield x.toml, x-2.toml, …"""
    return (path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in count(1))


def _facts(result: "TrialResult") -> dict[str, Any]:
    return {
        "candidate": result.label,
        "error_rate": result.error_rate,
        "errors": result.errors,
        "held_out": result.held_out,
        "seconds_an_image": result.seconds_an_image,
        "bytes": result.bytes,
        "recipe": result.recipe.tables(),
    }


def _print(tuning: "Tuning") -> None:
    print_table(
        ["candidate", "error", "µs an image", "MB"],
        [
            (
                r.label,
                percent(r.error_rate),
                f"{r.seconds_an_image * 1e6:.1f}",
                f"{r.bytes / 1e6:.2f}",
            )
            for r in tuning.ranking
        ],
    )
    say()
    for label, reason in tuning.failures:
        say(f"Failed: {label}: {reason}")
    if tuning.resumed:
        say(f"Reused {tuning.resumed:,} scores of an earlier run; --fresh measures them again.")
    best = tuning.ranking[0]
    spread = (best.error_rate * (1 - best.error_rate) / best.held_out) ** 0.5
    say(
        f"The best got {best.errors:,} of {best.held_out:,} held-out training images wrong: "
        f"{percent(best.error_rate)}, with a standard error of {spread * 100:.2f} points."
    )
