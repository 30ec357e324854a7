"""A reader: the kind of model that reads whole numbers."""

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from eigendigits.errors import BadValueError
from eigendigits.intake.batches import paginate
from eigendigits.intake.pictures import gather, picture_or_strokes
from eigendigits.intake.preprocess import Errors, check_errors
from eigendigits.model.base import Fitted
from eigendigits.model.reader_recipe import ReaderRecipe
from eigendigits.options import parse_options
from eigendigits.progress import unreported
from eigendigits.reading.fields import ReadOptions
from eigendigits.reading.forms.store import open_form
from eigendigits.reading.picture import FLAT_SIZE
from eigendigits.reading.pipeline import Pipeline
from eigendigits.reading.results import Reading


@dataclass(frozen=True, eq=False, repr=False)
class Reader(Fitted[ReaderRecipe]):
    kind = "reader"

    def __repr__(self) -> str:
        return f"<Reader {self.identity}>"

    @property
    def pipeline(self) -> Pipeline:
        recipe = self.recipe
        return Pipeline(recipe.detector, recipe.recognizer, recipe.trust, self.identity)

    def read(
        self, pictures: Any = None, *, strokes: Any = None, errors: Errors = "raise", **options: Any
    ) -> Reading | list[Reading]:
        """Read the number in an array, a path, a file's bytes, a Pillow image or strokes.

        The options are those of /read. A list, a PDF or a multi-page TIFF gives a reading for each
        page, or for each copy of a `form`, which is the path of a form file.
        """
        check_errors(errors)
        asked = parse_options(ReadOptions, options)
        form = open_form(asked.form) if asked.form else None
        given = gather(picture_or_strokes(pictures, strokes), FLAT_SIZE)
        pages, origins = paginate(given, asked.every, wanted=asked.pages)
        found = self.pipeline.read_pages(pages, asked, errors, form=form)
        readings = [copy.reading for copy in self.pipeline.copies(found, origins, asked, form)]
        return readings[0] if pages.single else readings

    @unreported()
    def warm(self) -> None:
        """Compile its kernels, or load them from the cache."""
        page = np.full((64, 64, 3), 255, np.uint8)
        page[16:48, 30:34] = 0
        self.read(page, candidates=["1"])
        page[16:48, 2::20] = page[(16, 48), 2:] = 0
        self.read(page, boxes=3)
        self.read(strokes=[[(0, 0), (0, 1)]])

    def classify(self, *_: Any, **__: Any) -> NoReturn:
        raise self.wrong_kind()

    embed = reconstruct = classify

    def wrong_kind(self) -> BadValueError:
        return BadValueError(
            f"{self.identity} reads whole numbers; use /read, `eigendigits read` or .read() with "
            "it, or choose a digit model such as digits"
        )
