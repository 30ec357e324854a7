"""Opens forms that are on the disk. Each is prepared once, until one of its files changes."""

import os
from functools import lru_cache
from pathlib import Path

from eigendigits.outputs import local_path
from eigendigits.reading.forms.file import parse_form
from eigendigits.reading.forms.form import Form

_KEPT = 16  # forms


class _Stored:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._last: tuple[Form, dict[Path, object]] | None = None

    def current(self) -> tuple[Form, dict[Path, object]]:
        """Return the form, and each of its files with what shows a change in it."""
        last = self._last
        if last and all(_stamp(file) == stamp for file, stamp in last[1].items()):
            return last
        stamps = {self._path: _stamp(self._path)}

        def beside(name: str) -> Path:
            file = self._path.parent / name
            stamps[file] = _stamp(file)
            return file

        self._last = last = parse_form(self._path, beside), stamps
        return last


_stored = lru_cache(_KEPT)(_Stored)


def open_form(location: str | os.PathLike[str]) -> Form:
    return _stored(local_path(location)).current()[0]


def files_of(location: Path) -> list[Path]:
    """Return a form file, and those that it names."""
    return list(_stored(local_path(location)).current()[1])


def _stamp(file: Path) -> object:
    try:
        status = file.stat()
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
