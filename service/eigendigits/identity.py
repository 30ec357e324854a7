"""Which model answered."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Identity:
    """Name and version are None until the model is stored."""

    name: str | None
    version: int | None
    digest: str

    def __str__(self) -> str:
        return f"{self.name}@{self.version}" if self.name else f"model {self.digest[:12]}"
