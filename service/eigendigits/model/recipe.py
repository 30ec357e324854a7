"""A recipe: the TOML file that says how a model is made. Fitted, it holds the model's arrays."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar

import tomli_w
from pydantic import Field, ValidationError

from eigendigits.arrays import Array, Size
from eigendigits.classifiers import CLASSIFIERS, Classifier
from eigendigits.errors import RecipeError
from eigendigits.intake.form import Form
from eigendigits.model.gallery import Gallery
from eigendigits.model.trust import Trust
from eigendigits.parts import Part, Settings
from eigendigits.steps import STEPS, Pca, Step

PRESETS = Path(__file__).parent.parent / "presets"

Table = TypeVar("Table", bound=Settings)
Named = TypeVar("Named", bound=Part)


class Styles(Settings):
    per_template: int = Field(0, ge=0, le=5000)
    """How many digits are generated from each stroke template, to join the training data."""


class Recipe(NamedTuple):
    image: Form
    styles: Styles
    steps: tuple[Step, ...]
    classifier: Classifier
    eigenspace: Pca | None
    """The pixel eigenspace; None where the first step is that already."""
    trust: Trust
    neighbors: Gallery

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
        if unknown := [key for key in tables if key not in cls._fields]:
            raise RecipeError(f"unknown table {unknown[0]!r}; choose from {', '.join(cls._fields)}")
        listed = tables.get("steps", [])
        if not isinstance(listed, list):
            raise RecipeError("steps: expected a list; head each step with [[steps]]")
        steps = tuple(_named(STEPS, table, f"steps[{n}]") for n, table in enumerate(listed))
        _check_order(steps)
        shared = "eigenspace" not in tables and bool(steps) and type(steps[0]) is Pca
        eigenspace = tables.get("eigenspace", {"components": 128})
        return cls(
            image=_checked(Form, tables.get("image", {}), "image"),
            styles=_checked(Styles, tables.get("styles", {}), "styles"),
            steps=steps,
            classifier=_named(CLASSIFIERS, tables.get("classifier"), "classifier"),
            eigenspace=None if shared else _checked(Pca, eigenspace, "eigenspace"),
            trust=_checked(Trust, tables.get("trust", {}), "trust"),
            neighbors=_checked(Gallery, tables.get("neighbors", {}), "neighbors"),
        )

    def tables(self) -> dict[str, Any]:
        """Return the settings, with every default written out."""
        tables: dict[str, Any] = {}
        for key, value in self._asdict().items():
            if key == "steps":
                tables[key] = [{"name": step.name, **_dump(step)} for step in value]
            elif key == "classifier":
                tables[key] = {"name": value.name, **_dump(value)}
            elif value is not None:
                tables[key] = _dump(value)
        return tables

    def toml(self) -> str:
        return tomli_w.dumps(self.tables())

    def arrays(self) -> dict[str, Array]:
        """Return everything learned, under names such as `steps.2.basis`."""
        parts = self._parts().items()
        return {f"{at}.{key}": array for at, part in parts for key, array in part.arrays().items()}

    def having(self, arrays: Mapping[str, Array]) -> Self:
        """Return a copy that holds what `arrays()` gave."""
        parts: dict[str, Any] = self._parts()
        for name, array in arrays.items():
            place, _, key = name.rpartition(".")
            parts[place] = parts[place].having(**{key: array})
        steps = tuple(parts.pop(f"steps.{n}") for n in range(len(self.steps)))
        return self._replace(steps=steps, **parts)

    def _parts(self) -> dict[str, Part]:
        steps: dict[str, Part] = {f"steps.{n}": step for n, step in enumerate(self.steps)}
        return steps | {key: part for key, part in self._asdict().items() if isinstance(part, Part)}


RecipeSource: TypeAlias = Recipe | Mapping[str, Any] | str | os.PathLike[str]


def read_recipe(source: RecipeSource) -> Recipe:
    """Accept a preset's name, the path of a TOML file, or its parsed tables."""
    if isinstance(source, Recipe | Mapping):
        return Recipe.from_tables(source.tables() if isinstance(source, Recipe) else source)
    presets = {path.stem: path for path in sorted(PRESETS.glob("*.toml"))}
    path = presets.get(str(source), Path(source))
    if not path.is_file():
        raise RecipeError(f"{source} is neither a file nor a preset ({', '.join(presets)})")
    tables = read_toml(path)
    try:
        return Recipe.from_tables(tables)
    except RecipeError as error:
        raise error.about(f"{source}:") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise RecipeError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise RecipeError(f"{path} is not valid TOML: {error}") from None


def _dump(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(mode="json", exclude_none=True)


def _checked(kind: type[Table], table: Any, place: str) -> Table:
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
            return _checked(kind, settings, f"{place} ({name})")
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
