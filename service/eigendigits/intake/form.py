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
from eigendigits.intake.files import decode, open_image, to_grey
from eigendigits.intake.ink import WORKING_SIDE, Finding, read_ink
from eigendigits.intake.pictures import Picture, Pictures
from eigendigits.intake.ready import are_ready, made_ready
from eigendigits.numerics.threads import map_threads, spans
from eigendigits.parts import Settings
from eigendigits.progress import track

Normalize: TypeAlias = Literal["auto", "always", "never"]
Errors: TypeAlias = Literal["raise", "inline"]
Side: TypeAlias = Annotated[int, Field(ge=1, le=2048)]

MAX_PIXELS = 64_000_000

_NORMALIZE, _ERRORS = get_args(Normalize), get_args(Errors)


class Prepared(NamedTuple):
    images: Pixels
    """What the model sees, (N, H, W). Black where a picture is blank or could not be read."""
    findings: NDArray[np.uint8]
    failures: dict[int, EigenDigitsError]
    single: bool


class Form(Settings):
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
        """Bring pictures to this form. With `errors="inline"`, a batch outlives its bad members."""
        if normalize not in _NORMALIZE:
            raise BadValueError(f"normalize is {normalize!r}; expected auto, always or never")
        if errors not in _ERRORS:
            raise BadValueError(f"errors is {errors!r}; expected raise or inline")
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
                    pixels = load_pixels(items[n], max_pixels, 2 * max(images.shape[1:]))
                    images[n], findings[n] = self._read(pixels, images[n].shape, normalize)
                except EigenDigitsError as error:
                    faults[n], findings[n] = pictures.blame(n, error), Finding.BLANK
                    if errors == "raise" or pictures.single:
                        raise faults[n] from None
            return faults

        # A caller's Pillow image may load lazily, which two threads must not do at once.
        lazy = any(isinstance(items[n], Image.Image) for n in pending)
        # On tiny pictures the work is mostly Python's, and threads only fight over its lock.
        tiny = isinstance(items, np.ndarray) and max(items.shape[1:3]) <= 64
        groups = spans(len(pending), 32)
        work = map(fill, groups) if lazy or tiny else map_threads(fill, groups)
        done = track(work, len(groups), "Reading pictures")
        failures = {n: error for faults in done for n, error in faults.items()}
        return Prepared(images, findings, failures, pictures.single)

    def _read(self, pixels: Pixels, size: Size, normalize: Normalize) -> tuple[Pixels, Finding]:
        fits = pixels.shape[:2] == size
        if normalize == "never" and not fits:
            raise BadValueError(
                f"is not {size[0]}×{size[1]}, the only size that normalize=never accepts"
            )
        if self.intake == "plain":
            resized = Image.fromarray(to_grey(pixels)).resize(size[::-1], Image.Resampling.LANCZOS)
            return np.asarray(resized), Finding.WRITING
        if fits and normalize != "always":
            grey = to_grey(pixels).copy()
            if normalize == "never" or are_ready(grey[None])[0]:
                return grey, Finding.WRITING if grey.min() < grey.max() else Finding.BLANK
        return read_ink(pixels, size)


def load_pixels(picture: Picture, max_pixels: int = MAX_PIXELS, longest: int = 0) -> Pixels:
    """Decode a picture. A large one may come smaller, but not below `longest` on its long side."""
    longest = max(longest, WORKING_SIDE)
    if isinstance(picture, EigenDigitsError):
        raise picture.anew()
    if isinstance(picture, Path):
        try:
            picture = picture.read_bytes()
        except OSError as error:
            raise BadValueError(f"cannot be read: {error.strerror}") from None
    if isinstance(picture, bytes):
        return decode(open_image(picture, max_pixels), longest, own=True)
    return decode(picture, longest) if isinstance(picture, Image.Image) else picture
