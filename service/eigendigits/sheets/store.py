"""Keeps each page that has been read, so that the same command need not read it again."""

import hashlib
import pickle
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import is_dataclass
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import eigendigits
from eigendigits.outputs import naming_failures

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_LONGEST_STEM = 60  # characters, so that the name fits in 255 bytes
_OWN_MODULES = "eigendigits.reading.", "eigendigits.identity", "eigendigits.sheets.review.pictures"


class PageStore(NamedTuple):
    """A folder with a file for each page, named by all that its reading depends on."""

    folder: Path

    @classmethod
    def beside(cls, output: Path) -> "PageStore":
        file = output.resolve()
        return cls(file.with_name(f".{file.stem[:_LONGEST_STEM]}.pages"))

    def keys(self) -> set[str]:
        return {file.name for file in self.folder.glob("*")}

    def get(self, key: str) -> Any:
        """Return None for a page that is missing, or was cut short."""
        with suppress(OSError, pickle.UnpicklingError):
            content = (self.folder / key).read_bytes()
            checksum, pickled = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
            if checksum == hashlib.sha256(pickled).digest():
                return _Unpickler(BytesIO(pickled)).load()
        return None

    def put(self, key: str, page: object) -> None:
        _Pickler(pickled := BytesIO()).dump(page)
        with naming_failures(self.folder):
            self.folder.mkdir(0o700, exist_ok=True)  # it says all that the pages do
            (file := self.folder / key).unlink(missing_ok=True)  # or a link would be followed
            file.write_bytes(hashlib.sha256(content := pickled.getvalue()).digest() + content)

    def clear(self) -> None:
        with naming_failures(self.folder):
            for key in self.keys():
                if len(key) == 2 * _CHECKSUM_BYTES:
                    (self.folder / key).unlink(missing_ok=True)


def digest(parts: Iterable[object]) -> str:
    return hashlib.sha256(ascii(list(parts)).encode()).hexdigest()


def file_digest(file: Path | bytes) -> str | None:
    """Return None for what is no file, or cannot be read."""
    if isinstance(file, bytes):
        return hashlib.sha256(file).hexdigest()
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as content:
                return hashlib.file_digest(content, "sha256").hexdigest()
    return None


@cache
def code_digest() -> str:
    """An upgrade may read the same page differently."""
    return digest(map(file_digest, sorted(Path(eigendigits.__file__).parent.rglob("*.py"))))


def _array(npy: bytes) -> Any:
    return np.load(BytesIO(npy), allow_pickle=False)[()]


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        if not isinstance(value, np.ndarray | np.generic):
            return NotImplemented
        np.save(npy := BytesIO(), value, allow_pickle=False)
        return _array, (npy.getvalue(),)


class _Unpickler(pickle.Unpickler):
    """Builds only a reading's plain records, since the folder may have come from someone else."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) in {(__name__, _array.__name__), ("builtins", "range")}:
            return super().find_class(module, name)
        if module.startswith(_OWN_MODULES) and name.isidentifier():
            found = super().find_class(module, name)
            is_record = isinstance(found, type) and (
                is_dataclass(found) or issubclass(found, tuple)
            )
            if is_record and found.__module__ == module:
                return found
        raise pickle.UnpicklingError(f"{module}.{name} is no part of a reading")
