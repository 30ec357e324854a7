"""Reads a stack of files on every core, and goes on where an earlier run stopped."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from msgspec import to_builtins
from msgspec.structs import replace

from eigendigits.intake.batches import paginate
from eigendigits.intake.pages import page_number
from eigendigits.intake.pictures import Pictures
from eigendigits.model.reader import Reader
from eigendigits.numerics.processes import map_cores
from eigendigits.reading.forms.store import files_of
from eigendigits.reading.pipeline import Pipeline
from eigendigits.reading.results import Reading
from eigendigits.sheets.review.pictures import PagePicture, picture_of
from eigendigits.sheets.stack import Scan, Setup
from eigendigits.sheets.store import PageStore, code_digest, digest, file_digest


@dataclass(frozen=True)
class _PageReader:
    """All that a worker process needs."""

    pipeline: Pipeline
    setup: Setup
    pages: Pictures
    keys: list[str | None]
    store: PageStore | None
    needs_pictures: bool

    def __call__(self, number: int) -> tuple[Reading, PagePicture | None]:
        """A page that failed is not stored, since the cause may pass."""
        key, (options, _, form) = self.keys[number], self.setup
        if self.store and key and (stored := self.store.get(key)):
            return stored[0], stored[1]
        reading, grey = self.pipeline.read_page(self.pages, number, options, form)
        picture = picture_of(grey, reading, form) if grey and self.needs_pictures else None
        if self.store and key and not reading.error:
            self.store.put(key, (reading, picture))
        return reading, picture


class Run:
    def __init__(
        self,
        reader: Reader,
        files: Sequence[Path],
        setup: Setup,
        store: PageStore | None,
        needs_pictures: bool = False,
    ) -> None:
        options = setup.options
        # A pipe can be read only once, and is needed for its digest too.
        contents = [file.read_bytes() if file.is_fifo() else file for file in files]
        named = Pictures(contents, names=list(map(str, files)))
        pages, self._origins = paginate(named, options.every, wanted=options.pages)
        self.sources = [str(files[n]) for n in self._origins]
        """The file of each page."""
        digests = [file_digest(file) if store or needs_pictures else None for file in contents]
        self.digests = [digests[n] for n in self._origins]
        self.pictures: dict[int, PagePicture] = {}
        """Of the pages that have been read, until they are taken."""
        settings = digest([_settings(reader, setup), needs_pictures]) if store else None
        keys = [
            None
            if isinstance(page, Exception)
            else own and digest([settings, own, page_number(page)])
            for own, page in zip(self.digests, pages.items, strict=True)
        ]
        self._read = _PageReader(reader.pipeline, setup, pages, keys, store, needs_pictures)

    @property
    def stored(self) -> list[int]:
        """The pages that need not be read again."""
        known = self._read.store.keys() if self._read.store else set()
        return [number for number, key in enumerate(self._read.keys) if key in known]

    def scans(self) -> Iterator[Scan]:
        """Yield them in order. A file or page that cannot be read gets the status "error"."""
        pipeline, (options, _, form) = self._read.pipeline, self._read.setup
        for copy in pipeline.copies(self._pages(), self._origins, options, form):
            yield Scan.of(copy, self.sources)

    def _pages(self) -> Iterator[Reading]:
        numbers, stored = range(len(self.sources)), set(self.stored)
        with closing(map_cores(self._read, [n for n in numbers if n not in stored])) as new:
            for number in numbers:
                reading, picture = self._read(number) if number in stored else next(new)
                if picture:
                    self.pictures[number] = picture
                yield reading


def _settings(reader: Reader, setup: Setup) -> str:
    """Return a digest of what a page's reading depends on, besides the page."""
    options = replace(setup.options, pages=None, every=1, form=None)
    form = list(map(file_digest, files_of(Path(setup.options.form)))) if setup.options.form else []
    return digest([code_digest(), reader.identity, to_builtins(options, enc_hook=repr), form])
