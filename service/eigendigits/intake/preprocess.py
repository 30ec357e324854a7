"""The one path by which pictures reach a model, in training and in service."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import Field

from eigendigits.arrays import Pixels, Size
from eigendigits.errors import BadValueError, EigenDigitsError
from eigendigits.estimator import Settings
from eigendigits.intake.files import MAX_PIXELS as MAX_PIXELS
from eigendigits.intake.files import as_image, decode_image, open_image, to_grey
from eigendigits.intake.ink import WORKING_SIDE, Finding, read_ink
from eigendigits.intake.pages import Page
from eigendigits.intake.pictures import Picture, Pictures
from eigendigits.intake.ready import are_ready, made_ready
from eigendigits.intake.strokes import Strokes
from eigendigits.numerics.threads import map_threads, spans, thread_count
from eigendigits.progress import track

Normalize: TypeAlias = Literal["auto", "always", "never"]
Errors: TypeAlias = Literal["raise", "inline"]
Side: TypeAlias = Annotated[int, Field(ge=1, le=2048)]

_NORMALIZE, _ERRORS = get_args(Normalize), get_args(Errors)


class Prepared(NamedTuple):
    images: Pixels
    """What the model sees, (N, H, W). Black where a picture is blank or could not be read."""
    findings: NDArray[np.uint8]
    failures: dict[int, EigenDigitsError]
    single: bool

    def checked(self, size: Size) -> "Prepared":
        """Refuse what was made for another model, or by hand: kernels do not check their bounds."""
        shapes = np.shape(self.images), np.shape(self.findings)
        if shapes[0][1:] != size or shapes[0][:1] != shapes[1]:
            raise BadValueError(
                f"the prepared images have shape {shapes[0]} and their findings {shapes[1]}; "
                f"expected (N, {size[0]}, {size[1]}) and (N,), as this model's prepare gives"
            )
        return self


class ImageSettings(Settings):
    """The size and kind of image that a model reads: `ink` for writing, `plain` for the rest."""

    size: tuple[Side, Side] | None = None
    """Height and width. Left out, the trainer takes that of the first picture."""
    intake: Literal["ink", "plain"] = "ink"

    def prepare(
        self,
        pictures: Pictures,
        normalize: Normalize = "auto",
        errors: Errors = "raise",
        max_pixels: int = MAX_PIXELS,
    ) -> Prepared:
        """Make pictures model-ready. With `errors="inline"`, a bad one does not stop the rest."""
        if normalize not in _NORMALIZE:
            raise BadValueError(f"normalize is {normalize!r}; expected auto, always or never")
        check_errors(errors)
        assert self.size
        items, findings = pictures.items, np.zeros(len(pictures.items), np.uint8)
        pending: Sequence[int] = range(len(items))
        if normalize != "always" and isinstance(items, np.ndarray) and items.shape[1:] == self.size:
            images = items if items.flags.carray else items.copy()
            if self.intake == "plain" or False not in (ready := are_ready(images).tolist()):
                return Prepared(images, findings, {}, pictures.single)
            images = images.copy()
            if normalize == "auto":
                for span in spans(len(images)):
                    images[span], ready[span] = made_ready(images[span])
            pending = [n for n in pending if not ready[n]]
        else:
            images = np.zeros((len(items), *self.size), np.uint8)

        def fill(span: slice) -> dict[int, EigenDigitsError]:
            faults = {}
            for n in pending[span]:
                try:
                    image = self._load(items[n], max_pixels, images[n].shape, normalize)
                    images[n], findings[n] = self._read(image, images[n].shape, normalize)
                except EigenDigitsError as error:
                    if errors == "raise" or pictures.single:
                        # Not kept in `faults`: that cycle would hold the pictures in memory.
                        raise pictures.blame(n, error) from None
                    faults[n], findings[n] = pictures.blame(n, error), Finding.BLANK
            return faults

        if len(pending) == 1:
            return Prepared(images, findings, fill(slice(1)), pictures.single)
        # A caller's Pillow image may load lazily, which two threads must not do at once.
        lazy = any(isinstance(items[n], Image.Image) for n in pending)
        # On tiny pictures the work is mostly Python's, and threads only fight over its lock.
        tiny = isinstance(items, np.ndarray) and max(items.shape[1:3]) <= 64
        groups = spans(len(pending), min(32, len(pending) // thread_count() or 1))
        work = map(fill, groups) if lazy or tiny else map_threads(fill, groups)
        done = track(work, len(groups), "Reading pictures")
        failures = {n: error for faults in done for n, error in faults.items()}
        return Prepared(images, findings, failures, pictures.single)

    def _load(
        self, picture: Picture, max_pixels: int, size: Size, normalize: Normalize
    ) -> Image.Image:
        image = open_picture(picture, max_pixels)
        # What may be model-ready stays as it is, and `plain` gives any picture the model's shape.
        square = self.intake == "ink" and normalize != "never" and image.size[::-1] != size
        return _decode(picture, image, 2 * max(size), square)

    def _read(self, image: Image.Image, size: Size, normalize: Normalize) -> tuple[Pixels, Finding]:
        if normalize == "never" and image.size[::-1] != size:
            raise BadValueError(
                f"is not {size[0]}×{size[1]}, the only size that normalize=never accepts"
            )
        if self.intake == "plain":
            resized = Image.fromarray(to_grey(image)).resize(size[::-1], Image.Resampling.LANCZOS)
            return np.asarray(resized), Finding.WRITING
        if normalize == "never":
            grey = to_grey(image)
            return grey, Finding.WRITING if grey.min() < grey.max() else Finding.BLANK
        return read_ink(image, size)


def check_errors(errors: Errors) -> None:
    if errors not in _ERRORS:
        raise BadValueError(f"errors is {errors!r}; expected raise or inline")


def load_pixels(picture: Picture, max_pixels: int = MAX_PIXELS, longest: int = 0) -> Pixels:
    """Decode a picture. A large one may come smaller, but not below `longest` on its long side."""
    return np.array(_decode(picture, open_picture(picture, max_pixels), longest))


def open_picture(picture: Picture, max_pixels: int) -> Image.Image:
    """Return a picture as an image, of which only the header may yet have been read."""
    if isinstance(picture, EigenDigitsError):
        raise picture.anew()
    if isinstance(picture, Page):
        return picture.open(max_pixels)
    if isinstance(picture, Strokes):
        return as_image(picture.draw())
    if isinstance(picture, Path):
        try:
            picture = picture.read_bytes()
        except OSError as error:
            raise BadValueError(f"cannot be read: {error.strerror}") from None
    return open_image(picture, max_pixels) if isinstance(picture, bytes) else as_image(picture)


def _decode(
    picture: Picture, image: Image.Image, longest: int, square: bool = False
) -> Image.Image:
    if isinstance(picture, np.ndarray | Strokes):
        return image
    return decode_image(image, max(longest, WORKING_SIDE), own=image is not picture, square=square)
