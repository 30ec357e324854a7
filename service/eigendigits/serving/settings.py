"""What an operator can set. Each field is the environment variable EIGENDIGITS_<FIELD>."""

from pathlib import Path
from typing import Literal, Self

from pydantic import PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from eigendigits.errors import BadValueError, LimitError
from eigendigits.intake.preprocess import MAX_PIXELS

MIB = 2**20


class ServiceSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="EIGENDIGITS_", env_ignore_empty=True, frozen=True)

    models: Path = Path("models")
    model: str = "digits"
    reader: str | None = None
    forms: Path | None = None
    pinned_versions: PositiveInt = 4

    max_body_bytes: PositiveInt = 64 * MIB
    max_json_bytes: PositiveInt = 32 * MIB
    max_reply_bytes: PositiveInt = 64 * MIB
    max_batch: PositiveInt = 10_000
    max_image_pixels: PositiveInt = MAX_PIXELS
    max_request_pixels: PositiveInt = 256_000_000
    max_neighbors: PositiveInt = 100

    memory_budget_bytes: PositiveInt = 768 * MIB
    max_queue: PositiveInt = 64
    stall_seconds: PositiveFloat = 10
    drain_seconds: PositiveInt = 30

    corrections: Path | None = None
    max_corrections: PositiveInt = 10_000
    max_corrections_bytes: PositiveInt = 1024 * MIB

    api_keys: SecretStr = SecretStr("")
    api_keys_file: Path | None = None
    cors_origins: str = ""
    neighbor_pictures: Literal["public", "all"] = "public"
    access_log: bool = True

    def check_body(self, length: int, is_json: bool) -> None:
        most = min(self.max_json_bytes, self.max_body_bytes) if is_json else self.max_body_bytes
        if length > most:
            past = f"the body is past the limit of {most:,} bytes for its type"
            raise LimitError(f"{past}; send smaller batches")

    def check_batch(self, count: int) -> None:
        if count > (most := self.max_batch):
            raise LimitError(f"the batch has more than {most:,} images; send smaller batches")

    @classmethod
    def read(cls) -> Self:
        """Read the environment, naming the variable that is wrong."""
        try:
            return cls()
        except ValidationError as error:
            fault = error.errors()[0]
            name = str(fault["loc"][0]).upper()
            raise BadValueError(f"EIGENDIGITS_{name}: {fault['msg'].lower()}") from None
