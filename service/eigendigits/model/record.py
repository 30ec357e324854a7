"""What a model remembers of its making."""

from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class _Facts(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class TrainingData(_Facts):
    count: int
    """Training images, taught ones included and generated ones not."""
    generated: int = 0
    taught: int = 0
    labels: Literal["given", "clusters"] = "given"
    fingerprint: str
    """SHA-256 of the model-ready images and their labels."""
    samples: list[str]
    """Short hashes of a few of the images, by which `evaluate` knows them again."""


class Validation(_Facts):
    """Figures from training images that were held out; null where none could be."""

    method: str
    held_out: int
    error_rate: float | None = None
    calibration_error: float | None = None
    ok_rate: float | None = None


class Parent(_Facts):
    name: str | None
    version: int | None
    digest: str


class Record(_Facts):
    created: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    seed: int
    data: TrainingData
    validation: Validation
    parent: Parent | None = None
    """The model that was taught to give this one."""
