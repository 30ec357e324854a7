"""How a model was made: its data, validation figures and parent."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class TrainingData(_Frozen):
    count: int
    """Training images, taught ones included and generated ones not."""
    generated: int = 0
    taught: int = 0
    labels: Literal["given", "clusters"] = "given"
    fingerprint: str
    """SHA-256 of the model-ready images and their labels."""
    samples: list[str]
    """Short hashes of a few of the images, by which `evaluate` recognises them."""


class NewWriters(_Frozen):
    """Counts of pictures whose writers were held out whole."""

    writers: int
    held_out: int
    errors: int
    ok: int
    errors_among_ok: int


class Validation(_Frozen):
    """Figures from training images that were held out; null where none could be."""

    method: str
    held_out: int
    error_rate: float | None = None
    calibration_error: float | None = None
    ok_rate: float | None = None
    new_writers: NewWriters | None = None
    fingerprint: str | None = None
    """SHA-256 of the held-out pictures and labels in any order, and of how a reader read them."""
    options: dict[str, Any] = {}
    """The format and the other options of a reader's lesson."""
    seen_before: bool = False
    """Whether an earlier lesson had taught some of the held-out pictures."""

    @property
    def conditions(self) -> str:
        return self.method + (f"; {in_words(self.options)}" if self.options else "")


def in_words(options: Mapping[str, Any]) -> str:
    """Describe the options that a figure was measured with. A form's fields have their own."""
    return ", ".join(
        f"any {name}" if value is None else name if value is True else f"{name}={value}"
        for name, value in options.items()
        if name != "fields"
    )


class Parent(_Frozen):
    name: str | None
    version: int | None
    digest: str


class Record(_Frozen):
    created: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    seed: int
    data: TrainingData
    validation: Validation
    parent: Parent | None = None
    """The model that was taught to give this one."""
