"""Reads a stack of pictures and documents, and finds the pages that claim the same person."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from eigendigits.datasets.tree import file_order, is_hidden, walk
from eigendigits.errors import DatasetError
from eigendigits.intake.batches import paginate
from eigendigits.intake.pictures import Picture, Pictures
from eigendigits.model.reader import Reader
from eigendigits.outputs import local_path
from eigendigits.reading.fields import ReadOptions
from eigendigits.reading.forms.form import Form
from eigendigits.reading.results import Reading
from eigendigits.reading.roster import Roster
from eigendigits.reading.wholes import whole_of

_MOST_NAMED = 3  # other pages, in a duplicate's detail
_LEAST_CLAIM = 0.05  # the confidence under which a page casts no doubt on another


class Scan(NamedTuple):
    """A picture, or a document's page, that has been read."""

    source: Path
    picture: Picture
    reading: Reading
    pages: Sequence["Scan | None"] = ()
    """If it is a copy of a form, each of the form's pages; None for one that is missing."""

    @property
    def place(self) -> str:
        return f"{self.source}, page {self.reading.page}" if self.reading.page else str(self.source)


def list_files(paths: Sequence[Path]) -> list[Path]:
    """Put each folder's pictures and PDFs in its place."""
    return [
        f for path in map(local_path, paths) for f in (_within(path) if path.is_dir() else [path])
    ]


def read_stack(
    reader: Reader, files: Sequence[Path], options: ReadOptions, form: Form | None = None
) -> list[Scan]:
    """Read every file. One that cannot be read, or such a page, gets the status "error"."""
    pages, origins = paginate(Pictures(files), options.every)
    readings = reader.pipeline.read_pages(pages, options, "inline", form=form)

    def scan(place: int, reading: Reading) -> Scan:
        return Scan(files[origins[place]], pages.items[place], reading)

    scans = []
    for copy in reader.pipeline.copies(readings, origins, options, form):
        each = zip(copy.places, copy.reading.pages or [copy.reading], strict=True)
        own = [None if place is None else scan(place, page) for place, page in each]
        scans.append(scan(copy.first, copy.reading)._replace(pages=own))
    return scans


def flag_duplicate_fields(scans: Sequence[Scan], form: Form) -> None:
    """Do as `flag_duplicates` for each of a form's fields that has a roster."""
    copies = [(scan, fields) for scan in scans if (fields := scan.reading.fields)]
    for name, roster in form.rosters.items():
        if not (roster.is_list or form.zones[name].options.field.grid):
            flag_duplicates(
                [scan._replace(reading=fields[name]) for scan, fields in copies], roster
            )
    for scan, _ in copies:
        if scan.reading.status == "ok":
            whole = whole_of(scan.reading.parts, scan.reading, "fields")
            scan.reading.status, scan.reading.detail = whole.status, whole.detail


def flag_duplicates(scans: Sequence[Scan], roster: Roster) -> None:
    """Make uncertain every reading that is matched to the same member as another."""
    claims = defaultdict(list)
    for scan in scans:
        member = roster.member(scan.reading.text)
        if member and (scan.reading.confidence or 0) >= _LEAST_CLAIM:
            claims[member.line].append(scan)
    for rivals in claims.values():
        for scan in rivals if len(rivals) > 1 else ():
            others = [rival for rival in rivals[: _MOST_NAMED + 1] if rival is not scan]
            places = [
                f"page {page}" if (page := o.reading.page) and o.source == scan.source else o.place
                for o in others[:_MOST_NAMED]
            ]
            more = f" and {len(rivals) - 1 - len(places)} more" * (len(rivals) - 1 > len(places))
            scan.reading.doubt(f"duplicate: also read on {', '.join(places)}{more}")


def _within(folder: Path) -> list[Path]:
    tree = walk(folder)
    documents = [
        f for f in tree.others if f.suffix.lower() == ".pdf" and not is_hidden(tree.parts(f))
    ]
    if not (files := sorted(tree.pictures + documents, key=file_order)):
        raise DatasetError(f"{folder} holds no pictures or PDFs")
    return files
