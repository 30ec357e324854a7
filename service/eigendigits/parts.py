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


class Part(Settings):
    """A piece of a model. In a recipe it has only settings; `fit` returns a copy with arrays."""

    name: ClassVar[str]
    """What recipes and artifacts call it."""

    def arrays(self) -> dict[str, Array]:
        """Return everything learned, by field name."""
        fields = [name for name, field in type(self).model_fields.items() if field.exclude]
        return {name: array for name in fields if (array := getattr(self, name)) is not None}

    def having(self, **arrays: Any) -> Self:
        """Return a copy that holds these arrays too."""
        values = {name: getattr(self, name) for name in type(self).model_fields}
        for name, array in arrays.items():
            # Read-only like a memory map, so that one compiled kernel serves both.
            values[name] = np.asarray(array, order="C").view()
            values[name].flags.writeable = False
        return self.model_construct(**values)
