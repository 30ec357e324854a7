"""A recipe: the TOML file that says how a model is made. Fitted, it holds the model's arrays."""

import os
import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar

import tomli_w
from pydantic import Field, ValidationError

from eigendigits.arrays import Array, Size
from eigendigits.classifiers import CLASSIFIERS, Classifier
from eigendigits.errors import RecipeError
from eigendigits.estimator import Estimator, Settings
from eigendigits.intake.preprocess import ImageSettings
from eigendigits.model.calibration import Calibration
from eigendigits.model.gallery import Gallery
from eigendigits.steps import STEPS, Pca, Step

PRESETS = Path(__file__).parent.parent / "presets"

Table = TypeVar("Table", bound=Settings)
Parsed = TypeVar("Parsed")
Named = TypeVar("Named", bound=Estimator)


class Styles(Settings):
    per_template: int = Field(0, ge=0, le=5000)
    """How many digits are generated from each stroke template, to join the training data."""
    rare: bool | None = None
    """Whether the templates of rarer hands join the common ones."""
    photographed: int | None = Field(None, ge=0, le=100_000)
    """How many blurred and coarse printed digits join them: at most one for 20 given."""


class Distortions(Settings):
    copies: int = Field(8, ge=1, le=100)
    """How many distorted copies of each image the classifier also learns from."""
    strength: float = Field(1.0, gt=0, le=2)


class Recipe(NamedTuple):
    image: ImageSettings
    styles: Styles
    steps: tuple[Step, ...]
    classifier: Classifier
    eigenspace: Pca | None
    """The pixel eigenspace; None where the first step is that already."""
    trust: Calibration
    neighbors: Gallery
    distortions: Distortions | None = None

    @property
    def size(self) -> Size:
        assert self.image.size, "the trainer fills in the size"
        return self.image.size

    @property
    def pixel_space(self) -> Pca:
        space = self.eigenspace or self.steps[0]
        assert isinstance(space, Pca)
        return space

    @classmethod
    def from_tables(cls, tables: Mapping[str, Any]) -> Self:
        """Check a parsed recipe. An error gives the place and the valid choices."""
        if is_reader(tables):
            raise RecipeError("makes a reader of whole numbers, which only `train` can do")
        refuse_unknown_tables(tables, cls._fields)
        listed = tables.get("steps", [])
        if not isinstance(listed, list):
            raise RecipeError("steps: expected a list; head each step with [[steps]]")
        steps = tuple(_named(STEPS, table, f"steps[{n}]") for n, table in enumerate(listed))
        _check_order(steps)
        shared = "eigenspace" not in tables and bool(steps) and type(steps[0]) is Pca
        eigenspace = tables.get("eigenspace", {"components": 128})
        return cls(
            image=checked(ImageSettings, tables.get("image", {}), "image"),
            styles=checked(Styles, tables.get("styles", {}), "styles"),
            steps=steps,
            classifier=_named(CLASSIFIERS, tables.get("classifier"), "classifier"),
            eigenspace=None if shared else checked(Pca, eigenspace, "eigenspace"),
            trust=checked(Calibration, tables.get("trust", {}), "trust"),
            neighbors=checked(Gallery, tables.get("neighbors", {}), "neighbors"),
            distortions=checked(Distortions, tables["distortions"], "distortions")
            if "distortions" in tables
            else None,
        )

    def tables(self) -> dict[str, Any]:
        """Return the settings, with every default written out."""
        tables: dict[str, Any] = {}
        for key, value in self._asdict().items():
            if key == "steps":
                tables[key] = [{"name": step.name, **dump(step)} for step in value]
            elif key == "classifier":
                tables[key] = {"name": value.name, **dump(value)}
            elif value is not None:
                tables[key] = dump(value)
        return tables

    def toml(self) -> str:
        return tomli_w.dumps(self.tables())

    def arrays(self) -> dict[str, Array]:
        """Return everything learned, under names such as `steps.2.basis`."""
        return learned_arrays(self._places())

    def having(self, arrays: Mapping[str, Array]) -> Self:
        """Return a copy that holds what `arrays()` gave."""
        places = with_arrays(self._places(), arrays)
        places["steps"] = tuple(places.pop(f"steps.{n}") for n in range(len(self.steps)))
        return self._replace(**places)

    def _places(self) -> dict[str, Any]:
        return {f"steps.{n}": step for n, step in enumerate(self.steps)} | self._asdict()


RecipeSource: TypeAlias = Recipe | Mapping[str, Any] | str | os.PathLike[str]


def read_recipe(source: RecipeSource) -> Recipe:
    """Accept a preset's name, the path of a TOML file, or its parsed tables."""
    return parse_recipe(source, Recipe.from_tables)


def parse_recipe(
    source: RecipeSource, from_tables: Callable[[Mapping[str, Any]], Parsed]
) -> Parsed:
    if isinstance(source, Recipe | Mapping):
        return from_tables(source.tables() if isinstance(source, Recipe) else source)
    presets = {path.stem: path for path in sorted(PRESETS.glob("*.toml"))}
    path = presets.get(str(source), Path(source))
    if not path.is_file():
        raise RecipeError(f"{source} is neither a file nor a preset ({', '.join(presets)})")
    tables = read_toml(path)
    try:
        return from_tables(tables)
    except RecipeError as error:
        raise error.about(f"{source}:") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text := path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise RecipeError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        # Quoting the line shows what an editor hides, such as a no-break space.
        place = re.search(r"at line (\d+)", str(error))
        line = ": " + repr(text.split("\n")[int(place[1]) - 1][:80]) if place else ""
        raise RecipeError(f"{path} is not valid TOML: {error}{line}") from None


def is_reader(tables: Mapping[str, Any]) -> bool:
    return "recognizer" in tables


def refuse_unknown_tables(tables: Mapping[str, Any], known: Sequence[str]) -> None:
    if unknown := [key for key in tables if key not in known]:
        raise RecipeError(f"unknown table {unknown[0]!r}; choose from {', '.join(known)}")


def learned_arrays(places: Mapping[str, Any]) -> dict[str, Array]:
    """Return the arrays of the estimators among a recipe's tables, each named `place.key`."""
    return {
        f"{place}.{key}": array
        for place, table in places.items()
        if isinstance(table, Estimator)
        for key, array in table.arrays().items()
    }


def with_arrays(places: Mapping[str, Any], arrays: Mapping[str, Array]) -> dict[str, Any]:
    """Return the tables, holding what `learned_arrays` gave."""
    filled = dict(places)
    for name, array in arrays.items():
        place, _, key = name.rpartition(".")
        filled[place] = filled[place].having(**{key: array})
    return filled


def dump(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(mode="json", exclude_none=True)


def checked(kind: type[Table], table: Any, place: str) -> Table:
    if not isinstance(table, dict):
        raise RecipeError(f"{place}: expected a table of settings")
    try:
        return kind.model_validate(table)
    except ValidationError as error:
        fault = error.errors()[0]
        message = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        if fault["loc"]:
            key = str(fault["loc"][0])
            raise RecipeError(f"{place}: {key} is {table.get(key)!r}; {message}") from None
        raise RecipeError(f"{place}: {message}") from None


def _named(kinds: Sequence[type[Named]], table: Any, place: str) -> Named:
    settings = dict(table) if isinstance(table, dict) else {}
    name = settings.pop("name", None)
    for kind in kinds:
        if kind.name == name:
            return checked(kind, settings, f"{place} ({name})")
    fault = "expected a table with a name" if name is None else f"unknown name {name!r}"
    raise RecipeError(f"{place}: {fault}; choose from {', '.join(kind.name for kind in kinds)}")


def _check_order(steps: Sequence[Step]) -> None:
    for n, step in enumerate(steps):
        flattening = [earlier.name for earlier in steps[:n] if earlier.gives_vectors]
        if step.needs_images and flattening:
            choices = ", ".join(kind.name for kind in STEPS if not kind.needs_images)
            raise RecipeError(
                f"steps[{n}] ({step.name}): needs images, but {flattening[0]} has made them "
                f"vectors; move it earlier, or choose from {choices}"
            )
