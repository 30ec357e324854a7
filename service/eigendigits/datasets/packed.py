"""Picture files that lie inside another file, and stay on the disk until they are needed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import overload

from eigendigits.arrays import Ints
from eigendigits.intake.pictures import Picture


@dataclass(frozen=True)
class Packed(Sequence[Picture]):
    names: Sequence[str]
    readers: Sequence[Callable[[], Picture]]
    """Any thread may call these."""

    def __len__(self) -> int:
        return len(self.names)

    @overload
    def __getitem__(self, index: int) -> Picture: ...
    @overload
    def __getitem__(self, index: slice) -> "Packed": ...
    def __getitem__(self, index: int | slice) -> "Picture | Packed":
        if isinstance(index, slice):
            return Packed(self.names[index], self.readers[index])
        return self.readers[index]()

    def take(self, places: Ints) -> "Packed":
        return Packed([self.names[n] for n in places], [self.readers[n] for n in places])
