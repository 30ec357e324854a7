"""The review file: the screen, its records and its pictures in one HTML page."""

import re
from collections.abc import Iterator
from html import escape
from pathlib import Path
from string import Template
from tempfile import TemporaryFile

from eigendigits.outputs import naming_failures, write_output

_FOLDER = Path(__file__).parent
_IMPORT = re.compile(r'^import .* from "\./(.*)";\n', re.MULTILINE)


class ReviewFile:
    """Its records wait on the disk, so that memory does not grow with the pages."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._records = TemporaryFile("w+")  # noqa: SIM115

    def close(self) -> None:
        self._records.close()

    def add(self, record: str) -> None:
        with naming_failures(self._path):
            self._records.write(record)

    def write(self, output: Path | None) -> None:
        """`output` is the uncorrected sheet, after which the corrected one is named."""
        self._records.seek(0)
        write_output(self._path, self._page(output))

    def _page(self, output: Path | None) -> Iterator[str]:
        before, after = (_FOLDER / "file.html").read_text("utf-8").split("$records")
        yield Template(before).substitute(
            style=_static("theme.css") + _static("review.css"),
            name=escape((output or self._path.with_suffix(".xlsx")).name),
            output=escape(output.name if output else ""),
        )
        for record in self._records:
            yield f'<script type="application/json">{record}</script>'
        yield Template(after).substitute(script=_bundled("file.js", set()))


def _static(name: str) -> str:
    return (_FOLDER / "static" / name).read_text("utf-8")


def _bundled(name: str, seen: set[str]) -> str:
    """Put each module in place of its first import. They then share one scope."""
    if name in seen:
        return ""
    seen.add(name)
    return _IMPORT.sub(lambda found: _bundled(found[1], seen), _static(name))
