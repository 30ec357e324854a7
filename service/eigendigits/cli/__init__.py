"""The `eigendigits` command. Commands import what they need when they run, so it starts quickly."""

import os
import sys
import warnings
from typing import Annotated

import typer

from eigendigits.cli import form, models
from eigendigits.cli.audit import audit
from eigendigits.cli.classify import classify
from eigendigits.cli.cluster import cluster
from eigendigits.cli.evaluate import evaluate
from eigendigits.cli.export import export
from eigendigits.cli.fetch import fetch
from eigendigits.cli.flags import Command
from eigendigits.cli.output import complain, say, show_warning, showing_notes
from eigendigits.cli.read import read
from eigendigits.cli.reproduce import reproduce
from eigendigits.cli.serve import serve
from eigendigits.cli.teach import teach
from eigendigits.cli.train import train
from eigendigits.cli.tune import tune
from eigendigits.errors import EigenDigitsError, EigenDigitsWarning

app = typer.Typer(
    help="Read handwritten digits by eigenspace projection and nearest neighbours.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    serve,
    train,
    evaluate,
    audit,
    classify,
    read,
    teach,
    export,
    cluster,
    tune,
    reproduce,
    fetch,
):
    app.command()(command)
app.add_typer(form.app, name="form")
app.add_typer(models.app, name="models")
for group in app, form.app, models.app:
    for registered in group.registered_commands:
        registered.cls = Command


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"eigendigits {version('eigendigits')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version, and end.")
    ] = False,
) -> None:
    """Hold the options that come before a command."""


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake ends in one line and exit status 2."""
    # Our own threads do the parallel work; BLAS and OpenCV read these when they are imported.
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with warnings.catch_warnings(), showing_notes():
        warnings.simplefilter("default", EigenDigitsWarning)
        warnings.showwarning = show_warning
        try:
            app(arguments, prog_name="eigendigits")
        except EigenDigitsError as error:
            complain("error", error)
            sys.exit(2)
        except OSError as error:
            complain("error", f"{error.filename}: {error.strerror}" if error.filename else error)
            sys.exit(2)
