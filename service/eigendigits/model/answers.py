"""What a model gives back. The fields are those of the HTTP replies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, overload

import numpy as np

from eigendigits.arrays import Array, Floats, Ints, Pixels
from eigendigits.errors import EigenDigitsError
from eigendigits.identity import Identity
from eigendigits.model.calibration import STATUSES
from eigendigits.verdicts import Verdict


@dataclass(slots=True)
class Candidate:
    label: str
    confidence: float


@dataclass(slots=True)
class Neighbor:
    label: str
    distance: float
    index: int | None
    """Its row in the training data; None for a centre, a generated or a taught prototype."""
    image: str | None
    """A PNG data URL, unless the recipe leaves pictures out."""


@dataclass(slots=True)
class Answer:
    label: str | None
    confidence: float | None
    status: str
    model: Identity
    top: list[Candidate] | None = None
    neighbors: list[Neighbor] | None = None
    seen: Pixels | None = field(default=None, repr=False, compare=False)
    error: EigenDigitsError | None = None
    """Why the status is "error", which only `errors="inline"` gives."""
    verdict: Verdict | None = None


@dataclass(eq=False, repr=False)
class Answers(Sequence[Answer]):
    """The answers to a batch: arrays `label`, `confidence` and `status`, or one `Answer` a row."""

    classes: tuple[str, ...]
    choice: Ints
    """Each label's place in `classes`, or −1."""
    confidence: Floats
    """NaN where there is no label."""
    codes: Array
    """Each status as a number."""
    model: Identity
    errors: dict[int, EigenDigitsError]
    top: list[list[Candidate]] | None = None
    neighbors: list[list[Neighbor]] | None = None
    seen: Pixels | None = None
    verdict: list[Verdict] | None = None

    @cached_property
    def label(self) -> Array:
        return np.array([*self.classes, None], object)[self.choice]

    @cached_property
    def status(self) -> Array:
        statuses: Array = np.array(STATUSES, object)[self.codes]
        return statuses

    def __len__(self) -> int:
        return len(self.choice)

    def __iter__(self) -> Iterator[Answer]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"<Answers of {self.model} to {len(self)} images>"

    @overload
    def __getitem__(self, index: int) -> Answer: ...
    @overload
    def __getitem__(self, index: slice) -> "Answers": ...
    def __getitem__(self, index: int | slice) -> "Answer | Answers":
        if isinstance(index, slice):
            return self._slice(index)
        choice = self.choice.item(index)
        return Answer(
            self.classes[choice] if choice >= 0 else None,
            self.confidence.item(index) if choice >= 0 else None,
            STATUSES[self.codes.item(index)],
            self.model,
            None if self.top is None else self.top[index],
            None if self.neighbors is None else self.neighbors[index],
            None if self.seen is None else self.seen[index],
            self.errors.get(index % len(self)) if self.errors else None,
            None if self.verdict is None else self.verdict[index],
        )

    def _slice(self, span: slice) -> "Answers":
        kept = range(len(self))[span]
        columns = ("choice", "confidence", "codes", "top", "neighbors", "seen", "verdict")
        return replace(
            self,
            errors={kept.index(n): error for n, error in self.errors.items() if n in kept},
            **{key: rows[span] for key in columns if (rows := getattr(self, key)) is not None},
        )


class Reconstruction(NamedTuple):
    image: Pixels
    """(H, W), or (N, H, W) for a batch."""
    error: float | Floats | None
    """The root mean square difference from what the model saw; None from weights."""
    explained_variance: float
    model: Identity
