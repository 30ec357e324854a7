"""The stored form of a model: manifest.json and one .npy file an array. No pickle."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from io import BytesIO
from pathlib import Path
from typing import Any, TypeAlias, overload

import numpy as np
from pydantic import ValidationError

from eigendigits.errors import ArtifactError, RecipeError
from eigendigits.identity import Identity
from eigendigits.model.fitted import Model
from eigendigits.model.reader import Reader
from eigendigits.model.reader_recipe import ReaderRecipe, from_tables
from eigendigits.model.recipe import Recipe, is_reader
from eigendigits.model.record import Record
from eigendigits.outputs import write_durably

FORMAT = 1
MANIFEST = "manifest.json"

AnyModel: TypeAlias = Model | Reader
AnyRecipe: TypeAlias = Recipe | ReaderRecipe

_ARRAY_FILE = re.compile(r"[a-z0-9_]+(\.[a-z0-9_]+)+\.npy")


class Manifest(Record):
    format: int
    digest: str
    recipe: dict[str, Any]
    classes: list[str]
    files: dict[str, str]
    """The SHA-256 of each array's file."""

    @property
    def kind(self) -> str:
        return Reader.kind if is_reader(self.recipe) else Model.kind

    @property
    def eigenspace(self) -> tuple[str | None, ...]:
        """The checksums that tell whether two models' pixel weights mean the same."""
        part = "eigenspace" if "eigenspace.basis.npy" in self.files else "steps.0"
        return tuple(self.files.get(f"{part}.{array}.npy") for array in ("mean", "basis"))


@overload
def assemble(recipe: Recipe, classes: tuple[str, ...], record: Record) -> Model: ...
@overload
def assemble(recipe: ReaderRecipe, classes: tuple[str, ...], record: Record) -> Reader: ...
def assemble(recipe: AnyRecipe, classes: tuple[str, ...], record: Record) -> AnyModel:
    """Make a model of a fitted recipe, with the digest that it will have once stored."""
    digest = _digest(recipe.tables(), list(classes), _checksums(recipe))
    return _model(recipe, classes, record, Identity(None, None, digest))


def write(model: AnyModel, folder: Path) -> None:
    """Fill an empty folder."""
    for name, content in _array_files(model.recipe):
        write_durably(folder / name, content)
    tables, classes, files = model.recipe.tables(), list(model.classes), _checksums(model.recipe)
    manifest = {"format": FORMAT, "digest": _digest(tables, classes, files)}
    manifest |= model.record.model_dump(mode="json", include=set(Record.model_fields))
    manifest |= {"recipe": tables, "classes": classes, "files": files}
    write_durably(folder / MANIFEST, json.dumps(manifest, indent=2).encode() + b"\n")


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] > FORMAT:
            raise ArtifactError(
                f"{path} has format {fields['format']}, and this release reads up to {FORMAT}; "
                "upgrade eigendigits"
            )
        manifest = Manifest.model_validate(fields)
    except OSError as error:
        raise ArtifactError(f"{path} cannot be read: {error.strerror}") from None
    except (ValueError, ValidationError, LookupError, TypeError):
        raise _damaged(path, "it is not a complete manifest") from None
    if manifest.digest != _digest(manifest.recipe, manifest.classes, manifest.files):
        raise _damaged(path, "its digest does not match its content")
    if not all(map(_ARRAY_FILE.fullmatch, manifest.files)):
        raise _damaged(path, "it lists a file that is no array")
    return manifest


def read(folder: Path, name: str, version: int) -> AnyModel:
    """Check every file against the manifest, and map the arrays so that processes share them."""
    manifest, arrays = read_manifest(folder), {}
    for file_name, checksum in manifest.files.items():
        path = folder / file_name
        try:
            with path.open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() != checksum:
                    raise _damaged(path, "its SHA-256 is not the manifest's")
            arrays[path.stem] = np.load(path, mmap_mode="r", allow_pickle=False)
        except OSError as error:
            raise ArtifactError(f"{path} cannot be read: {error.strerror}") from None
        except ValueError:
            raise _damaged(path, "it is not an array of numbers") from None
    try:
        recipe = from_tables(manifest.recipe).having(arrays)
    except RecipeError as error:
        raise ArtifactError(f"{folder / MANIFEST} needs a newer eigendigits: {error}") from None
    record = Record(**{key: getattr(manifest, key) for key in Record.model_fields})
    return _model(recipe, tuple(manifest.classes), record, Identity(name, version, manifest.digest))


def _model(
    recipe: AnyRecipe, classes: tuple[str, ...], record: Record, identity: Identity
) -> AnyModel:
    if isinstance(recipe, ReaderRecipe):
        return Reader(recipe, classes, record, identity)
    return Model(recipe, classes, record, identity)


def _damaged(path: Path, sign: str) -> ArtifactError:
    return ArtifactError(f"{path} is damaged: {sign}; restore it or train again")


def _array_files(recipe: AnyRecipe) -> Iterator[tuple[str, bytes]]:
    for name, array in recipe.arrays().items():
        buffer = BytesIO()
        np.save(buffer, array.astype(array.dtype.newbyteorder("<"), copy=False), allow_pickle=False)
        yield f"{name}.npy", buffer.getvalue()


def _checksums(recipe: AnyRecipe) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in _array_files(recipe)}


def _digest(tables: Mapping[str, Any], classes: list[str], files: Mapping[str, str]) -> str:
    covered = json.dumps({"recipe": tables, "classes": classes, "files": files}, sort_keys=True)
    return hashlib.sha256(covered.encode()).hexdigest()
