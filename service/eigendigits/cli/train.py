"""eigendigits train"""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from eigendigits.cli import flags
from eigendigits.cli.output import complain, percent, print_json, progress_bars, say
from eigendigits.cli.versions import announce, compare, say_comparison, version_facts
from eigendigits.errors import BadValueError

if TYPE_CHECKING:
    from eigendigits.datasets import Dataset, Split


def train(
    context: Context,
    data: Annotated[list[Path], Argument(metavar="DATA...", help="One or more datasets.")],
    recipe: flags.RecipeName = "default",
    name: Annotated[
        str | None, Option(help="The model's name. [default: digits, or numbers for a reader]")
    ] = None,
    format: flags.Format = None,
    from_clusters: Annotated[
        Path | None,
        Option(metavar="DIR", help="Take the labels from a folder that `cluster --out` wrote."),
    ] = None,
    per_class: flags.PerClass = None,
    limit: flags.Limit = None,
    split: flags.SplitName = None,
    seed: flags.Seed = 0,
    promote: flags.Promote = False,
    skip_unreadable: flags.SkipUnreadable = False,
    models: flags.Models = None,
    as_json: flags.AsJson = False,
) -> None:
    """Fit a model and store it as a new version."""
    from eigendigits.model.fitted import Model
    from eigendigits.model.registry import Registry
    from eigendigits.training.train import train as fit

    registry, start = Registry(models), time.perf_counter()
    with progress_bars():
        source = _named(data, from_clusters, recipe, split) if from_clusters else data
        chosen = flags.given(context, "data", "from_clusters") | {"models": registry.root}
        model = fit(source, labelled_by="clusters" if from_clusters else "given", **chosen)
    seconds = time.perf_counter() - start
    record, name, version = model.record, str(model.name), model.version or 0
    others = [other for other in registry.history(name) if other != version]
    comparison = compare(registry, name, others[-1], version) if others else None
    if as_json:
        facts = version_facts(registry, name, version) | {"comparison": comparison}
        components = len(model.eigenvalues) if isinstance(model, Model) else 0
        return print_json(facts | {"components": components, "seconds": seconds})
    generated = f" and {record.data.generated:,} generated" if record.data.generated else ""
    say(
        f"Trained {model.identity} on {record.data.count:,} images{generated}, "
        f"{len(model.classes)} classes, in {seconds:.1f} s."
    )
    if record.validation.held_out:
        say(
            f"Validation error {percent(record.validation.error_rate)} on "
            f"{record.validation.held_out:,} held-out images ({record.validation.conditions})."
        )
    say_comparison(comparison)
    return announce(registry, model)


def _named(data: list[Path], folder: Path, recipe: str, split: "Split | None") -> "Dataset":
    from eigendigits.model.recipe import read_recipe
    from eigendigits.training.clusters.folder import read_named

    if len(data) > 1:
        raise BadValueError("--from-clusters takes one DATA, the one that was clustered")
    dataset, doubtful = read_named(data[0], folder, split, read_recipe(recipe).image.size)
    complain(
        "note",
        f"the clusters label {len(dataset):,} images of {dataset.origin}; "
        f"{doubtful:,} doubtful ones are left out",
    )
    return dataset
