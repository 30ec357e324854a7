"""eigendigits export"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from eigendigits.cli import flags
from eigendigits.cli.output import print_json, say


def export(
    model: Annotated[str, Argument(metavar="NAME[@VERSION]", help="A digit model.")],
    output: Annotated[Path, Option(metavar="FILE.onnx", help="Where to write it.")],
    models: flags.Models = None,
    as_json: flags.AsJson = False,
) -> None:
    """Write a digit model as one ONNX graph, which runs without Python."""
    from eigendigits.model.registry import load_any
    from eigendigits.training.export import export as export_model

    loaded = load_any(model, models)
    threshold = export_model(loaded, output)
    if as_json:
        print_json(
            {"model": asdict(loaded.identity), "output": str(output), "threshold": threshold}
        )
    else:
        say(f"Wrote {loaded.identity} to {output}. Trust a label from a confidence of {threshold}.")
