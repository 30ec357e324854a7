"""What steps and classifiers share: settings that a recipe gives, arrays that `fit` learns."""

from typing import Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from eigendigits.arrays import Array


def learned() -> Any:
    """Declare an array that `fit` fills in and the artifact stores."""
    return Field(default=None, exclude=True, repr=False)


class Settings(BaseModel):
    """A table of a recipe: immutable, and strict about the names in it."""

    model_config = ConfigDict(
        frozen=True, arbitrary_types_allowed=True, allow_inf_nan=False, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_settings(cls, table: Any) -> Any:
        known = [name for name, field in cls.model_fields.items() if not field.exclude]
        for key in table if isinstance(table, dict) else ():
            if key not in known:
                choices = f"choose from {', '.join(known)}" if known else "there are none"
                raise ValueError(f"unknown setting {key!r}; {choices}")
        return table


class Estimator(Settings):
    """What can be fitted. In a recipe it has only settings; `fit` returns a copy with arrays."""

    name: ClassVar[str]
    """What recipes and artifacts call it."""

    def arrays(self) -> dict[str, Array]:
        """Return everything learned, by field name."""
        fields = [name for name, field in type(self).model_fields.items() if field.exclude]
        return {name: array for name in fields if (array := getattr(self, name)) is not None}

    def having(self, **arrays: Any) -> Self:
        """Return a copy that holds these arrays too."""
        values: dict[str, Any] = {name: getattr(self, name) for name in type(self).model_fields}
        values.update(_read_only(arrays))
        return self.model_construct(**values)

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self) or other.model_dump() != self.model_dump():
            return False
        ours, theirs = self.arrays(), other.arrays()
        return ours.keys() == theirs.keys() and all(
            np.array_equal(ours[k], theirs[k]) for k in ours
        )

    def __hash__(self) -> int:
        return hash((type(self), self.model_dump_json()))

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        return self  # nothing in it can change

    def __getstate__(self) -> dict[Any, Any]:
        """Leave out what cached properties have derived from the fields."""
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return super().__getstate__() | {"__dict__": fields}

    def __setstate__(self, state: dict[Any, Any]) -> None:
        super().__setstate__(state)
        self.__dict__.update(_read_only(self.arrays()))


def _read_only(arrays: dict[str, Any]) -> dict[str, Array]:
    """Make arrays read-only like a memory map, so that one compiled kernel serves both."""
    views = {name: np.asarray(array, order="C").view() for name, array in arrays.items()}
    for view in views.values():
        view.flags.writeable = False
    return views
