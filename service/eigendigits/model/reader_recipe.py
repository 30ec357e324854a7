"""The recipe of a reader: its two networks, how they are trained, and when to trust them."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self, get_type_hints

import tomli_w
from pydantic import Field

from eigendigits.arrays import Array
from eigendigits.estimator import Estimator, Settings, learned
from eigendigits.model.recipe import (
    Recipe,
    RecipeSource,
    checked,
    dump,
    is_reader,
    learned_arrays,
    parse_recipe,
    refuse_unknown_tables,
    with_arrays,
)
from eigendigits.reading.confidence import TextCalibration
from eigendigits.reading.locate.detector import Detector
from eigendigits.reading.recognise.recognizer import Recognizer


class Training(Settings):
    detector_steps: int = Field(3000, ge=1, le=1_000_000)
    recognizer_steps: int = Field(6500, ge=1, le=1_000_000)
    teaching_steps: int = Field(600, ge=1, le=1_000_000)
    """The most that `teach` takes; it takes fewer on little data."""
    per_character: int = Field(3000, ge=1)
    """How many pictures of each character are traced, from each dataset."""
    per_template: int = Field(100, ge=2, le=5000)
    calibration_lines: int = Field(3000, ge=1, le=1_000_000)
    script_fonts: tuple[str, ...] = ()
    print_fonts: tuple[str, ...] = ()
    """Paths, or the names of files in the system's font folders."""

    def glyph_settings(self) -> tuple[object, ...]:
        return self.per_template, self.script_fonts, self.print_fonts


class Rehearsal(Estimator):
    """Some of the traced characters, by which `teach` keeps the reader from forgetting them."""

    name = "rehearsal"

    per_character: int = Field(100, ge=1)

    strokes: Array = learned()
    index: Array = learned()


class ReaderRecipe(NamedTuple):
    detector: Detector
    recognizer: Recognizer
    training: Training
    trust: TextCalibration
    rehearsal: Rehearsal

    @classmethod
    def from_tables(cls, tables: Mapping[str, Any]) -> Self:
        refuse_unknown_tables(tables, cls._fields)
        kinds = get_type_hints(cls).items()
        return cls(*(checked(kind, tables.get(key, {}), key) for key, kind in kinds))

    def tables(self) -> dict[str, Any]:
        return {key: dump(table) for key, table in self._asdict().items()}

    def toml(self) -> str:
        return tomli_w.dumps(self.tables())

    def arrays(self) -> dict[str, Array]:
        """Return everything learned, under names such as `detector.weights`."""
        return learned_arrays(self._asdict())

    def having(self, arrays: Mapping[str, Array]) -> Self:
        """Return a copy that holds what `arrays()` gave."""
        return self._replace(**with_arrays(self._asdict(), arrays))


def from_tables(tables: Mapping[str, Any]) -> Recipe | ReaderRecipe:
    """Check a parsed recipe of either kind."""
    return (ReaderRecipe if is_reader(tables) else Recipe).from_tables(tables)


def read_any_recipe(source: RecipeSource | ReaderRecipe) -> Recipe | ReaderRecipe:
    return parse_recipe(
        source.tables() if isinstance(source, ReaderRecipe) else source, from_tables
    )
