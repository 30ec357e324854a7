"""What every kind of model has, and the artifact and registry rely on."""

from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

from eigendigits.identity import Identity
from eigendigits.model.record import Record

FittedRecipe = TypeVar("FittedRecipe")


@dataclass(frozen=True, eq=False, repr=False)
class Fitted(Generic[FittedRecipe]):
    kind: ClassVar[str]

    recipe: FittedRecipe
    classes: tuple[str, ...]
    record: Record
    identity: Identity

    @property
    def name(self) -> str | None:
        return self.identity.name

    @property
    def version(self) -> int | None:
        return self.identity.version

    @property
    def digest(self) -> str:
        return self.identity.digest
