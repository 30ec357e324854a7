"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

Data = Annotated[
    Path,
    Argument(metavar="DATA", help="A folder of IDX files or of class subfolders, a CSV or an NPZ."),
]
Models = Annotated[
    Path | None,
    Option("--models", metavar="DIR", help="The registry. [default: EIGENDIGITS_MODELS, ./models]"),
]
ModelName = Annotated[
    str | None,
    Option("--model", metavar="NAME[@VERSION]", help="[default: EIGENDIGITS_MODEL, digits]"),
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON document.")]
RecipeName = Annotated[
    str, Option("--recipe", metavar="PRESET|FILE", help="How to make the model.")
]
SplitName = Annotated[
    Literal["train", "test"] | None, Option("--split", help="Which split, where there are two.")
]
PerClass = Annotated[
    int | None, Option("--per-class", min=1, metavar="N", help="Take the first N of each class.")
]
Limit = Annotated[
    int | None, Option("--limit", min=1, metavar="N", help="Take the first N images.")
]
Seed = Annotated[int, Option("--seed", min=0, metavar="N", help="Seeds every random choice.")]
Promote = Annotated[bool, Option("--promote", help="Make the new version current.")]
