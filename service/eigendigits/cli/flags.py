"""Arguments and options that several commands share."""

from copy import copy
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option
from typer.core import TyperCommand, TyperOption

from eigendigits.errors import BadValueError


class Command(TyperCommand):
    """Refuses two values for an option that takes one, of which Typer would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        args = [  # Typer has no option whose value may be left out
            "--header=true" if word == "--header" and following.startswith("--") else word
            for word, following in pairwise([*args, "--"])
        ]
        collector = copy(self)
        collector.params = [copy(param) for param in self.params]
        options = (param for param in collector.params if isinstance(param, TyperOption))
        single = [option for option in options if not (option.multiple or option.is_flag)]
        for option in single:
            option.multiple = True
        given, _, _ = collector.make_parser(ctx).parse_args(list(args))
        for option in single:
            if len(values := dict.fromkeys(given.get(str(option.name), ()))) > 1:
                raise BadValueError(
                    f"{option.opts[0]} is given more than once ({', '.join(values)}); "
                    "it takes one value"
                )
        return super().parse_args(ctx, args)


Data = Annotated[
    Path,
    Argument(metavar="DATA", help="A folder or zip of class subfolders; IDX, CSV, Parquet or NPZ."),
]
Models = Annotated[
    Path | None,
    Option("--models", metavar="DIR", help="The registry. [default: EIGENDIGITS_MODELS, ./models]"),
]
ModelName = Annotated[
    str | None,
    Option("--model", metavar="NAME[@VERSION]", help="[default: EIGENDIGITS_MODEL, digits]"),
]
Format = Annotated[
    str | None,
    Option(
        "--format",
        metavar="FORMAT",
        help="Of a reader's texts: digits, number, dd/mm/yyyy, or a mask such as 99-99.",
    ),
]
Decimal = Annotated[
    str | None,
    Option("--decimal", metavar="point|comma", help="The decimal mark; the other parts thousands."),
]
Threshold = Annotated[
    float | None, Option("--threshold", metavar="P", help="The confidence from which it is ok.")
]
Expected = Annotated[
    str | None, Option("--expected", metavar="TEXT", help="Add a verdict: is this what is written?")
]
Boxes = Annotated[int | None, Option("--boxes", metavar="N", help="Read a row of N boxes.")]
Grid = Annotated[
    str | None, Option("--grid", metavar="RxC", help="Read a table or list: auto, or such as 9x9.")
]
Region = Annotated[
    str | None, Option("--region", metavar="L,T,R,B", help="Look only there; shares, from 0 to 1.")
]
Form = Annotated[
    Path | None, Option("--form", metavar="FILE.toml", help="Read the fields of this form.")
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON document.")]
RecipeName = Annotated[
    str, Option("--recipe", metavar="PRESET|FILE", help="How to make the model.")
]
SplitName = Annotated[
    str | None, Option("--split", metavar="NAME", help="Such as train, validation or test.")
]
PerClass = Annotated[
    int | None, Option("--per-class", min=1, metavar="N", help="Take the first N of each class.")
]
Limit = Annotated[
    int | None,
    Option(
        "--limit",
        min=1,
        metavar="N",
        help="Take N images: the first, or of each subfolder in turn.",
    ),
]
Seed = Annotated[int, Option("--seed", min=0, metavar="N", help="Seeds every random choice.")]
SkipUnreadable = Annotated[
    bool, Option("--skip-unreadable", help="Name the pictures that cannot be read, and go on.")
]
Promote = Annotated[bool, Option("--promote", help="Make the new version current.")]


def given(context: Context, *without: str) -> dict[str, Any]:
    """Return a command's flags by name, for a function that takes them as keywords."""
    return {
        name: each for name, each in context.params.items() if name not in ("as_json", *without)
    }
