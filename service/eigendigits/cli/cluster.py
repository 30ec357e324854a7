"""eigendigits cluster"""

import os
import re
import shlex
import time
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from eigendigits.cli import flags
from eigendigits.cli.output import percent, print_json, print_table, progress_bars, say


def cluster(
    data: Annotated[
        Path,
        Argument(metavar="DATA", help="A folder of pictures, or any dataset, labelled or not."),
    ],
    clusters: Annotated[int, Option(metavar="N", help="How many groups to find.")] = 10,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Write a page on which to name the clusters."),
    ] = None,
    recipe: flags.RecipeName = "quick",
    graph: Annotated[
        Literal["neighbors", "epsilon", "gaussian"], Option(help="Which images are joined.")
    ] = "neighbors",
    neighbors: Annotated[int, Option(metavar="N", help="Join each image to this many.")] = 10,
    epsilon: Annotated[
        float | None,
        Option(
            help="The longest distance (0 to 2), or for gaussian the least similarity (0 to 1)."
        ),
    ] = None,
    sigma: Annotated[float | None, Option(help="The width of the Gaussian similarity.")] = None,
    laplacian: Annotated[
        Literal["normalized", "unnormalized"], Option(help="I − D^−½ W D^−½, or D − W.")
    ] = "normalized",
    solver: Annotated[
        Literal["lanczos", "power"], Option(help="How the eigenvectors are found.")
    ] = "lanczos",
    limit: flags.Limit = None,
    split: flags.SplitName = None,
    seed: flags.Seed = 0,
    skip_unreadable: flags.SkipUnreadable = False,
    models: flags.Models = None,
    as_json: flags.AsJson = False,
) -> None:
    """Group pictures by likeness, so that a name for each group labels them all."""
    from eigendigits.datasets import read_dataset
    from eigendigits.model.recipe import read_recipe
    from eigendigits.training.clusters import folder
    from eigendigits.training.clusters.find import find_clusters
    from eigendigits.training.clusters.method import Method

    start = time.perf_counter()
    method = Method(clusters, graph, neighbors, epsilon, sigma, laplacian, solver)
    plan = read_recipe(recipe)
    if out:
        folder.check_replaceable(out)
    dataset = read_dataset(data, "test", split, plan.image.size, limit)
    with progress_bars():
        found = find_clusters(dataset, plan, method, seed, skip_unreadable)
    if out:
        command = _next_command(data, out, recipe, models)
        folder.write_folder(out, found, dataset, split or "test", limit, command)
    summary = found.summary() | {"seconds": time.perf_counter() - start}
    if as_json:
        return print_json(summary)
    _print(summary)
    if out:
        say()
        say(f"Name them in {out / folder.PAGE}, save the names as {out / folder.NAMES}, then run:")
        say(f"  {command}")
    return None


def _next_command(data: Path, out: Path, recipe: str, models: Path | None) -> str:
    """Return the command that trains on the names, with paths from the working folder."""

    def relative(path: Path | str) -> str:
        return re.sub("^-", "./-", os.path.relpath(Path(path).resolve()))

    # Under its own name, the model does not wait behind the bundled one for promotion.
    stem = "-".join(re.findall("[a-z0-9]+", data.resolve().stem.lower()))[:40]
    name = f"{stem or 'my'}-clusters"
    words = ["eigendigits", "train", relative(data), "--from-clusters", relative(out)]
    words += ["--name", name]
    if recipe not in ("default", "quick"):
        words += ["--recipe", relative(recipe) if Path(recipe).is_file() else recipe]
    return shlex.join(words + (["--models", relative(models)] if models else []))


def _print(summary: dict[str, Any]) -> None:
    say(
        f"Found {summary['clusters']} clusters in {summary['total']:,} images "
        f"({summary['doubtful']:,} doubtful) of {summary['data']}, in {summary['seconds']:.1f} s."
    )
    if "accuracy" in summary:
        say(
            f"Against its labels: accuracy {percent(summary['accuracy'])}, "
            f"NMI {summary['nmi']:.3f}, ARI {summary['ari']:.3f}."
        )
    say()
    print_table(
        ["cluster", "images", ""],
        (
            (n, f"{size:,}", "looks mixed" * (n in summary["mixed"]))
            for n, size in enumerate(summary["sizes"])
        ),
    )
