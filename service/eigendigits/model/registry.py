"""A folder of models: `<name>/<version>/`, and for each name which version is current.

Readers take no lock. Writers take turns, and each change becomes visible by one rename.
"""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, TypeAlias, TypeVar, cast, overload

import msgspec

from eigendigits.errors import (
    ArtifactError,
    BadValueError,
    OutputError,
    RegistryError,
    UnknownModelError,
)
from eigendigits.model import artifact
from eigendigits.model.artifact import AnyModel, Manifest
from eigendigits.model.fitted import Model
from eigendigits.model.reader import Reader
from eigendigits.outputs import check_folder, local_path, write_durably

Folder: TypeAlias = str | os.PathLike[str]
Kind = TypeVar("Kind", bound=AnyModel)

NAME_PATTERN = "[a-z0-9][a-z0-9_-]{0,63}"
BUNDLED = ("digits", 1)
READER = "numbers"
"""The bundled reader, which is version 1 too."""

_NAME, _VERSION = re.compile(NAME_PATTERN), re.compile("[1-9][0-9]{0,8}")
_PACKAGE = Path(__file__).resolve().parent.parent
_STATE = "state.json"


class _State(msgspec.Struct):
    history: list[int] = []
    """The versions that have been current, the present one last."""
    removed: int = 0
    """The highest version removed, whose number must never mean another model."""


@overload
def load(model: Literal["numbers"], models: Folder | None = None) -> Reader: ...  # type: ignore[overload-overlap]
@overload
def load(model: str | None = None, models: Folder | None = None) -> Model: ...
def load(model: str | None = None, models: Folder | None = None) -> AnyModel:
    """Return NAME's current version, or NAME@VERSION."""
    return load_any(model, models)


def load_any(model: AnyModel | str | None, models: Folder | None = None) -> AnyModel:
    """Return a model of either kind, loading it if it is given by name."""
    return model if isinstance(model, AnyModel) else Registry(models).load(*parse_reference(model))


def load_reader(model: str | None, models: Folder | None = None) -> Reader:
    registry = Registry(models)
    reference = model or os.environ.get("EIGENDIGITS_READER") or registry.default_reader()
    if parse_reference(reference)[0] == READER and registry.hides_reader():
        return bundled_reader()
    return expect(Reader, load_any(reference, models))


def bundled_reader() -> Reader:
    return expect(Reader, artifact.read(_bundled_folder(READER), READER, 1))


def _bundled_folder(name: str) -> Path:
    """A wheel holds it inside the package, a checkout beside the source."""
    packed = _PACKAGE / "bundled" / name
    return packed if packed.is_dir() else _PACKAGE.parents[1] / "models" / name / "1"


def expect(kind: type[Kind], model: AnyModel) -> Kind:
    """Refuse a model of the other kind, saying what to use."""
    if not isinstance(model, kind):
        raise model.wrong_kind()
    return model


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
        self.root = local_path(root or os.environ.get("EIGENDIGITS_MODELS") or "models")

    def names(self) -> list[str]:
        found = {path.name for path in self.root.glob("*/") if _NAME.fullmatch(path.name)}
        return sorted(name for name in found | {BUNDLED[0], READER} if self.versions(name))

    def versions(self, name: str) -> list[int]:
        return sorted(self._stored(name) | ({1} if self._is_bundled(name) else set()))

    def hides_reader(self) -> bool:
        """Say whether a stored digit model has the bundled reader's name."""
        return any((self.root / READER).glob("*/classifier.*.npy"))

    def default_reader(self, default: str | None = None) -> str:
        """Return the default model if it is a reader, and else the bundled one."""
        name, version = parse_reference(reference := default or default_model())
        return (
            reference if self.versions(name) and self.kind(name, version) == Reader.kind else READER
        )

    def kind(self, name: str, version: int | None = None) -> str:
        return self.manifest(name, version or self.current(name)).kind

    def history(self, name: str) -> list[int]:
        """Return the versions that rollbacks would pass through, the current one last."""
        if not (versions := self.versions(name)):
            raise UnknownModelError(f"there is no model {name!r}; known: {', '.join(self.names())}")
        return self._state(name).history or versions[:1]

    def current(self, name: str) -> int:
        return self.history(name)[-1]

    def folder(self, name: str, version: int) -> Path:
        if version == 1 and self._is_bundled(name):
            return _bundled_folder(name)
        if version not in (versions := self.versions(name)):
            self.history(name)
            listed = ", ".join(map(str, versions))
            raise UnknownModelError(f"{name} has no version {version}; it has {listed}")
        return self.root / name / str(version)

    def manifest(self, name: str, version: int) -> Manifest:
        return artifact.read_manifest(self.folder(name, version))

    def load(self, name: str, version: int | None = None) -> AnyModel:
        version = self.current(name) if version is None else version
        return artifact.read(self.folder(name, version), name, version)

    def check_writable(self) -> None:
        """Call this before the long work whose result is to be stored."""
        try:
            check_folder(self.root)
        except OutputError as error:
            raise RegistryError(str(error)) from None

    def check_kind(self, name: str, kind: str) -> None:
        """Refuse a name whose versions are of the other kind, since its clients would break."""
        for version in reversed(self.versions(name)):
            with suppress(ArtifactError):
                if (held := self.kind(name, version)) != kind:
                    raise RegistryError(f"{name} is a {held}; choose another name for a {kind}")
                return

    def store(self, model: Kind, name: str) -> Kind:
        """Add the model as the next version of `name`, and return it as stored."""
        version = self._add(name, model.kind, lambda folder: artifact.write(model, folder))
        return cast(Kind, self.load(name, version))

    def copy(self, source: AnyModel, name: str) -> AnyModel:
        """Add a stored model, byte for byte, as the next version of `name`."""
        assert source.name is not None
        assert source.version is not None
        origin = self.folder(source.name, source.version)

        def fill(folder: Path) -> None:
            for file in [artifact.MANIFEST, *artifact.read_manifest(origin).files]:
                write_durably(folder / file, (origin / file).read_bytes())

        return self.load(name, self._add(name, source.kind, fill))

    def promote(
        self, name: str, version: int, force: bool = False, keep_taught: bool = False
    ) -> None:
        """Make an intact version current. Unless forced, it must have all of the current classes.

        With `keep_taught`, it must also build on the current version, or on a later training.
        """
        self.folder(name, version)
        with self._writing() as scratch:
            classes, history = self.load(name, version).classes, self.history(name)
            if history[-1] == version:
                return
            if keep_taught and not self._builds_on(name, version, history[-1]):
                raise RegistryError(
                    f"{name}@{version} was stored but not promoted: its parent is not current, and "
                    f"what {name}@{history[-1]} has learned would be lost; teach again with "
                    f"--model {name}, or use `eigendigits models promote {name}@{version}`"
                )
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
        if version == 1 and self._is_bundled(name):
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

    def _builds_on(self, name: str, version: int, current: int) -> bool:
        digest, versions = self.manifest(name, current).digest, self.versions(name)
        while parent := self.manifest(name, version).parent:
            if parent.digest == digest:
                return True
            if parent.name != name or parent.version not in versions[: versions.index(version)]:
                break
            version = parent.version
        return version > current

    def _stored(self, name: str) -> set[int]:
        folders = (self.root / check_name(name)).glob("*/")
        return {int(path.name) for path in folders if _VERSION.fullmatch(path.name)}

    def _is_bundled(self, name: str) -> bool:
        return name == BUNDLED[0] or (name == READER and not self.hides_reader())

    def _add(self, name: str, kind: str, fill: Callable[[Path], None]) -> int:
        home = self.root / check_name(name)
        with self._writing() as scratch:
            self.check_kind(name, kind)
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
        write_durably(scratch / _STATE, msgspec.json.encode(state) + b"\n")
        (self.root / name).mkdir(exist_ok=True)
        (scratch / _STATE).replace(self.root / name / _STATE)

    @contextmanager
    def _writing(self) -> Iterator[Path]:
        """Hold the lock, and yield an empty scratch folder on the same file system."""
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
