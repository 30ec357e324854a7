"""A stack of pictures and documents: its files, what is asked of it, and its pages once read."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from eigendigits.datasets.tree import file_order, is_hidden, walk
from eigendigits.errors import DatasetError
from eigendigits.outputs import local_path
from eigendigits.reading.fields import Field, ReadOptions
from eigendigits.reading.forms.copies import Copy
from eigendigits.reading.forms.form import Form
from eigendigits.reading.results import Reading
from eigendigits.reading.roster import Roster


class Setup(NamedTuple):
    """How every page of a stack is read. Without a form, its one field has the name ""."""

    options: ReadOptions
    roster: Roster | None = None
    form: Form | None = None

    @property
    def fields(self) -> Mapping[str, Field]:
        if self.form:
            return {name: zone.options.field for name, zone in self.form.zones.items()}
        return {"": self.options.field}

    @property
    def rosters(self) -> Mapping[str, Roster]:
        return self.form.rosters if self.form else {"": self.roster} if self.roster else {}

    @property
    def unique(self) -> list[str]:
        """The fields that say whose a page is, so that no two pages should agree in them."""
        return [
            name
            for name, roster in self.rosters.items()
            if not (roster.is_list or self.fields[name].grid or self.fields[name].all)
        ]


class Scan(NamedTuple):
    """A picture, a document's page or a copy of a form, that has been read."""

    source: str
    number: int
    """Its place among the stack's pages, from 0."""
    reading: Reading
    pages: Sequence["Scan | None"] = ()
    """Each of the form's pages, with None for one that is missing; without a form, just its own."""

    @classmethod
    def of(cls, copy: Copy, sources: Sequence[str]) -> "Scan":
        """`sources` names the file of each of the stack's pages."""
        each = zip(copy.places, copy.reading.pages or [copy.reading], strict=True)
        pages = [None if n is None else cls(sources[n], n, page) for n, page in each]
        return cls(sources[copy.first], copy.first, copy.reading, pages)

    @property
    def place(self) -> str:
        return f"{self.source}, page {self.reading.page}" if self.reading.page else self.source


def list_files(paths: Sequence[Path]) -> list[Path]:
    """Put each folder's pictures and PDFs in its place."""
    return [
        f for path in map(local_path, paths) for f in (_within(path) if path.is_dir() else [path])
    ]


def _within(folder: Path) -> list[Path]:
    tree = walk(folder)
    documents = [
        f for f in tree.others if f.suffix.lower() == ".pdf" and not is_hidden(tree.parts(f))
    ]
    if not (files := sorted(tree.pictures + documents, key=file_order)):
        raise DatasetError(f"{folder} holds no pictures or PDFs")
    return files
