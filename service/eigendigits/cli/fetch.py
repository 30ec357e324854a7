"""eigendigits fetch"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from eigendigits.cli import flags
from eigendigits.cli.output import print_json, progress_bars, say


def fetch(
    dataset: Annotated[Literal["mnist"], Argument()],
    out: Annotated[Path, Option(metavar="DIR", help="Where to put it.")] = Path("data/mnist"),
    url: Annotated[str | None, Option(help="A mirror's folder of the four .gz files.")] = None,
    models: flags.Models = None,
    as_json: flags.AsJson = False,
) -> None:
    """Download MNIST, and check it."""
    from eigendigits.datasets.fetch import MNIST_URL, fetch_mnist

    with progress_bars():
        files = fetch_mnist(out, url or MNIST_URL)
    if as_json:
        print_json({"dataset": dataset, "folder": str(out), "files": [str(f) for f in files]})
    else:
        say(f"MNIST is in {out}. Next: eigendigits train {out}")
