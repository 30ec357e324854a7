"""A folder of models: `<name>/<version>/`, and for each name which version is current.

Readers take no lock. Writers take turns, and each change becomes visible by one rename.
"""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import msgspec

from eigendigits.errors import ArtifactError, BadValueError, RegistryError, UnknownModelError
from eigendigits.model import artifact
from eigendigits.model.artifact import Manifest
from eigendigits.model.fitted import Model

Folder: TypeAlias = str | os.PathLike[str]

NAME_PATTERN = "[a-z0-9][a-z0-9_-]{0,63}"
BUNDLED = ("digits", 1)

_NAME, _VERSION = re.compile(NAME_PATTERN), re.compile("[1-9][0-9]{0,8}")
_PACKAGE = Path(__file__).resolve().parent.parent
_STATE = "state.json"


class _State(msgspec.Struct):
    history: list[int] = []
    """The versions that have been current, the present one last."""
    removed: int = 0
    """The highest version removed, whose number must never mean another model."""


def load(model: str | None = None, models: Folder | None = None) -> Model:
    """Return NAME's current version, or NAME@VERSION."""
    return Registry(models).load(*parse_reference(model))


def default_model() -> str:
    return os.environ.get("EIGENDIGITS_MODEL") or BUNDLED[0]


def parse_reference(reference: str | None) -> tuple[str, int | None]:
    """Split NAME[@VERSION]."""
    name, pinned, version = (default_model() if reference is None else reference).partition("@")
    if pinned and not _VERSION.fullmatch(version):
        raise BadValueError(f"the version is {version[:20]!r}; expected a whole number from 1")
    return check_name(name), int(version) if pinned else None


def check_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise BadValueError(
            f"{name[:70]!r} is not a model name; use up to 64 of a-z, 0-9, _ and -, "
            "beginning with a letter or digit"
        )
    return name


class Registry:
    def __init__(self, root: Folder | None = None) -> None:
        self.root = Path(root or os.environ.get("EIGENDIGITS_MODELS") or "models")

    def names(self) -> list[str]:
        found = {path.name for path in self.root.glob("*/") if _NAME.fullmatch(path.name)}
        return sorted(name for name in found | {BUNDLED[0]} if self.versions(name))

    def versions(self, name: str) -> list[int]:
        folders = (self.root / check_name(name)).glob("*/")
        found = {int(path.name) for path in folders if _VERSION.fullmatch(path.name)}
        return sorted(found | {BUNDLED[1]} if name == BUNDLED[0] else found)

    def history(self, name: str) -> list[int]:
        """Return the versions that rollbacks would pass through, the current one last."""
        if not (versions := self.versions(name)):
            raise UnknownModelError(f"there is no model {name!r}; known: {', '.join(self.names())}")
        return self._state(name).history or versions[:1]

    def current(self, name: str) -> int:
        return self.history(name)[-1]

    def folder(self, name: str, version: int) -> Path:
        if (name, version) == BUNDLED:
            # A wheel holds it inside the package, a checkout beside the source.
            packed = _PACKAGE / "bundled"
            return packed if packed.is_dir() else _PACKAGE.parents[1] / "models" / name / "1"
        if version not in (versions := self.versions(name)):
            self.history(name)
            listed = ", ".join(map(str, versions))
            raise UnknownModelError(f"{name} has no version {version}; it has {listed}")
        return self.root / name / str(version)

    def manifest(self, name: str, version: int) -> Manifest:
        return artifact.read_manifest(self.folder(name, version))

    def load(self, name: str, version: int | None = None) -> Model:
        version = self.current(name) if version is None else version
        return artifact.read(self.folder(name, version), name, version)

    def store(self, model: Model, name: str) -> Model:
        """Add the model as the next version of `name`, and return it as stored."""
        return self.load(name, self._add(name, lambda folder: artifact.write(model, folder)))

    def copy(self, source: Model, name: str) -> Model:
        """Add a stored model, byte for byte, as the next version of `name`."""
        assert source.name is not None
        assert source.version is not None
        origin = self.folder(source.name, source.version)

        def fill(folder: Path) -> None:
            for file in [artifact.MANIFEST, *artifact.read_manifest(origin).files]:
                artifact.write_durably(folder / file, (origin / file).read_bytes())

        return self.load(name, self._add(name, fill))

    def promote(self, name: str, version: int, force: bool = False) -> None:
        """Make a sound version current. Unless forced, it must know all of the current classes."""
        self.folder(name, version)
        with self._writing() as scratch:
            classes, history = self.load(name, version).classes, self.history(name)
            if history[-1] == version:
                return
            known = [] if force else self.manifest(name, history[-1]).classes
            if lost := [label for label in known if label not in classes]:
                raise RegistryError(
                    f"{name}@{version} lacks the classes {', '.join(lost)} of {name}@{history[-1]};"
                    f" `eigendigits models promote {name}@{version} --force` promotes it anyway"
                )
            self._save(name, _State([*history, version], self._state(name).removed), scratch)

    def rollback(self, name: str) -> int:
        """Return to the version that was current before."""
        self.history(name)
        with self._writing() as scratch:
            *earlier, current = self.history(name)
            if not earlier:
                raise RegistryError(f"no version of {name} was current before {name}@{current}")
            self.load(name, earlier[-1])
            self._save(name, _State(earlier, self._state(name).removed), scratch)
        return earlier[-1]

    def remove(self, name: str, version: int) -> None:
        if (name, version) == BUNDLED:
            raise RegistryError(f"{name}@{version} is the bundled model, which cannot be removed")
        self.folder(name, version)
        with self._writing() as scratch:
            history = self.history(name)
            if version in history[-2:]:
                role = "current version" if version == history[-1] else "version to roll back to"
                raise RegistryError(f"{name}@{version} is the {role}; promote another first")
            kept = [v for v in history if v != version]
            kept = [v for v, after in zip(kept, [*kept[1:], None], strict=True) if v != after]
            self._save(name, _State(kept, max(version, self._state(name).removed)), scratch)
            self.folder(name, version).rename(scratch / "removed")

    def _add(self, name: str, fill: Callable[[Path], None]) -> int:
        home = self.root / check_name(name)
        with self._writing() as scratch:
            version = max([self._state(name).removed, *self.versions(name)]) + 1
            staged = scratch / name / str(version)
            staged.mkdir(parents=True)
            fill(staged)
            if home.is_dir():
                staged.rename(home / staged.name)
            else:
                staged.parent.rename(home)
        return version

    def _state(self, name: str) -> _State:
        path = self.root / name / _STATE
        try:
            return msgspec.json.decode(path.read_bytes(), type=_State)
        except (FileNotFoundError, NotADirectoryError):
            return _State()
        except (OSError, msgspec.DecodeError) as error:
            raise ArtifactError(f"{path} cannot be read ({error}); restore or delete it") from None

    def _save(self, name: str, state: _State, scratch: Path) -> None:
        artifact.write_durably(scratch / _STATE, msgspec.json.encode(state) + b"\n")
        (self.root / name).mkdir(exist_ok=True)
        (scratch / _STATE).replace(self.root / name / _STATE)

    @contextmanager
    def _writing(self) -> Iterator[Path]:
        """Hold the lock, and lend an empty scratch folder on the same file system."""
        from filelock import FileLock  # slow to import, and the service never writes

        scratch = self.root / ".scratch"
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            with FileLock(self.root / ".lock"):
                shutil.rmtree(scratch, ignore_errors=True)  # left by a writer that was killed
                scratch.mkdir()
                try:
                    yield scratch
                finally:
                    shutil.rmtree(scratch, ignore_errors=True)
        except OSError as error:
            raise RegistryError(f"cannot write to {self.root}: {error.strerror}") from None
