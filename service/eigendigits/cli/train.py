"""eigendigits train"""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from eigendigits.cli.models import announce, version_facts
from eigendigits.cli.options import (
    AsJson,
    Models,
    PerClass,
    Promote,
    RecipeName,
    Seed,
    SplitName,
)
from eigendigits.cli.output import percent, print_json, progress_bars, say


def train(
    data: Annotated[list[Path], Argument(metavar="DATA...", help="One or more datasets.")],
    recipe: RecipeName = "default",
    name: Annotated[str, Option(help="The model's name.")] = "digits",
    per_class: PerClass = None,
    split: SplitName = None,
    seed: Seed = 0,
    promote: Promote = False,
    models: Models = None,
    as_json: AsJson = False,
) -> None:
    """Fit a model and store it as a new version."""
    from eigendigits.model.registry import Registry
    from eigendigits.training.train import train as fit

    start = time.perf_counter()
    with progress_bars():
        model = fit(
            data,
            recipe=recipe,
            name=name,
            models=models,
            promote=promote,
            per_class=per_class,
            split=split,
            seed=seed,
        )
    seconds = time.perf_counter() - start
    registry, record = Registry(models), model.record
    if as_json:
        facts = version_facts(registry, name, model.version or 0)
        return print_json(facts | {"components": len(model.eigenvalues), "seconds": seconds})
    generated = f" and {record.data.generated:,} generated" if record.data.generated else ""
    say(
        f"Trained {model.identity} on {record.data.count:,} images{generated}, "
        f"{len(model.classes)} classes, in {seconds:.1f} s."
    )
    if record.validation.held_out:
        say(
            f"Validation error {percent(record.validation.error_rate)} on "
            f"{record.validation.held_out:,} held-out images ({record.validation.method})."
        )
    return announce(registry, model)
