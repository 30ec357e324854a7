"""Pictures whose right answers callers have given, kept as data for `teach`."""

import asyncio
import hashlib
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from filelock import FileLock, Timeout
from msgspec import Struct
from PIL.Image import Image

from eigendigits.datasets.labels import label_name
from eigendigits.datasets.spreadsheet import read_rows, write_rows
from eigendigits.encoding import to_file
from eigendigits.errors import BadValueError, DatasetError, EigenDigitsError, OutputError
from eigendigits.intake.batches import PageRanges, paginate
from eigendigits.intake.files import open_image
from eigendigits.intake.pages import Page
from eigendigits.intake.preprocess import load_pixels
from eigendigits.intake.strokes import Strokes
from eigendigits.model.artifact import AnyModel
from eigendigits.model.reader import Reader
from eigendigits.options import Count
from eigendigits.outputs import write_output
from eigendigits.reading import crops
from eigendigits.reading.layouts import bounds
from eigendigits.reading.picture import Grey, load_grey
from eigendigits.reading.recognise.format import ANY_FORMAT
from eigendigits.reading.recognise.notation import as_read
from eigendigits.serving.admission import OverloadedError
from eigendigits.serving.costs import RENDERING_BYTES, Cost, add_pictures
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


class Place(tuple[int, ...]):
    """Coordinates as a reply gives them, with or without its brackets."""

    @classmethod
    def parse(cls, given: str) -> Self:
        numbers = re.sub(r"[][ ]", "", given).split(",")
        if not all(re.fullmatch("-?[0-9]{1,7}", number) for number in numbers):
            raise BadValueError(f"{given[:60]!r} is no place; expected pixels such as 10,20,90,50")
        return cls(map(int, numbers))


class Correct(Task[Correction], frozen=True):
    label: Annotated[str | None, "The right class of a digit."] = None
    text: Annotated[str | None, "The right text of a number."] = None
    page: Annotated[Count | None, "The reading's `page`, in a PDF or a TIFF."] = None
    box: Annotated[Place | None, "The reading's `box`, as `left,top,right,bottom`."] = None
    corners: Annotated[Place | None, "Its `corners`, if it has them, as eight numbers."] = None

    def __post_init__(self) -> None:
        for name, count in ("box", 4), ("corners", 8):
            if (given := getattr(self, name)) and len(given) != count:
                raise BadValueError(f"{name} has {len(given)} numbers; expected {count}")

    @property
    def kind(self) -> type[AnyModel] | None:  # type: ignore[override]
        """A text with no model named is for the default reader. Only a reading has a place."""
        is_for_default = self.text is not None and self.model is None
        return Reader if is_for_default or self._has_place else None

    @property
    def _has_place(self) -> bool:
        return bool(self.page or self.box or self.corners)

    def bind(self, inputs: Inputs, limits: ServiceSettings) -> tuple["Correct", Inputs]:
        super().bind(inputs, limits)
        if len(inputs.pictures.items) != 1:
            raise BadValueError("a correction is one picture; send each in a request of its own")
        if not self._has_place:
            return self, inputs
        if isinstance(inputs.pictures.items[0], Strokes):
            raise BadValueError("strokes have no page or place; send only those of the number")
        pages, _ = paginate(inputs.pictures, wanted=PageRanges.parse(self.page or "1-2"))
        if len(pages.items) > 1:
            raise BadValueError("the document has several pages; give the reading's page")
        return self, Inputs(pages._replace(single=True))

    def cost(self, loaded: LoadedModel, inputs: Inputs, limits: ServiceSettings) -> Cost:
        cost = Cost(0, RENDERING_BYTES * isinstance(inputs.pictures.items[0], Page), 0)
        self._answer(loaded.model)  # refuses a wrong one before the work
        add_pictures(cost, inputs.pictures, limits, "raise")
        return cost

    def run(self, job: Job[Correction]) -> Correction:
        pictures, max_pixels = job.inputs.pictures, job.limits.max_image_pixels
        picture = pictures.items[0]
        try:
            if self._has_place:
                picture = np.asarray(self._writing(load_grey(picture, max_pixels)))
            elif isinstance(picture, Strokes):
                picture = picture.draw()
            content = to_file(picture) if isinstance(picture, np.ndarray) else picture
            assert isinstance(content, bytes)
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

    def _writing(self, grey: Grey) -> Image:
        """Cut out what the answer is for, so that no other writing is learned under it."""
        corners = self.corners and np.reshape(self.corners, (4, 2)).tolist()
        left, top, right, bottom = box = self.box or (0, 0, *grey.size)
        near, far = bounds(np.array(corners or [box[:2], box[2:]])).reshape(2, 2)
        is_on_page = (near < grey.size).all() and far.min() > 0 and (far - near).min() > 0
        if not is_on_page or left >= right or top >= bottom or max(far - near) > 2 * max(grey.size):
            raise BadValueError("has {}×{} pixels, and no such place in them".format(*grey.size))
        place = (left, top, right, bottom) if self.box else None
        if (found := crops.sample(grey.size, place, corners or None)) is None:
            raise BadValueError("is a whole page; give the reading's box or corners too")
        return crops.cut(grey, found)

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
