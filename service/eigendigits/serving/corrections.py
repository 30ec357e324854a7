"""Pictures whose right answers callers have given, kept as data for `teach`."""

import asyncio
import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import numpy as np
from filelock import FileLock, Timeout
from msgspec import Struct

from eigendigits.datasets.labels import label_name
from eigendigits.datasets.spreadsheet import read_rows, write_rows
from eigendigits.encoding import to_file
from eigendigits.errors import BadValueError, DatasetError, EigenDigitsError, OutputError
from eigendigits.intake.files import open_image
from eigendigits.intake.preprocess import load_pixels
from eigendigits.model.artifact import AnyModel
from eigendigits.model.reader import Reader
from eigendigits.outputs import write_output
from eigendigits.reading.picture import load_grey
from eigendigits.reading.recognise.format import ANY_FORMAT
from eigendigits.reading.recognise.notation import as_read
from eigendigits.serving.admission import OverloadedError
from eigendigits.serving.costs import Cost, add_pictures
from eigendigits.serving.loaded_model import LoadedModel
from eigendigits.serving.logs import log, printable
from eigendigits.serving.settings import ServiceSettings
from eigendigits.serving.tasks import Inputs, Job, Task

_LISTING = "labels.csv"
_LOCK_SECONDS = 10


class StorageError(EigenDigitsError):
    code = "not_stored"


class Correction(Struct):
    model: str
    name: str
    """A hash of the pixels, so that a picture has one name however it is sent."""
    format: str
    content: bytes
    column: str
    answer: str


class Correct(Task[Correction], frozen=True):
    label: Annotated[str | None, "The right class of a digit."] = None
    text: Annotated[str | None, "The right text of a number."] = None

    @property
    def kind(self) -> type[AnyModel] | None:  # type: ignore[override]
        """A text with no model named is for the default reader."""
        return Reader if self.text is not None and self.model is None else None

    def cost(self, loaded: LoadedModel, inputs: Inputs, limits: ServiceSettings) -> Cost:
        if len(inputs.pictures.items) != 1:
            raise BadValueError("a correction is one picture; send each in a request of its own")
        self._answer(loaded.model)
        cost = Cost(0, 0, 0)
        add_pictures(cost, inputs.pictures, limits, "raise")
        return cost

    def run(self, job: Job[Correction]) -> Correction:
        pictures, max_pixels = job.inputs.pictures, job.limits.max_image_pixels
        picture = pictures.items[0]
        content = to_file(picture) if isinstance(picture, np.ndarray) else picture
        assert isinstance(content, bytes)
        try:
            pixels = load_pixels(content, max_pixels)
            if isinstance(job.model, Reader):
                load_grey(content, max_pixels)  # a reader refuses more shapes
        except EigenDigitsError as error:
            raise pictures.blame(0, error) from None
        name = hashlib.sha256(str(pixels.shape).encode() + pixels.tobytes()).hexdigest()[:24]
        suffix = str(open_image(content, max_pixels).format).lower().replace("mpo", "jpeg")
        return Correction(str(job.model.name), name, suffix, content, *self._answer(job.model))

    def join(self, parts: list[Correction]) -> Correction:
        return parts[0]

    def _answer(self, model: AnyModel) -> tuple[str, str]:
        """Return the listing's column, and what goes in it."""
        if isinstance(model, Reader):
            if self.label is not None or not (typed := (self.text or "").strip()):
                raise BadValueError(f"{model.identity} reads numbers; give only text, as text=-1.5")
            text = as_read(typed) or typed  # filler alone is shown as it came
            if cause := ANY_FORMAT.fault(text):
                raise BadValueError(f"text is {text[:50]!r}, which {cause}")
            return "text", text
        if self.text is not None or not (typed := self.label or "").strip():
            raise BadValueError(f"{model.identity} reads one digit; give only label, as label=7")
        # A mistyped label would otherwise become a class of the next version.
        if (label := typed if typed in model.classes else label_name(typed)) not in model.classes:
            classes = ", ".join(model.classes)[:200]
            raise BadValueError(f"label is {typed[:40]!r}; expected one of {classes}")
        return "label", label


class CorrectionStore:
    """A folder for each model: its pictures, and a listing of their answers.

    Workers take turns by a lock that ends with its process. A picture is written before the
    listing that names it, and each appears whole, so a crash leaves at most an unlisted picture.
    """

    def __init__(self, root: Path, limits: ServiceSettings) -> None:
        self._root, self._limits = root, limits
        self._writer = ThreadPoolExecutor(1, "corrections")  # no answer waits for the disk

    async def add(self, correction: Correction) -> str:
        """Return the picture's file name, once it and its answer are on the disk."""
        try:
            return await asyncio.wrap_future(self._writer.submit(self._write, correction))
        except Timeout:
            raise OverloadedError("the corrections are locked; try again shortly") from None
        except (OSError, OutputError, DatasetError) as error:
            log("correction_failed", "error", message=printable(error))
            raise StorageError("the correction could not be stored; the log has why") from None

    def _write(self, correction: Correction) -> str:
        folder = self._root / correction.model
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self._root / f".{correction.model}.lock", timeout=_LOCK_SECONDS):
            for leftover in folder.glob(".*.partial"):
                leftover.unlink()
            file = next(folder.glob(f"{correction.name}.*"), None)
            if not file:
                self._check_room(folder, len(correction.content))
                file = folder / f"{correction.name}.{correction.format}"
                write_output(file, correction.content)
                _sync(folder)
            _list(folder / _LISTING, {"file": file.name, correction.column: correction.answer})
            _sync(folder)
        return file.name

    def _check_room(self, folder: Path, added: int) -> None:
        sizes = [entry.stat().st_size for entry in os.scandir(folder) if entry.name != _LISTING]
        count, size = self._limits.max_corrections, self._limits.max_corrections_bytes
        if len(sizes) >= count or sum(sizes) + added > size:
            raise StorageError(
                f"the corrections of {folder.name} are at their limit of {count:,} pictures or "
                f"{size:,} bytes; teach them, and move them away"
            )


def _list(listing: Path, cells: dict[str, str]) -> None:
    """Add or replace a file's row. Rows and columns that a person has added are kept."""
    found = [row for _, row in read_rows(listing)] if listing.exists() else []
    header, *rows = found or [list(cells)]
    columns = [name.strip().lower() for name in header]
    if not set(cells) <= set(columns):
        raise DatasetError(f"{listing} does not begin with the columns {' and '.join(cells)}")
    if not (row := next((row for row in rows if cells["file"] in row), [])):
        rows.append(row)
    row += [""] * (len(columns) - len(row))
    for name, cell in cells.items():
        row[columns.index(name)] = cell
    write_rows(listing, header, rows)


def _sync(folder: Path) -> None:
    """Make a rename outlast a power cut."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
