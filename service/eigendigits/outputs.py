"""The files that commands write: checked before the work, then written whole or not at all."""

import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Literal, TypeAlias

from eigendigits.errors import BadValueError, OutputError

Content: TypeAlias = str | bytes | Iterable[str | bytes]
"""A file's, whole or in pieces."""

_SUFFIXES = {
    "table": (".csv", ".tsv", ".xlsx"),
    "html": (".html", ".htm"),
    "toml": (".toml",),
    "png": (".png",),
    "onnx": (".onnx",),
}
# Names that promise a format. Any other name, such as answers.txt, may hold any text.
_FORMATS = re.compile(
    r"\.([ct]sv|html?|toml|xls[xmb]?|od[stp]|numbers|docx?|pptx?|rtf|pdf|jsonl?|xml|ya?ml|md|svg"
    r"|parquet|feather|arrow|np[yz]|pkl|pickle|h5|mat|db|sqlite3?|zip|t?gz|bz2|xz|zst|tar|7z"
    r"|png|jpe?g|jpe|jfif|gif|bmp|tiff?|webp|avif|hei[cf]|p[bgnp]m)"
)
# Path turns s3://bucket into s3:/bucket. A scheme of one letter is a Windows drive.
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:[/\\]")


def local_path(location: str | os.PathLike[str]) -> Path:
    """Return the path, refusing a URL, which would be taken for a folder such as `s3:`."""
    if scheme := _URL.match(os.fspath(location)):
        raise BadValueError(
            f"{scheme[0][:-1]}//… is a URL, and only local paths are supported; "
            "mount the storage, or copy the files"
        )
    return Path(location)


def check_output(
    path: Path,
    kind: Literal["table", "html", "toml", "png", "onnx"],
    inputs: Iterable[Path] = (),
    parents: bool = False,
) -> None:
    """Refuse a path that is an input, promises another format, or cannot be written.

    `inputs` are files or folders. With `parents`, the output's folder need not exist yet.
    """
    suffix = local_path(path).suffix.lower()
    fits = suffix in (suffixes := _SUFFIXES[kind])
    with naming_failures(path):
        if kind == "html" and path.is_file() and not fits:
            raise BadValueError(f"{path} exists and is not an HTML file; name one such as out.html")
        for source in filter(Path.exists, inputs) if path.is_file() else ():
            inside = path.resolve().is_relative_to(source.resolve())
            if path.samefile(source) or (inside and not fits):
                raise BadValueError(f"{path} would overwrite the input {source}; name another file")
        if path.is_dir():
            raise BadValueError(
                f"{path} is a folder; name a file such as {path / 'out'}{suffixes[0]}"
            )
        if not fits and _FORMATS.fullmatch(suffix):
            held, names = suffixes[0][1:].upper(), " or ".join(suffixes)
            raise BadValueError(f"{path} would hold {held}; end its name with {names}")
        if path.exists() and not os.access(path, os.W_OK):
            raise OutputError(f"cannot write {path}: it is read-only")
        if not is_stream(path):
            folder = path.resolve().parent
            TemporaryFile(dir=_nearest_existing(folder) if parents else folder).close()


def check_folder(folder: Path) -> None:
    """Refuse a folder in which no file could be made. It need not exist yet."""
    with naming_failures(local_path(folder)):
        TemporaryFile(dir=_nearest_existing(folder.resolve())).close()


def write_output(path: Path, content: Content) -> None:
    """Write a file whole, or leave what was there."""
    write_outputs({path: content})


def write_outputs(contents: Mapping[Path, Content]) -> None:
    """Write files that belong together. None is replaced until all of them are on the disk."""
    with ExitStack() as cleanup:
        staged = {}
        for path, content in contents.items():
            with naming_failures(path):
                if is_stream(path):
                    with path.open("wb") as stream:
                        stream.writelines(_pieces(content))
                    continue
                target = path.resolve()
                for folder in reversed([f for f in target.parents if not f.exists()]):
                    folder.mkdir(exist_ok=True)
                    cleanup.callback(_remove_if_empty, folder)
                staged[path] = target.with_name(f".{secrets.token_hex(8)}.partial")
                cleanup.callback(staged[path].unlink, missing_ok=True)
                write_durably(staged[path], content)
                if target.exists():
                    shutil.copymode(target, staged[path])
        for path, partial in staged.items():
            with naming_failures(path):
                partial.replace(path.resolve())


def write_durably(path: Path, content: Content) -> None:
    """Write through to the disk, so that a rename that follows never exposes an empty file."""
    with path.open("wb") as file:
        file.writelines(_pieces(content))
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def naming_failures(path: Path) -> Iterator[None]:
    """Name the file in an error such as a full disk, which the system reports without it."""
    try:
        yield
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from None


def is_stream(path: Path) -> bool:
    """Pipes and devices, such as /dev/stdout, are written to and never replaced."""
    return path.is_fifo() or path.is_char_device()


def _pieces(content: Content) -> Iterator[bytes]:
    for piece in [content] if isinstance(content, str | bytes) else content:
        # A file's name, quoted in the text, need not be valid Unicode.
        yield piece.encode(errors="backslashreplace") if isinstance(piece, str) else piece


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.parents) if path.exists())


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
