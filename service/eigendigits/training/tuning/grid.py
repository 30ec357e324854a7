"""A grid: a recipe in which settings have several values, and parts have alternatives."""

import json
from collections.abc import Iterator
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

from eigendigits.errors import LimitError, RecipeError
from eigendigits.model.recipe import PRESETS, Recipe, read_recipe, read_toml

MOST_CANDIDATES = 2000

_ALTERNATIVES = 'one_of = [{ name = "ica" }, { name = "pca", components = [20, 50] }]'
_RECIPES = 'recipes = ["default", "compact", "mine.toml"]'
_NO_BEARING = ("eigenspace", "trust", "neighbors")


class Variant(NamedTuple):
    label: str
    """What sets it apart from the others, such as `pca(components=20), knn(k=3)`."""
    recipe: Recipe | RecipeError
    """An error where settings that are each good in other company do not go together."""


class _Choice(NamedTuple):
    """One way to fill a slot. An empty table leaves the slot out."""

    table: dict[str, Any]
    label: str
    settings: set[str]


class _Slot(NamedTuple):
    """A place in the recipe, and the tables that may fill it, with a list for every setting."""

    key: str
    place: str
    tables: list[dict[str, list[Any]]]

    def choice_count(self) -> int:
        return sum(prod(map(len, table.values())) for table in self.tables)

    def choices(self) -> Iterator[_Choice]:
        for n, lists in enumerate(self.tables):
            for values in product(*lists.values()):
                table = dict(zip(lists, values, strict=True))
                settings = {f"{self.place} {n} {key} {value!r}" for key, value in table.items()}
                yield _Choice(table, self._label(table, lists), settings)

    def _label(self, table: dict[str, Any], lists: dict[str, list[Any]]) -> str:
        if self.choice_count() == 1:
            return ""
        if not table:
            names = (str(name) for each in self.tables for name in each.get("name", []))
            return f"no {' or '.join(dict.fromkeys(names)) or self.key}"
        has_rivals = sum(map(bool, self.tables)) > 1
        shown = ", ".join(
            f"{key}={value if isinstance(value, str) else json.dumps(value, default=str)}"
            for key, value in table.items()
            if key != "name" and (has_rivals or len(lists[key]) > 1)
        )
        return f"{table.get('name', self.key)}({shown})".removesuffix("()")


def read_grid(path: Path) -> list[Variant]:
    """Return each distinct recipe of a grid file, all checked before any is tried."""
    tables = read_toml(path)
    try:
        whole = _whole_recipes(tables.pop("recipes", []), path.parent)
        candidates = (_combinations(tables) if tables or not whole else []) + whole
    except (RecipeError, LimitError) as error:
        raise error.about(f"{path}:") from None
    distinct: dict[str, Variant] = {}
    for label, recipe in candidates:
        key = recipe.toml() if isinstance(recipe, Recipe) else label
        distinct.setdefault(key, Variant(label, recipe))
    return list(distinct.values())


def _whole_recipes(names: Any, folder: Path) -> list[Variant]:
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise RecipeError(f"recipes: expected presets or files, as in {_RECIPES}")
    _check_count(len(names))
    presets = {path.stem for path in PRESETS.glob("*.toml")}
    return [Variant(n, read_recipe(n if n in presets else folder / n)) for n in names]


def _combinations(tables: dict[str, Any]) -> list[Variant]:
    slots = list(_slots(tables))
    _check_count(prod(slot.choice_count() for slot in slots))
    candidates, workable, faults = [], set[str](), []
    for choices in product(*(slot.choices() for slot in slots)):
        label = ", ".join(choice.label for choice in choices if choice.label)
        settings = set[str]().union(*(choice.settings for choice in choices))
        try:
            candidates.append(Variant(label or "the recipe", _recipe(slots, choices)))
            workable |= settings
        except RecipeError as error:
            candidates.append(Variant(label, error))
            faults.append((error, settings))
    # A value that works in no combination is a slip of the pen, not an unlucky pairing.
    for fault, settings in faults:
        if not workable or settings - workable:
            raise fault
    return candidates


def _check_count(count: int) -> None:
    if count > MOST_CANDIDATES:
        raise LimitError(
            f"it makes {count:,} candidates and the limit is {MOST_CANDIDATES:,}; "
            "give fewer values, or tune one part at a time"
        )


def _recipe(slots: list[_Slot], choices: tuple[_Choice, ...]) -> Recipe:
    filled = [(slot.key, choice.table) for slot, choice in zip(slots, choices, strict=True)]
    steps = [table for key, table in filled if key == "steps" and table]
    return Recipe.from_tables(dict(filled) | {"steps": steps})


def _slots(tables: dict[str, Any]) -> Iterator[_Slot]:
    known = ", ".join([*Recipe._fields, "recipes"])
    for key, given in tables.items():
        if key not in Recipe._fields:
            raise RecipeError(
                f"unknown table {key!r}; a grid is a recipe with lists of values, such as "
                f'[classifier] with name = "knn" and k = [1, 3, 5]; choose from {known}'
            )
        if key != "steps":
            slot = _Slot(key, key, _alternatives(given, key))
            if key in _NO_BEARING and slot.choice_count() > 1:
                raise RecipeError(f"{key}: does not bear on the error; give each setting one value")
            yield slot
        elif isinstance(given, list) and all(isinstance(step, dict) for step in given):
            yield from (_step_slot(step, f"steps[{n}]") for n, step in enumerate(given))
        else:
            raise RecipeError(
                f"steps: head each with [[steps]]; one with alternatives has {_ALTERNATIVES}"
            )


def _step_slot(step: dict[str, Any], place: str) -> _Slot:
    optional = step.pop("optional", False)
    if not isinstance(optional, bool):
        raise RecipeError(f"{place}: write optional = true to try with and without this step")
    tables = _alternatives(step, place)
    if not all(tables):
        raise RecipeError(f'{place}: expected a name, as in name = "pca", or {_ALTERNATIVES}')
    return _Slot("steps", place, [*tables, {}] if optional else tables)


def _alternatives(given: Any, place: str) -> list[dict[str, list[Any]]]:
    if isinstance(given, dict) and "one_of" in given:
        if len(given) > 1:
            raise RecipeError(f"{place}: settings go inside one_of, as in {_ALTERNATIVES}")
        given = given["one_of"]
    tables = given if isinstance(given, list) else [given]
    if not tables or not all(isinstance(table, dict) for table in tables):
        raise RecipeError(
            f"{place}: expected a table of settings, or several as in {_ALTERNATIVES}"
        )
    return [{key: _values(key, value, place) for key, value in t.items()} for t in tables]


def _values(key: str, given: Any, place: str) -> list[Any]:
    if given == []:
        raise RecipeError(f"{place}: {key} is an empty list; give it one value or more")
    # size = [28, 28] is one value, and size = [[20, 20], [28, 28]] two.
    is_list = isinstance(given, list) and (key != "size" or isinstance(given[0], list))
    return given if is_list else [given]
